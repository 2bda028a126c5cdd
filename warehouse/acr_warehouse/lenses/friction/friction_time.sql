-- Grain: one row for each agent. A session that called no tool adds its tokens and nothing else.
-- Calls without a session count as one session.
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
    count(session_id) filter (call_count > 0) as session_count,
    count(*) filter (call_count > 0 and turn_count = 0) as sessions_without_turns,
    sum(turn_count) filter (call_count > 0)::bigint as turn_count,
    sum(tools_ms) filter (call_count > 0) as tools_ms,
    sum(waiting_on_you_ms) filter (call_count > 0) as waiting_on_you_ms,
    sum(model_ms) filter (call_count > 0) as model_ms,
    sum(total_ms) filter (call_count > 0) as total_ms,
    sum(overhead_ms) filter (call_count > 0) as overhead_ms,
    sum(away_ms) filter (call_count > 0) as away_ms,
    sum(sessions.total_ms - sessions.waiting_on_you_ms) filter (call_count > 0) as active_ms,
    sum(tokens_used)::bigint as tokens_used,
    sum(cache_read_tokens)::bigint as cache_read_tokens
from sessions
group by agent_id
