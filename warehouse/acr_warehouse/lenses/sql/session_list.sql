-- Grain: one row for each agent and session with a call in the window, newest first.
-- Calls without a session count as one.
with operations as (
    select
        agent_id, session_id, target_system_id, operation,
        count(*) as call_count,
        count_if(is_failure) as failure_count,
        count(gap_ms) as gap_count,
        count(human_ms) as human_count,
        sum(tool_ms) as tool_ms,
        round(sum(wall_ms), 3) as wall_ms,
        min(request_timestamp_ms) as started_ms,
        max(request_timestamp_ms + coalesce(span_ms, 0))::bigint as ended_ms
    from calls
    group by all
),

sessions as (
    select
        agent_id, session_id,
        sum(call_count)::bigint as call_count,
        sum(failure_count)::bigint as failure_count,
        sum(gap_count) > 0 as is_upper_bound,
        sum(human_count) > 0 as shows_waiting,
        min(started_ms) as started_ms,
        max(ended_ms) as ended_ms,
        min({'less_ms': -wall_ms, 'target': target_system_id, 'operation': operation, 'tool_ms': tool_ms})
            filter (tool_ms is not null) as sink
    from operations
    group by all
),

others as (
    select agent_id, session_id, count(subagent_id) as subagent_count, sum(tokens_used) as call_tokens
    from (select agent_id, session_id, subagent_id, sum(tokens_used) as tokens_used from calls group by all)
    group by all
),

times as (
    select
        agent_id, session_id,
        max(host) as host, max(project) as project, max(label) as label,
        sum(turn_count) > 0 as has_turns,
        sum(tokens_used) as turn_tokens,
        sum(tools_ms) as tools_ms,
        sum(model_ms) as model_ms,
        sum(waiting_on_you_ms) as waiting_on_you_ms,
        sum(total_ms) as total_ms,
        sum(away_ms) as away_ms
    from daily_sessions
    group by all
)

select
    s.* exclude (sink),
    sink.target as sink_target, sink.operation as sink_operation, sink.tool_ms as sink_ms,
    -sink.less_ms as sink_wall_ms,
    total_ms - waiting_on_you_ms as active_ms,
    t.* exclude (agent_id, session_id, turn_tokens),
    subagent_count,
    coalesce(turn_tokens + call_tokens, turn_tokens, call_tokens)::bigint as tokens_used
from sessions as s
join times as t on s.agent_id = t.agent_id and s.session_id is not distinct from t.session_id
join others as o on s.agent_id = o.agent_id and s.session_id is not distinct from o.session_id
order by started_ms desc, s.session_id
