/** From a call's flat fields to a receipt as the wire has it. What is not named here is never kept. */

import { createHash, randomBytes } from 'node:crypto';
import { warnOnce } from '../errors.js';

const STATUSES = ['success', 'failure', 'timeout', 'partial', 'refused', 'interrupted', 'unknown'] as const;
export type Status = (typeof STATUSES)[number];
export type Category =
  | 'tool_call'
  | 'delegation'
  | 'data_exchange'
  | 'skill_install'
  | 'commerce'
  | 'research'
  | 'code'
  | 'communication';

/** Where a call or a turn ran. */
export interface Origin {
  session_id?: string;
  subagent_id?: string;
  host?: string;
  project?: string;
  label?: string;
}

const OF_A_TURN = [
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'cache_write_1h_tokens',
  'web_searches',
  'reported_cost_usd',
] as const;

/** What a caller may add about a turn. `input_tokens` are those that the cache had no part in. */
export interface TurnDetails extends Origin, Partial<Record<(typeof OF_A_TURN)[number], number>> {
  model?: string;
  is_fast?: boolean;
}

/** What a caller may add about a call. The data dictionary describes each. */
export interface Details extends Origin {
  model?: string;
  operation?: string;
  category?: Category;
  error_code?: string | number;
  queue_wait_ms?: number;
  retry_count?: number;
  response_size_bytes?: number;
  tokens_used?: number;
  cache_read_tokens?: number;
  decision_tokens?: number;
  context_bytes?: number;
  prompt_cache_hit_ratio?: number;
  result_used?: boolean;
  substitution_of?: string;
  is_background?: boolean;
  activity_class?: string;
  target_type?: string;
  interaction_purpose?: string;
  workflow_role?: string;
  workflow_phase?: string;
  data_shape?: string;
  criticality?: string;
  chain_id?: string;
  chain_position?: number;
  preceded_by?: string;
  transport_type?: 'stdio' | 'streamable-http';
  anomaly_flagged?: boolean;
  anomaly_category?: string;
}

export interface Interaction extends Details {
  target_system_id: string;
  status: Status;
  /** As measured. Left out, it is unknown, not zero. */
  duration_ms?: number;
  /** When the call started. Default: now, less the duration. */
  request_timestamp_ms?: number;
  /** Your own id for the call. Logging one id twice gives one receipt. */
  receipt_id?: string;
}

const SHARED = below('', 'session_id', 'subagent_id', 'host', 'project', 'label', 'model');
const TURN_PLACES = {
  ...SHARED,
  ...below('', ...OF_A_TURN, 'is_fast', 'turn_kind', 'error_code'),
  ...below('', 'request_timestamp_ms', 'response_timestamp_ms'),
};
const PLACES: Record<keyof Interaction, string> = {
  receipt_id: 'receipt_id',
  target_system_id: 'target.system_id',
  operation: 'target.operation',
  anomaly_flagged: 'anomaly.flagged',
  anomaly_category: 'anomaly.category',
  ...SHARED,
  ...below('', 'transport_type', 'chain_id', 'chain_position', 'preceded_by'),
  ...below('interaction.', 'status', 'category', 'duration_ms', 'request_timestamp_ms', 'error_code'),
  ...below('interaction.', 'queue_wait_ms', 'retry_count', 'response_size_bytes', 'context_bytes'),
  ...below('interaction.', 'tokens_used', 'cache_read_tokens', 'decision_tokens', 'prompt_cache_hit_ratio'),
  ...below('interaction.', 'result_used', 'substitution_of', 'is_background'),
  ...below('categories.', 'activity_class', 'target_type', 'interaction_purpose', 'workflow_role'),
  ...below('categories.', 'workflow_phase', 'data_shape', 'criticality'),
};

// Done here and not left to the server, since the receipt waits on disk first.
const CONVERSIONS: Partial<Record<string, (text: string) => string>> = {
  target_system_id: checkedTarget,
  preceded_by: checkedTarget,
  substitution_of: checkedTarget,
  receipt_id: (text) => hashed('rcpt', text),
  session_id: (text) => hashed('ses', text),
  subagent_id: (text) => hashed('sub', text),
  error_code: (text) => text,
  label: asLabel,
  project: asLabel,
};

/** As the hooks cut it, so that one `ACR_LABEL` is one label. */
function asLabel(text: string): string {
  return [...text.trim()].slice(0, 128).join('').replace(/(?! )[\p{C}\p{Z}]/gu, '');
}

/** Throws if the call itself is unclear. A detail that is unclear is left out, with a warning. */
export function wireReceipt(call: Interaction): { receipt_id: string } {
  checkedTarget(`${call.target_system_id}`);
  if (!STATUSES.includes(call.status)) throw new Error(`status must be one of ${STATUSES.join(', ')}`);
  const fields = {
    ...call,
    receipt_id: call.receipt_id || newReceiptId(),
    request_timestamp_ms:
      call.request_timestamp_ms ?? Math.floor(Date.now() - (Number(call.duration_ms) || 0)),
  };
  const receipt = placed(fields, PLACES);
  if (call.request_timestamp_ms == null) receipt.interaction.is_logged_later = true;
  return receipt as { receipt_id: string };
}

export function wireTurn(fields: object): object {
  return { turn_id: `turn_${randomBytes(8).toString('hex')}`, ...placed(fields, TURN_PLACES) };
}

function placed(fields: object, places: Record<string, string>): Record<string, any> {
  const receipt: Record<string, any> = {};
  for (const [name, value] of Object.entries(fields)) {
    if (value == null) continue;
    try {
      if (!Object.hasOwn(places, name)) throw new Error('a receipt has no such field');
      const [key = '', parent] = places[name]!.split('.').reverse();
      const converted = CONVERSIONS[name]?.(`${value}`) ?? value;
      (parent ? (receipt[parent] ??= {}) : receipt)[key] = converted;
    } catch (error) {
      warnOnce(`ACR logged a call without ${name}: ${(error as Error).message}`);
    }
  }
  return receipt;
}

export function newReceiptId(): string {
  return `rcpt_${randomBytes(8).toString('hex')}`;
}

const TARGET = /^(mcp|api|agent|skill|platform):(?=.{1,128}$)[\p{L}\p{M}\p{N}\p{So}._:-]+(~[0-9a-f]{6})?$/iu;

export function isTarget(text: unknown): boolean {
  return TARGET.test(`${text}`.normalize('NFKC').trim());
}

/** A URL or a path is refused, so it is never stored. The server gives a target its canonical form. */
function checkedTarget(text: string): string {
  if (isTarget(text)) return text.trim();
  throw new Error(
    'a target is one of mcp, api, agent, skill, platform, a colon, then up to 128 letters, digits or . _ : - ' +
      '(such as mcp:github)',
  );
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function hashed(prefix: string, raw: string): string {
  return new RegExp(`^${prefix}_[0-9a-f]{16}$`).test(raw) ? raw : `${prefix}_${sha256(raw).slice(0, 16)}`;
}

function below<Name extends string>(parent: string, ...names: Name[]): Record<Name, string> {
  return Object.fromEntries(names.map((name) => [name, parent + name])) as Record<Name, string>;
}
