import { sha256 } from './home.js';

export { ACRClient } from './client.js';
export type { ClientOptions } from './connection.js';
export { ACRError, APIError, UnreachableError } from './errors.js';
export type { Category, Details, Interaction, Status } from './receipts.js';
export type * from './results.js';
export { type Call, chain } from './tracking.js';

/** The identity of a SKILL.md text, the same however an editor saved it. */
export function skillHash(skillMd: string): string {
  const text = skillMd.replaceAll('\r\n', '\n').trim();
  return sha256(text.includes('\n') ? text : text.replaceAll('\r', '\n'));
}
