-- Grain: one row for each agent and day in the caller's zone. A day archived by 0.1.0 stays a UTC day.
with steps as (
    select
        agent_id, day, quarter_ms,
        sum(call_count) as call_count,
        sum(failure_count) as failure_count,
        sum(completed_count) as completed_count,
        sum(tool_ms) as tool_ms,
        sum(wall_ms) as wall_ms,
        sum(gap_count) as gap_count
    from daily_quarters
    group by all
)

select
    agent_id,
    coalesce(local_day(quarter_ms, $zone), steps.day)::varchar as day,
    sum(call_count)::bigint as call_count,
    sum(failure_count)::bigint as failure_count,
    sum(completed_count)::bigint as completed_count,
    sum(tool_ms) as tool_ms,
    sum(wall_ms) as wall_ms,
    sum(gap_count) > 0 as is_upper_bound
from steps
group by 1, 2
order by 2
