-- Grain: one row for each agent and value of each `dimension`, and one for all. Dearest first.
with quarters as (
    select quarter_ms, local_day(quarter_ms, $zone)::varchar as local_day
    from (select distinct quarter_ms from daily_usage)
),

grouped as (
    select
        agent_id,
        case
            when grouping(model) = 0 then 'model'
            when grouping(local_day) = 0 then 'day'
            when grouping(project) = 0 then 'project'
            when grouping(host) = 0 then 'host'
            when grouping(subagent_id) = 0 then 'subagent'
            when grouping(session_id) = 0 then 'session'
            else 'all'
        end as dimension,
        local_day as day, session_id, subagent_id,
        max(u.model) as some_model, max(u.project) as some_project, max(u.host) as some_host,
        count(distinct u.model) as model_count,
        min(quarter_ms) as first_ms,
        sum(request_count)::bigint as request_count,
        sum(message_count)::bigint as message_count,
        sum(scant_count)::bigint as scant_count,
        sum(input_tokens)::bigint as input_tokens,
        sum(output_tokens)::bigint as output_tokens,
        sum(cache_write_tokens)::bigint as cache_write_tokens,
        sum(cache_read_tokens)::bigint as cache_read_tokens,
        sum(cost_usd) as cost_usd,
        sum(if(u.cost_usd is null, coalesce(tokens_used, 0) + coalesce(u.cache_read_tokens, 0), 0))::bigint
            as unpriced_tokens,
        sum(input_usd) as input_usd,
        sum(output_usd) as output_usd,
        sum(cache_write_usd) as cache_write_usd,
        sum(cache_read_usd) as cache_read_usd,
        sum(cache_saved_usd) as cache_saved_usd
    from daily_usage as u
    join quarters using (quarter_ms)
    group by grouping sets (
        (agent_id), (agent_id, model), (agent_id, local_day), (agent_id, project), (agent_id, host),
        (agent_id, session_id), (agent_id, session_id, subagent_id)
    )
)

from grouped
where dimension != 'subagent' or subagent_id is not null
order by round(cost_usd, 6) desc nulls last, unpriced_tokens desc, some_model, some_project, some_host, session_id, subagent_id
