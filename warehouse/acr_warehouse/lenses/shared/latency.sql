-- Grain: one row for each agent, target and operation, and one for each whole target.
-- Percentiles are by nearest rank, and measured time never shares one with gaps.
select
    agent_id, target_system_id, operation,
    if(grouping(operation) = 1, 'target', 'operation') as level,
    count(measured_ms) as timed_count,
    quantile_disc(measured_ms, [0.5, 0.95]) as measured,
    quantile_disc(gap_ms, [0.5, 0.95]) as gaps,
    stddev_samp(measured_ms) as stddev_ms
from timings
group by agent_id, target_system_id, rollup (operation)
