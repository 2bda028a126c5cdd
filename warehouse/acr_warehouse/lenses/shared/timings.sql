-- Grain: one row for each duration of a finished call. Measured time and gaps are two columns that only
-- lie side by side: a row's two values are of different calls.
select
    agent_id, target_system_id, operation, from_ms,
    is_failure_status(status) as is_failure,
    unnest(measured_durations) as measured_ms,
    unnest(gap_durations) as gap_ms
from daily_summaries
where time_class = 'tool'
