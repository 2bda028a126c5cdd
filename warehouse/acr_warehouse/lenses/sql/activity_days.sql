-- Grain: one row for each agent and day in the caller's zone. An archived day stays a UTC day.
with steps as (
    select
        agent_id,
        quarter_hour(request_timestamp_ms) as step_ms,
        count(*) as call_count,
        count_if(is_failure) as failure_count,
        count_if(is_completed) as completed_count,
        sum(tool_ms) as tool_ms,
        sum(wall_ms) as wall_ms,
        count(gap_ms) as gap_count
    from calls
    group by all
),

days as (
    select * exclude (step_ms), local_day(step_ms, $zone) as day
    from steps
    union all by name
    select
        agent_id, day, call_count, gap_count, wall_ms,
        call_count * is_failure_status(status)::integer as failure_count,
        call_count * is_completed_status(status)::integer as completed_count,
        coalesce(measured_ms + gap_ms, measured_ms, gap_ms) as tool_ms
    from archived_summaries
)

select
    agent_id,
    day::varchar as day,
    sum(call_count)::bigint as call_count,
    sum(failure_count)::bigint as failure_count,
    sum(completed_count)::bigint as completed_count,
    sum(tool_ms) as tool_ms,
    sum(wall_ms) as wall_ms,
    sum(gap_count) > 0 as is_upper_bound
from days
group by all
order by day
