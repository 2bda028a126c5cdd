-- Grain: one row for each agent, target and named operation, and one for each whole target.
-- Percentiles are by nearest rank, and measured time never shares one with gaps.
with times as (
    select
        agent_id, target_system_id, operation,
        if(grouping(operation) = 1, 'target', 'operation') as level,
        -- Whole lists are moved at half the cost of their values.
        flatten(list(measured_durations)) as measured_times,
        flatten(list(gap_durations)) as gap_times
    from daily_summaries
    where time_class = 'tool'
    group by agent_id, target_system_id, rollup (operation)
    having level = 'target' or operation is not null
)

select
    agent_id, target_system_id, operation, level,
    list_aggregate(measured_times, 'quantile_disc', [0.5, 0.95]) as measured,
    list_aggregate(gap_times, 'quantile_disc', [0.5, 0.95]) as gaps
from times
