-- Grain: one row for each provider class above the floor.
-- The network less its cohorts must be none, or above the floor too. If not, the smallest is left out.
with cohorts as (
    select provider_class, count(distinct agent_id) as agent_count, sum(call_count) as interaction_count
    from agent_baselines
    where operation is null
    group by provider_class
)

select * from cohorts
where agent_count >= $floor
qualify (select coalesce(sum(agent_count), 0) from cohorts where agent_count < $floor) not between 1 and $floor - 1
    or row_number() over (order by agent_count, provider_class) > 1
order by provider_class
