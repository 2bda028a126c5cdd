-- Grain: one row for each agent, target and operation that waited for an approval.
-- One prompt that holds up a batch is one prompt, and a wait that passed in other work is none: each call
-- counts by the part of its wait that it owns.
with waits as (
    select *, (human_ms + away_ms) / wait_ms as part, least(wait_ms, longest_wait_ms()) as length_ms
    from calls
    where wait_kind in ('approval', 'probable_approval') and human_ms > 0
)

select
    agent_id, target_system_id, operation,
    round(sum(part))::bigint as prompt_count,
    count(probable_approval_ms) > 0 as is_probable,
    sum(human_ms) as waited_ms,
    quantile_disc(length_ms, 0.5) as median_ms,
    max(length_ms) as longest_ms
from waits
group by all
