-- Grain: one row for each agent, comparison, side of its cut, and level as in `totals`.
-- Days archived by 0.1.0 no longer show how sessions differ, so they take no part.
with sides as (
    select
        agent_id, comparison, from_ms >= cut_ms as is_after, target_system_id, operation,
        ['operation', 'target', null, 'agent'][grouping(target_system_id, operation) + 1] as level,
        sum(call_count)::bigint as call_count,
        sum(call_count * is_completed_status(status)::integer)::bigint as completed_count,
        sum(call_count * is_failure_status(status)::integer)::bigint as failure_count,
        sum(if(time_class = 'tool', gap_count, 0))::bigint as gap_count,
        flatten(list(measured_durations) filter (time_class = 'tool')) as times
    from all_daily_summaries
    join cuts using (agent_id)
    where from_ms >= since_ms and retried_count is not null
    group by agent_id, comparison, is_after, rollup (target_system_id, operation)
)

select
    * exclude (times, logs),
    coalesce(len(times), 0) as measured_count,
    list_aggregate(times, 'quantile_disc', 0.5) as median_ms,
    list_avg(logs) as log_mean,
    list_var_samp(logs) as log_variance
from (select *, [log_ms(ms) for ms in if(level = 'operation', times, null)] as logs from sides)
