/** `turn`: one request to a model, with its time and tokens. Logging never throws into the caller's code. */

import { messageOf, warnOnce } from '../errors.js';
import type { Outbox } from '../delivery/outbox.js';
import { type TurnDetails, wireTurn } from '../contracts/receipts.js';
import { currentSession, given, outcomeOf } from './tracking.js';
import { usageFields } from '../contracts/usage.js';

/** Handed to the function that asks the model. */
export interface Turn {
  /** Takes tokens from a response or its usage object, and returns it. A stream may give each event. */
  usage<T>(response: T): T;
  /** Overrules what `usage` saw. */
  set(details: TurnDetails): void;
}

export async function turn<T>(
  outbox: Outbox,
  work: (turn: Turn) => T | PromiseLike<T>,
  details: TurnDetails,
): Promise<T> {
  const [session, stated, seen] = [currentSession(), { ...details }, {} as TurnDetails];
  const [startedAt, ticks] = [Date.now(), performance.now()];
  const usage = <R>(response: R): R => {
    guarded(() => Object.assign(seen, given(usageFields(response))));
    return response;
  };
  let failure = (): unknown => undefined;
  try {
    return usage(await work({ usage, set: (more) => void Object.assign(stated, more) }));
  } catch (error) {
    failure = () => outcomeOf(error).error_code;
    throw error;
  } finally {
    guarded(() => {
      const end = startedAt + Math.floor(performance.now() - ticks);
      const fields = { ...session, model: undefined, ...seen, ...given(stated) };
      const error_code = Object.keys(fields).some((name) => name.endsWith('_tokens')) ? undefined : failure();
      const failed = error_code ? { turn_kind: error_code === 429 ? 'rate_limit' : 'api_error', error_code } : {};
      if (!error_code) session.model = fields.model;
      const times = { request_timestamp_ms: startedAt, response_timestamp_ms: end };
      outbox.add(JSON.stringify(wireTurn({ ...fields, ...failed, ...times })));
    });
  }
}

function guarded(action: () => unknown): void {
  try {
    action();
  } catch (error) {
    warnOnce(`ACR could not log all of a turn: ${messageOf(error)}`);
  }
}
