-- Grain: one row for each agent and session in the window, newest first.
-- Calls without a session count as one. Days archived by 0.1.0 no longer say what a session called.
with operations as (
    select agent_id, session_id, target_system_id, operation, sum(tool_ms) as tool_ms, round(sum(wall_ms), 3) as wall_ms
    from daily_operations
    group by all
),

sinks as (
    select
        agent_id, session_id,
        min({'less_ms': -wall_ms, 'target': target_system_id, 'operation': operation, 'tool_ms': tool_ms})
            filter (tool_ms is not null) as sink
    from operations
    group by all
),

failed as (
    select agent_id, session_id, sum(delay_count)::bigint as failed_request_count
    from daily_delays
    where turn_kind in ('api_error', 'rate_limit')
    group by all
),

sessions as (
    select
        agent_id, session_id,
        max(host) as host, max(project) as project, max(label) as label,
        sum(call_count)::bigint as call_count,
        sum(failure_count)::bigint as failure_count,
        count(distinct if(d.call_count > 0, subagent_id, null)) as subagent_count,
        sum(gap_count) > 0 as is_upper_bound,
        sum(waited_count) > 0 as shows_waiting,
        sum(turn_count) > 0 or sum(d.model_ms) > 0 as has_turns,
        coalesce(min(if(d.call_count > 0, first_ms, null)), min(first_ms)) as started_ms,
        coalesce(max(if(d.call_count > 0, ended_ms, null)), max(ended_ms)) as ended_ms,
        sum(coalesce(tokens_used, call_tokens))::bigint as tokens_used,
        sum(tools_ms) as tools_ms,
        sum(model_ms) as model_ms,
        sum(waiting_on_you_ms) as waiting_on_you_ms,
        sum(total_ms) as total_ms,
        sum(away_ms) as away_ms
    from daily_sessions as d
    where first_ms is not null
    group by all
)

select
    s.*, cost_usd, coalesce(failed_request_count, 0) as failed_request_count,
    sink.target as sink_target, sink.operation as sink_operation, sink.tool_ms as sink_ms,
    -sink.less_ms as sink_wall_ms,
    total_ms - waiting_on_you_ms as active_ms
from sessions as s
left join sinks as k on s.agent_id = k.agent_id and s.session_id is not distinct from k.session_id
left join session_costs as c on s.agent_id = c.agent_id and s.session_id is not distinct from c.session_id
left join failed as f on s.agent_id = f.agent_id and s.session_id is not distinct from f.session_id
order by started_ms desc, s.session_id
