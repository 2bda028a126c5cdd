-- Grain: one row for each agent, host, target and operation that waited for an approval.
-- One prompt that holds up a batch is one prompt, and a wait that passed in other work is none: each call
-- counts by the part of its wait that it owns.
select
    agent_id, host, target_system_id, operation,
    sum(call_count)::bigint as call_count,
    sum(if(status = 'refused', call_count, 0))::bigint as refused_count,
    sum(prompts) as prompts,
    coalesce(sum(probable_approval_ms) > 0, false) as is_probable,
    sum(prompt_ms) as waited_ms,
    flatten(list(prompt_durations)) as durations,
    list(distinct project) filter (prompts is not null and project is not null) as projects
from daily_summaries
group by all
having sum(prompts) is not null
order by waited_ms desc, host, target_system_id, operation
