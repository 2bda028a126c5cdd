-- Grain: one row for each agent and sequence of targets, over the chains of two or more calls that
-- callers declared.
with chains as (
    select
        agent_id,
        [split_part(step, ' ', 2) for step in list_sort(flatten(list(steps)))] as pattern,
        sum(queue_ms) as queue_ms
    from daily_chains
    where chain_id is not null
    group by agent_id, chain_id
    having sum(frequency) > 1
)

select agent_id, pattern, count(*) as frequency, sum(queue_ms) as queue_ms
from chains
group by all
order by frequency desc, pattern
