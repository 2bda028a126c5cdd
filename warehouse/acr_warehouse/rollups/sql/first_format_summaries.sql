-- Grain: that of `daily_summaries`. Each row has its part of its day's time.
with shared as (
    select
        c.*,
        tool_ms * coalesce(new_tools_ms / nullif(plain_tools_ms, 0), 0) as ran_ms,
        wait_ms * coalesce(new_waits_ms / nullif(plain_waits_ms, 0), 0) as waited_ms,
        coalesce(wait_ms * (rest_ms - new_waits_ms) / nullif(plain_waits_ms, 0), 0) as beyond_ms
    from first_format_calls as c
    left join first_format_days on place is not distinct from (agent_id, day, host, project, label, source)
)

select * exclude (beyond, within) replace (
    ran_ms as wall_ms,
    waited_ms * is_on_you::integer as human_ms,
    if(is_on_you and time_class = 'tool', waited_ms, null) as probable_approval_ms,
    if(is_on_you, null, waited_ms) as overhead_ms,
    beyond_ms as away_ms,
    flatten([[bucket_ms(b.bucket) for _ in range(b.calls)] for b in measured_histogram]) as measured_durations,
    flatten([[bucket_ms(b.bucket) for _ in range(b.calls)] for b in gap_histogram]) as gap_durations
)
from shared
