-- Grain: one row for each agent and sequence of steps.
-- A declared chain is two or more calls with one chain_id. Hooks send none, so a chain is also inferred
-- from each other failure: see `receipts/times/sequels.py`.
with declared as (
    select
        agent_id,
        [split_part(step, ' ', 2) for step in list_sort(flatten(list(steps)))] as chain_pattern,
        [null::varchar for _ in chain_pattern] as operations,
        false as is_inferred,
        1 as chains,
        max(ended_ms) - min(first_ms) as chain_ms
    from daily_chains
    where chain_id is not null
    group by agent_id, chain_id
    having sum(frequency) > 1
),

inferred as (
    select
        agent_id,
        unnest(from_json(recovery, '{"targets": ["varchar"], "operations": ["varchar"]}')),
        true as is_inferred,
        sum(frequency) as chains,
        sum(recovered_count) as recovered,
        sum(recovery_ms) as chain_ms
    from daily_chains
    where recovery is not null
    group by agent_id, recovery
)

select
    agent_id,
    -- A target needs no escaping, so this is the compact JSON of the list.
    sha256('["' || array_to_string(chain_pattern, '","') || '"]') as pattern_hash,
    chain_pattern, operations, is_inferred,
    sum(chains)::bigint as frequency,
    -- `other` stands for many programs, so nothing shows whether the failed one came to work.
    case when operations[1] is distinct from 'other' then sum(recovered)::bigint end as recovered_count,
    round(sum(chain_ms) / sum(chains) filter (chain_ms is not null), 3) as avg_overhead_ms
from (from declared union all by name select * rename (targets as chain_pattern) from inferred)
group by agent_id, chain_pattern, operations, is_inferred
order by agent_id, frequency desc, chain_pattern, operations, is_inferred
