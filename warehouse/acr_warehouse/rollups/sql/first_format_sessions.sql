-- Grain: that of `daily_sessions`. Each row has its part of its day's time.
with shared as (
    select
        s.*,
        tools_ms * coalesce(new_tools_ms / nullif(old_tools_ms, 0), 1) as ran_ms,
        tools_ms + waiting_on_you_ms - ran_ms as other_ms,
        other_ms * coalesce(new_waits_ms / nullif(rest_ms, 0), 0) as waited_ms,
        waited_ms * coalesce(share_on_you, 0) as on_you_ms,
        (day - date '1970-01-01' + 1) * 86400000 - 1 as last_ms
    from old_sessions as s
    left join first_format_days on place is not distinct from (agent_id, day, host, project, label, source)
)

select * exclude (ran_ms, other_ms, waited_ms, on_you_ms, last_ms) replace (
    ran_ms as tools_ms,
    on_you_ms as waiting_on_you_ms,
    waited_ms - on_you_ms as overhead_ms,
    other_ms - waited_ms as away_ms,
    total_ms - other_ms + waited_ms as total_ms,
    -- How far the day's work reached is all that is known of its last calls.
    [{
        'request_timestamp_ms': least(last_ms, burst_reach_us // 1000),
        'tool_start_ms': 0,
        'tool_ms': tools_reach_us / 1000 - last_ms,
        'wait_kind': 'measured_subagent',
        'wait_start_ms': 0,
        'wait_ms': burst_reach_us / 1000 - last_ms
    }] as late_claims
)
from shared
