-- One row for each agent, UTC day, session, target and operation: a session's sinks, and how sessions differ.
select
    $cell,
    session_id,
    if(session_id is null, request_timestamp_ms // 3600000, null)::bigint as sessionless_hour, -- For calls without a session, hours since the epoch.
    target_system_id,
    operation,
    count(*)::bigint as call_count, -- Calls.
    count_if(is_completed)::bigint as completed_count, -- Calls that succeeded or failed.
    count_if(is_failure)::bigint as failure_count, -- Visible failures.
    sum(tool_ms)::double as tool_ms, -- Sum of tool time.
    sum(wall_ms)::double as wall_ms, -- Their share of the time in which tools ran.
    count(if(time_class = 'tool', measured_ms, null))::bigint as timed_count, -- Finished calls with a measured duration.
    round(10000 * avg(if(time_class = 'tool', log_ms(measured_ms), null)))::bigint as log_mean, -- The mean of those durations' natural logarithms, times 10,000.
from calls
group by all
