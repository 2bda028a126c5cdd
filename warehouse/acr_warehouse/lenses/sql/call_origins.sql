-- Grain: one row for each agent, category and source.
select
    agent_id, category, source,
    sum(call_count)::bigint as call_count,
    sum(call_count * is_failure_status(status)::integer)::bigint as failure_count,
    sum(coalesce(measured_ms + gap_ms, measured_ms, gap_ms)) as tool_ms,
    sum(wall_ms) as wall_ms
from tallies
group by all
