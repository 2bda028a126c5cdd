/** Sends logged receipts in batches. Nothing here throws: what goes wrong is an `ACRWarning`. */

import type { Connection } from './connection.js';
import { APIError, messageOf, warn, warnOnce } from '../errors.js';
import { setting } from './home.js';
import { Journal } from './journal.js';

const BATCH_RECEIPTS = 1000;
const LINGER_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
const LONGEST_HOLD_SECONDS = 3600;
const EXIT_MS = 10_000;
const ESSENTIAL = 'receipt_id turn_id target system_id interaction status request_timestamp_ms'.split(' ');

const outboxes = new Map<string, Outbox>();

/** One for each destination, so a program may make as many clients as it likes. */
export function outboxFor(connection: Connection): Outbox {
  if (outboxes.size === 0) process.on('beforeExit', () => outboxes.forEach((outbox) => outbox.close()));
  const key = `${connection.home}\n${connection.destination}`;
  const outbox = outboxes.get(key) ?? new Outbox(connection);
  outboxes.set(key, outbox);
  outbox.connection = connection;
  return outbox;
}

export class Outbox {
  readonly #journal: Journal;
  #sending = Promise.resolve(true);
  #giveUp = new AbortController();
  #timer?: NodeJS.Timeout;
  #closing?: Promise<void>;
  #holdUntil = 0;
  #lastFailure = '';
  #isIntroduced = false;

  constructor(public connection: Connection) {
    this.#journal = new Journal(connection.home, connection.destination);
  }

  add(line: string): void {
    this.#journal.append(line);
    this.#closing = undefined;
    this.#schedule(LINGER_MS);
  }

  /** Sends now, also what other processes logged as this agent. False if something still waits. */
  flush(): Promise<boolean> {
    return this.#drain(true);
  }

  /** A last try, for a limited time. What it cannot send stays on disk for the next client. */
  close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#closing) {
      const limit = setTimeout(() => this.#giveUp.abort(), EXIT_MS).unref();
      this.#closing = this.flush().then(() => {
        clearTimeout(limit);
        if (this.#giveUp.signal.aborted) this.#giveUp = new AbortController();
      });
    }
    return this.#closing;
  }

  #schedule(pauseMs: number): void {
    // Unreferenced: waiting to send never keeps a program alive.
    this.#timer ??= setTimeout(async () => {
      this.#timer = undefined;
      if ((await this.#drain(false)) || this.#closing) return;
      clearTimeout(this.#timer);
      this.#timer = undefined;
      // Jitter, so that a fleet does not return to a recovering server all at once.
      this.#schedule(Math.min(pauseMs * (1.5 + Math.random()), LONGEST_PAUSE_MS));
    }, pauseMs).unref();
  }

  #drain(everyones: boolean): Promise<boolean> {
    this.#sending = this.#sending.then(async () => {
      if (Date.now() < this.#holdUntil) return false;
      try {
        await this.#journal.drain((lines) => this.#send(lines), everyones);
        this.#lastFailure = '';
        return true;
      } catch (error) {
        const wait = error instanceof APIError ? error.details.retry_after : undefined;
        if (typeof wait === 'number')
          this.#holdUntil = Date.now() + Math.min(wait, LONGEST_HOLD_SECONDS) * 1000;
        const failure = (error as Error).name;
        if (failure !== this.#lastFailure) warn(`ACR keeps receipts to send later. ${messageOf(error)}`);
        this.#lastFailure = failure;
        this.#journal.trim();
        return false;
      }
    });
    return this.#sending;
  }

  async #send(lines: string[]): Promise<void> {
    for (const list of ['receipts', 'turns']) {
      const items = lines.filter((line) => line.startsWith('{"turn_id"') === (list === 'turns'));
      while (items.length > 0) await this.#post(list, items.splice(0, BATCH_RECEIPTS));
    }
    this.#isIntroduced ||= await this.#introduce();
  }

  /** Tells the server ACR_NAME and ACR_TEAM. No call waits for that, so a failure is only a warning. */
  async #introduce(): Promise<boolean> {
    const body = { name: setting('ACR_NAME') || undefined, team: setting('ACR_TEAM') || undefined };
    if (!body.name && !body.team) return true;
    try {
      const path = `/api/v1/agent/${encodeURIComponent(this.connection.agentId)}/introduction`;
      await this.connection.request('POST', path, { body, timeoutMs: EXIT_MS, signal: this.#giveUp.signal });
      return true;
    } catch (error) {
      warnOnce(`ACR could not share ACR_NAME and ACR_TEAM: ${messageOf(error)}`);
      return false;
    }
  }

  async #post(list: string, lines: string[]): Promise<void> {
    while (lines.length > 0) {
      try {
        // A request in flight keeps the program alive, so it gets no longer than the last try does.
        const request = {
          body: `{"${list}":[${lines.join(',')}]}`,
          timeoutMs: EXIT_MS,
          signal: this.#giveUp.signal,
        };
        const reply = await this.connection.request('POST', '/api/v1/receipts', request);
        // A captive portal or another program can answer 200 too.
        if (reply?.accepted !== undefined) return;
        throw new APIError(200, 'UNEXPECTED_REPLY', 'The server did not answer as ACR does.');
      } catch (error) {
        if (!(error instanceof APIError)) throw error;
        if (error.status === 413 && lines.length > 1)
          await this.#post(list, lines.splice(0, lines.length >> 1));
        else mendOrDrop(lines, error);
      }
    }
  }
}

/** A call is worth keeping without the detail that was refused, unless that is of its essence. */
function mendOrDrop(lines: string[], error: APIError): void {
  const index = error.code === 'PAYLOAD_TOO_LARGE' ? 0 : (error.details.index as number);
  if (lines[index] === undefined) throw error;
  const receipt = JSON.parse(lines[index]);
  // This machine's clock is ahead of the server's, which will take the receipt in time.
  if (error.message.includes("ahead of the server's clock")) {
    if ((receipt.interaction ?? receipt).request_timestamp_ms <= Date.now()) throw error;
  }
  const [key = '', parent] = `${error.details.field}`.split('.').reverse();
  const owner = parent ? receipt[parent] : receipt;
  if (ESSENTIAL.includes(key) || owner?.[key] === undefined) {
    warn(`ACR dropped a receipt that the server refused: ${error.message}`);
    lines.splice(index, 1);
  } else {
    warnOnce(`ACR logged a call without ${error.message.replace(/^.*?\]\./, '')}`);
    delete owner[key];
    lines[index] = JSON.stringify(receipt);
  }
}
