-- One row for each agent, quarter of an hour, session, subagent and price tier: the tokens that were billed.
select
    $cell,
    session_id,
    subagent_id,
    quarter_hour(request_timestamp_ms)::bigint as quarter_ms, -- When the quarter began.
    whole_hour(request_timestamp_ms)::bigint as hour_ms, -- When its hour began. This dates the price.
    price_tier(turn_kind, input_tokens, cache_write_tokens, cache_read_tokens)::bigint as tier, -- Each request had more input than this.
    coalesce(is_fast, false)::boolean as is_fast, -- They ran in fast mode.
    (coalesce(input_tokens, output_tokens) is not null)::boolean as is_itemised, -- They gave their tokens by kind.
    coalesce(reported_cost_usd > 0, false)::boolean as has_own_cost, -- Their host gave a cost.
    count_if((host, turn_kind) is distinct from ('copilot-cli', 'totals'))::bigint as request_count, -- Requests to the model. Copilot CLI's totals only add input to its messages.
    count(t.input_tokens) filter (session_id is not null and is_message(turn_kind, operation))::bigint as message_count, -- Those that are a session's messages and state their input. Only these can be tied to calls.
    count_if(host = 'claude-code' and t.output_tokens <= 30)::bigint as scant_count, -- Claude Code's that state at most 30 output tokens.
    sum(tokens_used)::bigint as tokens_used, -- Input, cache writes and output.
    sum(input_tokens)::bigint as input_tokens, -- Uncached input.
    sum(output_tokens)::bigint as output_tokens, -- Output, with thinking.
    sum(cache_write_tokens)::bigint as cache_write_tokens, -- Input written to the prompt cache.
    sum(cache_write_1h_tokens)::bigint as cache_write_1h_tokens, -- The part of that which is kept for an hour.
    sum(cache_read_tokens)::bigint as cache_read_tokens, -- Input read from the prompt cache.
    sum(web_searches)::bigint as web_searches, -- Searches that the provider bills.
    sum(reported_cost_usd)::double as reported_cost_usd, -- The host's own figure for their cost.
from turns as t
where t.tokens_used > 0 or t.cache_read_tokens > 0 or t.reported_cost_usd > 0
group by all
