-- Grain: one row for each agent, comparison, side of its cut, and level as in `totals`.
select
    agent_id, comparison, request_timestamp_ms >= cut_ms as is_after, target_system_id, operation,
    ['operation', 'target', null, 'agent'][grouping(target_system_id, operation) + 1] as level,
    count(*) as call_count,
    count_if(is_completed) as completed_count,
    count_if(is_failure) as failure_count,
    count(measured_ms) filter (time_class = 'tool') as measured_count,
    count(gap_ms) filter (time_class = 'tool') as gap_count,
    quantile_disc(measured_ms, 0.5) filter (time_class = 'tool') as median_ms
from all_calls
join cuts using (agent_id)
where request_timestamp_ms >= from_ms
group by agent_id, comparison, is_after, rollup (target_system_id, operation)
