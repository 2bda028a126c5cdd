-- Grain: one row for each agent: how many kinds of things it calls.
select
    agent_id,
    count(distinct target_system_id) as distinct_targets,
    count(distinct split_part(target_system_id, ':', 1)) as distinct_target_types,
    count(distinct category) as distinct_categories,
    (select count(distinct chain_id) from daily_chains as c where c.agent_id = s.agent_id) as distinct_chains
from daily_summaries as s
where approximate_count is not null
group by agent_id
