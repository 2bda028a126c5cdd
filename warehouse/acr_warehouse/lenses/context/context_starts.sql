-- Grain: one row for each agent, host and project: the size of its sessions' first requests. Largest first.
with starts as (
    select agent_id, max(host) as host, max(project) as project, arg_min(token_count, hour_ms) as tokens
    from daily_context
    where part = 'start' and subagent_id is null
    group by agent_id, session_id
)

select
    agent_id, host, project,
    grouping(host) = 1 as is_all,
    count(*) as session_count,
    median(tokens)::bigint as median_tokens,
    max(tokens)::bigint as largest_tokens
from starts
group by agent_id, rollup ((host, project))
order by median_tokens desc, host, project
