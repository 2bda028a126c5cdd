import { AgentRoutes } from './agent-routes.js';
import { type ClientOptions, Connection } from '../delivery/connection.js';
import { type Outbox, outboxFor } from '../delivery/outbox.js';
import { type Details, type Interaction, type Origin, type TurnDetails, newReceiptId } from '../contracts/receipts.js';
import type * as results from '../contracts/results.js';
import type { Json } from '../contracts/results.js';
import { type Call, log, session, track } from './tracking.js';
import { type Turn, turn } from './turns.js';

/** Logs calls and reads lenses. Nothing is started or sent before it is needed. */
export class ACRClient extends AgentRoutes {
  #outbox: Outbox;

  constructor(options: ClientOptions | string = {}) {
    super(new Connection(typeof options === 'string' ? { apiUrl: options } : options));
    this.#outbox = outboxFor(this.connection);
  }

  get agentId(): string {
    return this.connection.agentId;
  }

  /** Says who this agent is. Safe to repeat at every start. */
  async register(options: results.RegisterOptions = {}): Promise<results.Registration> {
    const { public_key, private_key, ...stated } = options;
    // Switched first: were the server away, calls logged meanwhile are still this agent's.
    if (public_key || private_key)
      this.connection = this.connection.asNamedAgent(public_key ?? '', private_key);
    this.#outbox = outboxFor(this.connection);
    return this.connection.register(stated);
  }

  /** Logs a call that has just ended, without waiting or throwing. Its receipt's id, or null if refused. */
  async logInteraction(call: Interaction): Promise<string | null> {
    return log(this.#outbox, call);
  }

  /** Runs `work`, times it and logs its outcome. Returns what it returns, and throws what it throws. */
  track<T>(
    targetSystemId: string,
    work: (call: Call) => T | PromiseLike<T>,
    details: Details = {},
  ): Promise<T> {
    return track(this.#outbox, targetSystemId, work, details);
  }

  /** Runs one request to a model, and logs its time and the tokens of the response that `work` returns. */
  turn<T>(work: (turn: Turn) => T | PromiseLike<T>, details: TurnDetails = {}): Promise<T> {
    return turn(this.#outbox, work, details);
  }

  /** Calls and turns logged while `work` runs are one session. It is given the session's stored id. */
  session<T>(work: (id: string) => T, origin: Origin = {}): T {
    return session(work, origin);
  }

  /** Sends what has been logged. False if some of it still waits; it is kept. */
  flush(): Promise<boolean> {
    return this.#outbox.flush();
  }

  /** Makes a last try at sending, as the end of the process would. */
  close(): Promise<void> {
    return this.#outbox.close();
  }

  submitReceipt(receipt: Json): Promise<results.Accepted> {
    return this.submitReceipts([receipt]);
  }

  /**
   * Sends receipts in their wire form, at once. Unlike logging, this waits, and throws if it fails.
   * Give each a `receipt_id` if you may send it again.
   */
  async submitReceipts(receipts: Json[], options: { turns?: Json[] } = {}): Promise<results.Accepted> {
    // The ids are made here, since the request is repeated if the server asks to wait.
    const named = receipts.map((receipt) => ({
      ...receipt,
      receipt_id: receipt.receipt_id || newReceiptId(),
    }));
    return this.connection.request('POST', '/api/v1/receipts', { body: { receipts: named, ...options } });
  }

  /** Sends an OpenTelemetry export request in its JSON form. */
  submitTraces(traces: Json): Promise<Json> {
    return this.connection.request('POST', '/v1/traces', { body: traces });
  }

  /** As `submitTraces`, for OpenTelemetry events. */
  submitLogs(logs: Json): Promise<Json> {
    return this.connection.request('POST', '/v1/logs', { body: logs });
  }

  /** Replaces what the agent says it is made of, and subscribes it to those components. */
  updateComposition(
    agentId: string | undefined,
    composition: results.Composition,
    options: { composition_source?: results.CompositionSource; origin?: string } = {},
  ): Promise<results.CompositionUpdate> {
    const body = { agent_id: agentId, composition, ...options };
    return this.connection.request('POST', '/api/v1/composition/update', { body });
  }

  /** Revokes the agent's keys, shuts out copies of its identity file, and carries on with a new key. */
  async rotateKey(agentId?: string): Promise<Json> {
    await this.flush();
    const reply = await this.connection.rotateKey(agentId);
    this.#outbox.connection = this.connection;
    return reply;
  }

  /** Deletes the agent and its data, for good. Its key pair cannot register again. */
  deleteAgent(agentId: string): Promise<Json> {
    return this.agentRequest('DELETE', agentId, '');
  }
}
