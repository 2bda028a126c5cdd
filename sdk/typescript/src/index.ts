import { sha256 } from './contracts/receipts.js';

export { ACRClient } from './client/client.js';
export type { ClientOptions } from './delivery/connection.js';
export { ACRError, APIError, UnreachableError } from './errors.js';
export type { Category, Details, Interaction, Origin, Status, TurnDetails } from './contracts/receipts.js';
export type * from './contracts/results.js';
export { type Call, chain } from './client/tracking.js';
export type { Turn } from './client/turns.js';

/** The identity of a SKILL.md text, the same however an editor saved it. */
export function skillHash(skillMd: string): string {
  const text = skillMd.replaceAll('\r\n', '\n').trim();
  return sha256(text.includes('\n') ? text : text.replaceAll('\r', '\n'));
}
