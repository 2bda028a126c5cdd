-- One row for each agent, hour, session, price tier and failing operation: its share of the messages that made it.
-- Needs turns.
with messages as (
    select
        hash(agent_id, day, session_id, subagent_id) as thread,
        made_calls_since(request_timestamp_ms, response_timestamp_ms) as since_ms,
        max({
            'id': receipt_id, 'model': model, 'hour_ms': whole_hour(request_timestamp_ms), 'is_fast': is_fast,
            'tier': price_tier(turn_kind, input_tokens, cache_write_tokens, cache_read_tokens),
            'input': input_tokens, 'output': output_tokens, 'read': cache_read_tokens,
            'write': cache_write_tokens, 'write_1h': cache_write_1h_tokens, 'usd': reported_cost_usd
        }) as maker
    from turns
    where session_id is not null and is_message(turn_kind, operation)
    group by all
),

made as (
    select c.* replace (maker.model as model), maker, 1 / count(*) over (partition by thread, since_ms) as share
    from calls as c
    asof join messages on hash(agent_id, day, session_id, subagent_id) = thread and request_timestamp_ms >= since_ms
)

select
    $cell,
    session_id,
    target_system_id,
    operation,
    coalesce(is_retried, false)::boolean as is_retried, -- The same operation was tried again within 30 s.
    maker.hour_ms::bigint as hour_ms, -- The hour that dates the price.
    maker.tier::bigint as tier, -- Each message had more input than this.
    coalesce(maker.is_fast, false)::boolean as is_fast, -- They ran in fast mode.
    sum(share * maker.input)::double as input_tokens, -- Uncached input.
    sum(share * maker.output)::double as output_tokens, -- Output, with thinking.
    sum(share * maker.write)::double as cache_write_tokens, -- Input written to the prompt cache.
    sum(share * maker.write_1h)::double as cache_write_1h_tokens, -- The part of that which is kept for an hour.
    sum(share * maker.read)::double as cache_read_tokens, -- Input read from the prompt cache.
    sum(share * maker.usd)::double as reported_cost_usd, -- The host's own figure for their cost.
from made
-- Input is most of a price, and Copilot CLI states only a message's output.
where is_failure and (maker.input is not null or maker.usd is not null)
group by all
