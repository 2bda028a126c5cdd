-- Grain: one row for each agent and session whose prompt cache expired during a wait. Dearest first.
select
    agent_id, session_id, max(project) as project,
    sum(item_count)::bigint as expiry_count,
    sum(token_count)::bigint as resent_tokens,
    sum(cost_usd) as extra_usd
from daily_context
where part = 'expiry'
group by all
order by round(extra_usd, 6) desc nulls last, session_id
