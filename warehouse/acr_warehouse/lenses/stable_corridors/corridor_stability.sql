-- Grain: one row for each agent and whole target (operation is null), and one for each of its named
-- operations, that has enough measured calls. Gaps hold the user's time, so they take no part.
with spreads as (
    select
        agent_id, target_system_id, operation,
        if(grouping(operation) = 1, 'target', 'operation') as level,
        count(measured_ms) as timed_count,
        quantile_disc(measured_ms, 0.5) as median_ms,
        stddev_samp(measured_ms) as stddev_ms
    from timings
    group by agent_id, target_system_id, rollup (operation)
)

select
    t.agent_id, t.target_system_id, t.operation,
    call_count as interaction_count, timed_count as measured_count, failure_count, anomaly_count,
    median_ms as median_duration_ms,
    round(stddev_ms, 3) as stddev_duration_ms,
    round(stddev_ms / nullif(median_duration_ms, 0), 6) as coefficient_of_variation,
    coalesce(failure_count + anomaly_count = 0 and coefficient_of_variation < $most_variation, false) as is_stable
from totals as t
join spreads as l
    on t.agent_id = l.agent_id and t.target_system_id = l.target_system_id and t.level = l.level
    and t.operation is not distinct from l.operation
where timed_count >= $least_measured and (t.level = 'target' or t.operation <> 'other')
order by t.agent_id, interaction_count desc, t.target_system_id, t.operation nulls first
