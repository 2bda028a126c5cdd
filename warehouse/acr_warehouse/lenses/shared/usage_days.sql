-- Grain: one row for each agent, host and UTC day that was read, and side of the window's start.
select agent_id, host, day, from_ms >= $start_ms as is_in_window, sum(call_count)::bigint as call_count
from all_daily_summaries
group by all
