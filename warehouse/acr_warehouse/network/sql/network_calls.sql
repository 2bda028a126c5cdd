-- Grain: one row for each call that counts for the network, as `per_agent.py` chooses them.
-- `log_ms` is set only where a slowdown could be claimed: measured time on a shared target.
select
    agent_id,
    target_system_id,
    operation,
    request_timestamp_ms as at_ms,
    is_completed,
    is_failure,
    anomaly_flagged is true as is_flagged,
    -- A call that was cut short, or left running, says nothing of how long the target takes.
    case when time_class = 'tool' then calls.measured_ms end as measured_ms,
    is_shared and is_time_approximate is not true as is_watched,
    case when is_watched and time_class = 'tool' and calls.measured_ms is not null
        then ln(greatest(calls.measured_ms, 1)) end as log_ms
from calls
