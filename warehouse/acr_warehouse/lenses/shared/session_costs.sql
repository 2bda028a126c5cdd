-- Grain: one row for each agent and session with a billed turn.
select
    agent_id, session_id,
    sum(cost_usd) as cost_usd,
    sum(message_count)::bigint as message_count,
    count(*) > count(daily_usage.cost_usd) as has_unpriced,
    sum(input_tokens + coalesce(cache_write_tokens, 0) + coalesce(cache_read_tokens, 0))::bigint as sent_tokens
from daily_usage
group by all
