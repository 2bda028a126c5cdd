-- Grain: one row for each target, operation (null: all) and provider class (null: all) above the floor.
-- Here an agent is a voter: see `votes.py`. A figure that fewer than $floor agents can vote on is null.
with votes as (
    select *, failure_count / nullif(completed_count, 0) as own_failure_rate
    from agent_baselines
    where not regexp_matches(target_system_id, $catch_all_pattern)
),

figures as (
    select
        target_system_id,
        operation,
        provider_class,
        count(*) as agent_count,
        count(median_ms) as timed_agent_count,
        sum(call_count) as interaction_count,
        case when timed_agent_count >= $floor then round(median(median_ms), 3) end as median_duration_ms,
        case when timed_agent_count >= $floor then round(median(p95_ms), 3) end as p95_duration_ms,
        case when timed_agent_count >= $floor then quantile_cont(median_ms, [
            0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95
        ]) end as agent_medians_ms,
        case when count(own_failure_rate) >= $floor then round(median(own_failure_rate), 6) end as failure_rate,
        round(median(anomaly_count / call_count), 6) as anomaly_rate
    from votes
    group by grouping sets ((target_system_id, operation), (target_system_id, operation, provider_class))
    having count(*) >= $floor
)

select * from figures
window
    whole as (partition by target_system_id, operation),
    cohorts as (partition by target_system_id, operation, provider_class is null)
-- The whole less its cohorts must be none, or above the floor too. If not, the smallest cohort is left out.
qualify provider_class is null
    or not (
        max(agent_count) over whole - sum(agent_count) over cohorts between 1 and $floor - 1
        or max(timed_agent_count) over whole - sum(timed_agent_count) over cohorts between 1 and $floor - 1
    )
    or row_number() over (cohorts order by agent_count, provider_class) > 1
order by target_system_id, operation nulls first, provider_class nulls first
