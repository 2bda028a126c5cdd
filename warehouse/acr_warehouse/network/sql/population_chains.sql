-- Grain: one row for each chain pattern above the floor. Identities with one history count it once.
with histories as (
    select pattern_hash, voter, max(frequency) as frequency
    from (select agent_id, pattern_hash, sum(frequency) as frequency from chain_patterns group by all)
    join voters using (agent_id)
    where agent_id in (select agent_id from agent_baselines where is_persistent)
    group by pattern_hash, voter, history
)

select pattern_hash, count(distinct voter) as agent_count, sum(frequency) as frequency
from histories
group by pattern_hash
having agent_count >= $floor
order by pattern_hash
