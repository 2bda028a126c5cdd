-- Grain: one row for each agent, session, UTC day, host, project, label and source (null for turns).
-- Each moment has one owner already, so these are plain sums.
select
    agent_id, day, session_id, host, project, label, source,
    count(*) - count_if(is_turn)::bigint as call_count,
    count_if(is_turn)::bigint as turn_count,
    -- A call's own tokens are in `call_tallies`.
    sum(if(is_turn, stored_rows.tokens_used, null))::bigint as tokens_used,
    sum(if(is_turn, stored_rows.cache_read_tokens, null))::bigint as cache_read_tokens,
    coalesce(sum(wall_ms), 0) as tools_ms,
    coalesce(sum(human_ms), 0) as waiting_on_you_ms,
    coalesce(sum(stored_rows.model_ms), 0) as model_ms,
    coalesce(sum(stored_rows.overhead_ms), 0) as overhead_ms,
    sum(total_ms) as total_ms,
    sum(away_ms) as away_ms
from stored_rows
group by all
