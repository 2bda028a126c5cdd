-- Grain: one row for each call from $start_ms to $end_ms by an agent that takes part, less the copies.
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
    regexp_matches(target_system_id, $shared_pattern) and not regexp_matches(target_system_id, $catch_all_pattern)
        and is_time_approximate is not true as is_watched,
    case when is_watched and time_class = 'tool' and calls.measured_ms is not null
        then ln(greatest(calls.measured_ms, 1)) end as log_ms
from calls
anti join copied_calls using (agent_id, receipt_id)
where not is_turn and request_timestamp_ms between $start_ms and $end_ms
    and source is distinct from 'environmental'
    and agent_id in (select agent_id from members)
