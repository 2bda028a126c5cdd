-- Grain: one row for each agent, session and side of a mark. A day's calls without a session count as one.
-- A figure that the session does not show is null.
with times as (
    select
        agent_id, coalesce(session_id, day::varchar) as block, from_ms >= $start_ms as is_after,
        sum(d.call_count)::bigint as call_count,
        if(sum(d.call_count) > 0, sum(d.failure_count), null) as failure_count,
        nullif(sum(d.tools_ms), 0) as tools_ms,
        if(sum(turn_count) > 0, sum(d.model_ms), nullif(sum(d.model_ms), 0)) as model_ms,
        if(sum(waited_count) > 0, sum(d.prompt_ms), null) as approval_ms
    from all_daily_sessions as d
    where first_ms is not null
    group by all
),

costs as (
    select
        agent_id, coalesce(session_id, day::varchar) as block, from_ms >= $start_ms as is_after,
        if(count(*) = count(u.cost_usd), sum(u.cost_usd), null) as cost_usd
    from all_daily_usage as u
    group by all
)

select * from times left join costs using (agent_id, block, is_after)
order by block, is_after
