/** `track`, `chain` and `session`: timing calls where they happen. Logging never throws into the caller's code. */

import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { messageOf, warnOnce } from '../errors.js';
import { setting } from '../delivery/home.js';
import type { Outbox } from '../delivery/outbox.js';
import type { Details, Interaction, Origin, Status } from '../contracts/receipts.js';
import { hashed, isTarget, wireReceipt } from '../contracts/receipts.js';

/** Handed to a tracked function. */
export interface Call {
  /** Adds what is known only during the call. A `status` overrules what `track` would see. */
  set(details: Details & { status?: Status }): void;
}

interface Chain {
  id?: string;
  length: number;
  lastTarget?: string;
}

const chains = new AsyncLocalStorage<Chain>();
const sessions = new AsyncLocalStorage<Origin & { model?: string }>();

/** Calls and turns logged while `work` runs are one session. It is given the session's stored id. */
export function session<T>(work: (id: string) => T, origin: Origin = {}): T {
  const outer = currentSession();
  // A subagent works within the session that it was started in.
  const name = origin.session_id || (origin.subagent_id && outer.session_id) || randomBytes(16).toString('hex');
  const session_id = hashed('ses', `${name}`);
  return sessions.run({ ...outer, ...given(origin), session_id, model: undefined }, work, session_id);
}

/** What a call or turn has unless it says otherwise. `model` is that of the session's latest turn. */
export function currentSession(): Origin & { model?: string } {
  const [label, project] = [setting('ACR_LABEL') || undefined, setting('ACR_PROJECT') || undefined];
  return sessions.getStore() ?? { label, project };
}

export function given<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null)) as T;
}

/** Calls logged while `work` runs form one chain. */
export function chain<T>(work: () => T, chainId?: string): T {
  const id = chainId && chainId.length > 64 ? hashed('chain', chainId) : chainId;
  return chains.run({ id, length: 0 }, work);
}

/** Logs a call that has just ended. Its receipt's id, or null if it could not be understood. */
export function log(outbox: Outbox, call: Interaction): string | null {
  const link = () => (call.chain_id ? {} : join(call.target_system_id));
  return record(outbox, () => ({ ...currentSession(), ...link(), ...given(call) }));
}

export async function track<T>(
  outbox: Outbox,
  target: string,
  work: (call: Call) => T | PromiseLike<T>,
  details: Details,
): Promise<T> {
  const link = join(target);
  const own: Chain = { length: 1, lastTarget: isTarget(target) ? target : undefined };
  const stated = { ...currentSession(), ...given(details ?? {}) };
  const [startedAt, ticks] = [Date.now(), performance.now()];
  let outcome = (): Outcome => ({ status: 'success' });
  try {
    return await chains.run(chains.getStore() ?? own, work, {
      set: (more) => void Object.assign(stated, more),
    });
  } catch (error) {
    outcome = () => outcomeOf(error);
    throw error;
  } finally {
    const timing = {
      request_timestamp_ms: startedAt,
      duration_ms: Math.round((performance.now() - ticks) * 1e3) / 1e3,
    };
    const place = stated.chain_id ? {} : own.id ? { chain_id: own.id, chain_position: 1 } : link;
    record(outbox, () => ({ target_system_id: target, ...timing, ...place, ...outcome(), ...stated }));
  }
}

function record(outbox: Outbox, describe: () => Interaction): string | null {
  try {
    const receipt = wireReceipt(describe());
    outbox.add(JSON.stringify(receipt));
    return receipt.receipt_id;
  } catch (error) {
    warnOnce(`ACR could not log a call: ${messageOf(error)}`);
    return null;
  }
}

function join(target: string): Details {
  const current = chains.getStore();
  if (!current || !isTarget(target)) return {};
  // Named only when a call joins: a tracked call with nothing inside it is not a chain.
  current.id ||= `chain_${randomBytes(8).toString('hex')}`;
  const link = { chain_id: current.id, chain_position: ++current.length, preceded_by: current.lastTarget };
  current.lastTarget = target;
  return link;
}

type Outcome = Pick<Interaction, 'status' | 'error_code'>;

/** The code is an HTTP status, a system error's code or the error's class, never its text. */
export function outcomeOf(error: unknown): Outcome {
  if (!(error instanceof Object)) return { status: 'failure' };
  const thrown = error as any;
  const httpStatus = [thrown.status, thrown.statusCode, thrown.response?.status].find(
    (code) => Number.isInteger(code) && code >= 100 && code <= 599,
  );
  const systemCode = [thrown.code, thrown.cause?.code].find((code) => /^[A-Z][A-Z_]{1,49}$/.test(code));
  const name = [thrown.name, thrown.constructor?.name].find(
    (text) => /^\w{1,50}$/.test(text ?? '') && text !== 'Error',
  );
  const error_code = httpStatus ?? systemCode ?? name ?? 'Error';
  if (/timed?out/i.test(`${name} ${systemCode} ${thrown.cause?.name}`))
    return { status: 'timeout', error_code };
  return /Abort/.test(name ?? '') ? { status: 'interrupted' } : { status: 'failure', error_code };
}
