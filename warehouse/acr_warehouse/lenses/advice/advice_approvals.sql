-- Grain: one row for each agent, target and operation that waited for an approval.
-- One prompt that holds up a batch is one prompt, and a wait that passed in other work is none: each call
-- counts by the part of its wait that it owns.
select
    agent_id, target_system_id, operation,
    round(round(sum(prompts), 6))::bigint as prompt_count,
    coalesce(sum(probable_approval_ms) > 0, false) as is_probable,
    sum(prompt_ms) as waited_ms,
    list_aggregate(flatten(list(prompt_durations)), 'quantile_disc', 0.5) as median_ms,
    list_max(flatten(list(prompt_durations))) as longest_ms
from daily_summaries
where prompts is not null
group by agent_id, target_system_id, operation
