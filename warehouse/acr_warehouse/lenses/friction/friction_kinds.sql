-- Grain: one row for each agent and combination of labels. Failures are also apart by target and code.
select
    agent_id, category, source, transport_type, activity_class, target_type, interaction_purpose,
    if(is_failure_status(status), k.target_system_id, null) as target_system_id,
    if(is_failure_status(status), k.error_code, null) as error_code,
    sum(call_count)::bigint as call_count,
    sum(k.call_count * is_failure_status(status)::integer)::bigint as failure_count,
    sum(coalesce(measured_ms + gap_ms, measured_ms, gap_ms)) as tool_ms,
    sum(wall_ms) as wall_ms
from daily_summaries as k
group by all
