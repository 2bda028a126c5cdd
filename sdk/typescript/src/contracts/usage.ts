/**
 * Tokens by kind, from a provider's usage object. Nothing else of a response is read, but for its model.
 * Each name is tried in snake and in camel case.
 */

import type { TurnDetails } from './receipts.js';

const HOLDERS = 'total_usage usage usage_metadata message.usage response.usage';
// Anthropic and Bedrock count these beside `input_tokens`. Everybody else counts the cache within it.
const READ_BESIDE = 'cache_read_input_tokens';
const WRITTEN_BESIDE = 'cache_creation_input_tokens cache_write_input_tokens';
const READ_WITHIN = `prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens
  cached_content_token_count input_token_details.cache_read input_token_details.cache_read_tokens
  cached_input_tokens cache_read_tokens`;
const WRITTEN_WITHIN = `prompt_tokens_details.cache_write_tokens input_tokens_details.cache_write_tokens
  input_token_details.cache_creation input_token_details.cache_write_tokens cache_write_tokens`;

/** A turn's fields from a usage object, or from the response that holds one. Unseen ones are left out. */
export function usageFields(given: unknown): TurnDetails {
  const usage = first(given, HOLDERS, 'object') ?? given;
  const prompt = first(usage, 'prompt_tokens prompt_token_count');
  let fresh = prompt ?? first(usage, 'input_tokens');
  const read = first(usage, `${READ_WITHIN} ${READ_BESIDE}`);
  const written = first(usage, `${WRITTEN_WITHIN} ${WRITTEN_BESIDE}`);
  const cached = (read ?? 0) + (written ?? 0);
  const isWithin = (prompt ?? first(usage, `${READ_WITHIN} ${WRITTEN_WITHIN}`)) !== undefined;
  if (isWithin && fresh >= cached) fresh -= cached;
  const output = first(usage, 'output_tokens completion_tokens candidates_token_count');
  return {
    model: first(given, 'model model_version', 'string'),
    input_tokens: plus(fresh, first(usage, 'tool_use_prompt_token_count')),
    output_tokens: plus(output, first(usage, 'thoughts_token_count')),
    cache_read_tokens: read,
    cache_write_tokens: written,
    cache_write_1h_tokens: first(usage, 'cache_creation.ephemeral_1h_input_tokens'),
    web_searches: first(usage, 'server_tool_use.web_search_requests'),
    is_fast: first(usage, 'speed', 'string') === 'fast' || undefined,
  };
}

function first(owner: unknown, paths: string, type = 'number'): any {
  const step = (value: any, name: string) =>
    value?.[name] ?? value?.[name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())];
  return paths
    .split(/\s+/)
    .map((path) => path.split('.').reduce(step, owner))
    .find((value) => value !== null && typeof value === type);
}

function plus(count?: number, more?: number): number | undefined {
  return more === undefined ? count : (count ?? 0) + more;
}
