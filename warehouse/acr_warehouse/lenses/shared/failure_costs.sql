-- Grain: one row for each agent and operation whose failed calls have a price.
select
    agent_id, target_system_id, operation,
    sum(cost_usd) as cost_usd,
    sum(if(is_retried, daily_failure_usage.cost_usd, 0)) as retried_usd
from daily_failure_usage
where daily_failure_usage.cost_usd is not null
group by all
