-- One row for each agent, UTC day, session, subagent and source (null for turns): whose time it was.
select
    $cell,
    session_id,
    subagent_id,
    count_if(not is_turn)::bigint as call_count, -- Calls.
    count_if(is_failure is true and not is_turn)::bigint as failure_count, -- Visible failures.
    count(gap_ms)::bigint as gap_count, -- Calls timed only by the gap between two timestamps.
    count(human_ms)::bigint as waited_count, -- Calls that tell a wait on the user from the tool's own time.
    count_if(is_turn and turn_kind is null)::bigint as turn_count, -- Model messages.
    sum(if(is_turn, tokens_used, null))::bigint as tokens_used, -- Tokens of those messages: input, cache writes and output.
    sum(if(is_turn, cache_read_tokens, null))::bigint as cache_read_tokens, -- Tokens that they read from the prompt cache.
    sum(if(is_turn, null, tokens_used))::bigint as call_tokens, -- Tokens that calls reported.
    coalesce(sum(wall_ms), 0)::double as tools_ms, -- Waiting time: during which at least one tool ran.
    coalesce(sum(human_ms), 0)::double as waiting_on_you_ms, -- Time waiting on the user while no tool ran.
    coalesce(sum(if(is_approval(wait_kind, human_ms), human_ms, null)), 0)::double as prompt_ms, -- The part of that in approval prompts. Null on days archived by 0.1.0.
    coalesce(sum(model_ms), 0)::double as model_ms, -- Time in which only the model worked.
    coalesce(sum(overhead_ms), 0)::double as overhead_ms, -- Time in waits that were no prompt.
    sum(total_ms)::double as total_ms, -- Length of the bursts of work. Less `waiting_on_you_ms`, it is active time.
    sum(away_ms)::double as away_ms, -- What waits lasted beyond 10 minutes. It is in no total.
    min(request_timestamp_ms)::bigint as first_ms, -- When the first call or turn started.
    max(request_timestamp_ms)::bigint as last_ms, -- When the last one started.
    max(request_timestamp_ms + coalesce(span_ms, 0))::bigint as ended_ms, -- When the last of them ended.
from stored_rows
group by all
