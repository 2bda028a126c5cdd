-- Grain: one row for each agent. Calls without a session count as one session.
with sessions as (
    select
        agent_id, session_id,
        sum(call_count) as call_count,
        sum(turn_count) as turn_count,
        sum(tokens_used) as tokens_used,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(tools_ms) as tools_ms,
        sum(waiting_on_you_ms) as waiting_on_you_ms,
        sum(model_ms) as model_ms,
        sum(total_ms) as total_ms,
        sum(overhead_ms) as overhead_ms,
        sum(away_ms) as away_ms
    from daily_sessions
    group by all
)

select
    agent_id,
    count(session_id) as session_count,
    count(*) filter (call_count > 0 and turn_count = 0 and model_ms = 0) as sessions_without_turns,
    sum(turn_count)::bigint as turn_count,
    sum(tools_ms) as tools_ms,
    sum(waiting_on_you_ms) as waiting_on_you_ms,
    sum(model_ms) as model_ms,
    sum(total_ms) as total_ms,
    sum(overhead_ms) as overhead_ms,
    sum(away_ms) as away_ms,
    sum(sessions.total_ms - sessions.waiting_on_you_ms) as active_ms,
    sum(tokens_used)::bigint as tokens_used,
    sum(cache_read_tokens)::bigint as cache_read_tokens
from sessions
group by agent_id
