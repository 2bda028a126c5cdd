-- Grain: one row for each agent, day, host, project, label and source: its time as archived, and as it is now.
with archived as (
    select
        agent_id, day, host, project, label, source,
        sum(tools_ms) as old_tools_ms,
        sum(waiting_on_you_ms) as old_waits_ms
    from old_sessions
    group by all
),

summed as (
    select
        agent_id, day, host, project, label, source,
        coalesce(sum(tool_ms), 0) as plain_tools_ms,
        coalesce(sum(wait_ms), 0) as plain_waits_ms,
        coalesce(sum(wait_ms) filter (is_on_you) / nullif(plain_waits_ms, 0), 0) as share_on_you
    from first_format_calls
    group by agent_id, day, host, project, label, source
)

select
    (a.agent_id, a.day, a.host, a.project, a.label, a.source) as place,
    old_tools_ms, plain_tools_ms, plain_waits_ms, share_on_you,
    least(old_tools_ms, plain_tools_ms) as new_tools_ms,
    old_tools_ms + old_waits_ms - new_tools_ms as rest_ms,
    greatest(least(plain_waits_ms, rest_ms), 0) as new_waits_ms
from archived as a
join summed as s
    on (a.agent_id, a.day, a.host, a.project, a.label, a.source)
        is not distinct from (s.agent_id, s.day, s.host, s.project, s.label, s.source)
