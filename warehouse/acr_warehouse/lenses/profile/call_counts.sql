-- Grain: one row for each agent with a call.
select
    agent_id,
    count(distinct category) as distinct_categories,
    (select count(distinct chain_id) from daily_chains as c where c.agent_id = s.agent_id) as distinct_chains,
    sum(if(from_ms >= $day_ago_ms, call_count, 0))::bigint as receipts_last_24h
from daily_summaries as s
group by agent_id
