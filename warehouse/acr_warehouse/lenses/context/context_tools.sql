-- Grain: one row for each agent and target, and one for each of its operations. Dearest to carry first.
-- Facts end with their UTC day, so what a thread kept is joined here to its later days, up to a drop.
with days as (
    select
        agent_id, hash(session_id, subagent_id) as thread, day,
        bool_or(part = 'drop')::integer as drops,
        sum(cost_usd) filter (part = 'older') as token_usd,
        sum(input_tokens + cache_write_tokens + cache_read_tokens) filter (part = 'older') as sendings
    from daily_context
    group by all
),

eras as (select *, sum(drops) over (partition by agent_id, thread order by day) as era from days),

afterwards as (
    select d.agent_id, d.thread, d.day, sum(later.token_usd) as token_usd, sum(later.sendings) as sendings
    from eras as d
    join eras as later
        on later.agent_id = d.agent_id and later.thread = d.thread and later.era - later.drops = d.era and later.day > d.day
    group by all
)

select
    c.agent_id, target_system_id, operation,
    grouping(operation) = 1 as is_target,
    coalesce(sum(item_count), 0)::bigint as result_count,
    coalesce(sum(result_bytes), 0)::bigint as result_bytes,
    coalesce(sum(token_count), 0)::bigint as result_tokens,
    max(largest_tokens)::bigint as largest_tokens,
    sum(input_tokens + cache_write_tokens + cache_read_tokens + coalesce(kept_tokens * sendings, 0))::bigint
        as carried_tokens,
    sum(cost_usd + coalesce(kept_tokens * token_usd, 0)) as carry_usd
from daily_context as c
left join afterwards as a on a.agent_id = c.agent_id and a.thread = hash(session_id, subagent_id) and a.day = c.day
where part = 'result'
group by c.agent_id, target_system_id, rollup (operation)
order by round(carry_usd, 6) desc nulls last, carried_tokens desc, target_system_id, operation
