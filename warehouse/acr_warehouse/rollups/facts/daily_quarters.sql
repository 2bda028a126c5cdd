-- One row for each agent and quarter of an hour with a call. The days of any time zone are made of these.
select
    $cell,
    quarter_hour(request_timestamp_ms)::bigint as quarter_ms, -- When it began. Null on days archived by 0.1.0.
    count(*)::bigint as call_count, -- Calls.
    count_if(is_completed)::bigint as completed_count, -- Calls that succeeded or failed.
    count_if(is_failure)::bigint as failure_count, -- Visible failures.
    count(gap_ms)::bigint as gap_count, -- Calls timed only by the gap between two timestamps.
    sum(tool_ms)::double as tool_ms, -- Sum of tool time.
    sum(wall_ms)::double as wall_ms, -- Their share of the time in which tools ran.
    sum(human_ms)::double as human_ms, -- Their share of the time waiting on the user.
from calls
group by all
