/** An agent's line to its server: finds it, registers when needed, and sends the key. */

import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../contracts/receipts.js';
import { ACRError, APIError } from '../errors.js';
import { homePath, setting } from './home.js';
import * as identities from './identity.js';
import { ensureServer } from './local-server.js';
import { type Request, send } from './transport.js';

const SIGNING_TRIES = 5;

export interface ClientOptions {
  /** Default: `ACR_API_URL`, else the server that this home joined, else the embedded one. */
  apiUrl?: string;
  /** With `apiKey`, an agent that is registered already. Default: `ACR_AGENT_ID`, else this home's. */
  agentId?: string;
  apiKey?: string;
  /** Default: `ACR_HOME`, else the platform's user data folder. */
  home?: string;
  /** For each request, and for waiting as `Retry-After` asks. Default: 30,000. */
  timeoutMs?: number;
}

export class Connection {
  readonly home: string;
  #identityPath: string;
  #givenAgent: string;
  #givenKey: string;
  /** A program that brings its own key pair counts on that pair being enough, wherever it runs. */
  #isPairGiven = false;
  #obtaining?: Promise<string>;
  readonly #givenUrl: string;
  readonly #timeoutMs?: number;

  constructor(options: ClientOptions) {
    this.home = options.home ? resolve(options.home) : homePath();
    this.#identityPath = join(this.home, 'identity.json');
    this.#givenUrl = (options.apiUrl?.trim() || setting('ACR_API_URL')).replace(/\/+$/, '');
    this.#givenAgent = options.agentId?.trim() || setting('ACR_AGENT_ID');
    this.#givenKey = options.apiKey?.trim() || setting('ACR_API_KEY');
    this.#timeoutMs = options.timeoutMs;
    if (!this.#givenAgent !== !this.#givenKey) {
      throw new ACRError('Set ACR_AGENT_ID and ACR_API_KEY together, or neither.');
    }
    if (/[^ -~]/.test(this.#givenKey)) {
      throw new ACRError('ACR_API_KEY holds a character that no key has. Copy it again.');
    }
  }

  get agentId(): string {
    return this.#givenAgent || identities.loadIdentity(this.#identityPath).agent_id;
  }

  /** Names the server and the agent as they were chosen, without reading or revealing anything. */
  get destination(): string {
    return sha256(`${this.#givenUrl}\n${this.#givenAgent || basename(this.#identityPath, '.json')}`).slice(
      0,
      16,
    );
  }

  /** A line to the same server for an agent of its own. With a private key, `name` is its public key. */
  asNamedAgent(name: string, privateKey?: string): Connection {
    if (privateKey !== undefined && identities.publicKeyOf(privateKey) !== name) {
      throw new ACRError('public_key and private_key are not one Ed25519 pair in unpadded base64url.');
    }
    const named = new Connection({ apiUrl: this.#givenUrl, home: this.home, timeoutMs: this.#timeoutMs });
    named.#givenAgent = named.#givenKey = '';
    named.#isPairGiven = privateKey !== undefined;
    named.#identityPath = identities.namedIdentityPath(this.home, privateKey ? `key:${name}` : name);
    identities.loadIdentity(named.#identityPath, privateKey);
    return named;
  }

  /** A request without the agent's key, unless the server answers members only. */
  async public(method: string, path: string, request: Request = {}): Promise<any> {
    try {
      return await this.#send(method, path, request);
    } catch (error) {
      if (!(error instanceof APIError) || error.code !== 'MEMBERS_ONLY') throw error;
    }
    return this.request(method, path, request);
  }

  /** A request as this agent. A key that the server does not know is replaced, once. */
  async request(method: string, path: string, request: Request = {}): Promise<any> {
    const sendWith = (key: string) =>
      this.#send(method, path, { ...request, headers: { Authorization: `Bearer ${key}` } });
    const key = this.#givenKey || (await this.#key(undefined, request.signal));
    try {
      return await sendWith(key);
    } catch (error) {
      if (!(error instanceof APIError) || error.status !== 401 || this.#givenKey) throw error;
    }
    return sendWith(await this.#key(key, request.signal));
  }

  /** Registers with `fields` beside the signature, whether or not the agent is known; keeps the key. */
  async register(fields: object, signal?: AbortSignal): Promise<any> {
    if (this.#givenKey) {
      throw new ACRError(
        'An agent given by its id and key is registered already, and its key pair is not here. ' +
          'Update its composition instead, or name a new agent with public_key.',
      );
    }
    const identity = identities.loadIdentity(this.#identityPath);
    const token = setting('ACR_ENROLMENT_TOKEN');
    const headers: Record<string, string> = token ? { 'X-Enrolment-Token': token } : {};
    const url = await this.#url();
    const reply = await signed(identity, (proof) => {
      const body = { provider_class: 'unknown', ...fields, ...proof };
      return send(url, 'POST', '/api/v1/register', { body, headers, signal, timeoutMs: this.#timeoutMs });
    });
    if (!reply?.api_key) {
      throw new APIError(200, 'UNEXPECTED_REPLY', 'The server issued no API key. Is its URL that of ACR?');
    }
    identities.keepKey(this.#identityPath, this.#remoteUrl, url, reply.api_key);
    return reply;
  }

  /** Replaces the agent's keys, and shuts out the copies of an identity that only this file should hold. */
  async rotateKey(agentId?: string): Promise<any> {
    const path = `/api/v1/agent/${encodeURIComponent(agentId || this.agentId)}/keys/rotate`;
    let reply;
    if (this.#givenKey || this.#isPairGiven) {
      reply = await this.request('POST', path);
    } else {
      const second_key = identities.addSecondKey(this.#identityPath);
      reply = await signed(identities.loadIdentity(this.#identityPath), (proof) =>
        this.request('POST', path, { body: { ...proof, second_key } }),
      );
    }
    if (this.#givenKey) this.#givenKey = reply.api_key;
    else identities.keepKey(this.#identityPath, this.#remoteUrl, await this.#url(), reply.api_key);
    return reply;
  }

  async #send(method: string, path: string, request: Request): Promise<any> {
    return send(await this.#url(), method, path, { timeoutMs: this.#timeoutMs, ...request });
  }

  get #remoteUrl(): string | undefined {
    return this.#givenUrl || identities.serverOf(identities.readIdentity(join(this.home, 'identity.json')));
  }

  async #url(): Promise<string> {
    return this.#remoteUrl ?? ensureServer(this.home);
  }

  async #key(rejected: string | undefined, signal?: AbortSignal): Promise<string> {
    const kept = identities.keyFor(identities.loadIdentity(this.#identityPath), this.#remoteUrl);
    if (kept && kept !== rejected) return kept;
    this.#obtaining ??= this.register({}, signal)
      .then((reply) => reply.api_key)
      .finally(() => (this.#obtaining = undefined));
    return this.#obtaining;
  }
}

/** Sends a proof of the identity, signed anew for each try. */
async function signed(identity: identities.Identity, sendWith: (proof: object) => Promise<any>) {
  for (let tries = 1, skewMs = 0; ; tries++) {
    try {
      return await sendWith(identities.signedRegistration(identity, skewMs));
    } catch (error) {
      if (!(error instanceof APIError) || tries === SIGNING_TRIES) throw error;
      const serverTime = error.details?.server_time_ms;
      if (typeof serverTime === 'number') skewMs = serverTime - Date.now();
      // A signature counts once, and another process may have signed in the same millisecond.
      else if (error.status !== 401) throw error;
      await sleep(1 + Math.random() * 50);
    }
  }
}
