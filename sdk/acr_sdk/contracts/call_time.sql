-- Grain: one row for each call, with its time split between the tool and a wait. A turn is all wait.
-- SQLite runs this for the card, and Polars and DuckDB for everything else, so it keeps to what all three read.
-- A time that was not seen is null. `measured_ms` and `gap_ms` are never both set.
with classed as (
    select
        *,
        status in $FAILURES as is_failure,
        status in $COMPLETED as is_completed,
        case
            when is_turn then 'turn'
            when target_system_id in $QUESTION_TARGETS then 'question'
            when status = 'refused' then 'refusal'
            when target_system_id = '$DELEGATION_TARGET' then 'delegation'
            when coalesce(is_background, false) or status not in $COMPLETED then 'unfinished'
            else 'tool'
        end as time_class,
        greatest(response_timestamp_ms - request_timestamp_ms, duration_ms) as span_ms,
        coalesce(is_prompted, false) or coalesce(can_prompt, host in $PROMPTING_HOSTS, false) as may_prompt,
        -- Where a host names no timeout, a gap longer than any wait may count is taken for one.
        coalesce(timeout_ms, case when host is not null and coalesce(can_prompt, true) then $LONGEST_WAIT_MS end)
            as limit_ms,
        target_system_id in $INSTANT_TARGETS
            or (target_system_id = 'platform:bash' and coalesce(operation, '') in $INSTANT_PROGRAMS)
            or (coalesce(is_background, false) and timeout_ms is null) as is_instant
    from stored_rows
),

queued as (
    select
        *,
        case when time_class in ('tool', 'unfinished') then duration_ms end as measured_ms,
        -- What is left once its turn has come. Until then the time belongs to the calls before it.
        case
            when turn_kind = 'totals' then null
            -- No model writes one message for so long: the machine slept.
            when is_turn and span_ms > $LONGEST_TURN_MS then $LONGEST_WAIT_MS
            when ready_timestamp_ms between request_timestamp_ms and response_timestamp_ms
                then greatest(response_timestamp_ms - ready_timestamp_ms, duration_ms)
            else span_ms
        end as own_ms
    from classed
),

bounded as (
    select
        *,
        case
            when time_class not in ('tool', 'unfinished') or duration_ms is not null or own_ms is null then null
            when status = 'timeout' or (coalesce(is_background, false) and timeout_ms is not null)
                then least(own_ms, limit_ms)
            when is_instant then least(own_ms, $INSTANT_LIMIT_MS)
            when own_ms > limit_ms + $TIMEOUT_GRACE_MS then null
            else least(own_ms, limit_ms)
        end as gap_ms
    from queued
),

timed as (
    select
        *,
        coalesce(measured_ms, gap_ms) as tool_ms,
        case
            when time_class not in ('tool', 'unfinished') then own_ms
            when response_timestamp_ms is null then null
            -- A gap that the call can have filled does not show how much of it was a prompt.
            when gap_ms = own_ms and not is_instant and coalesce(can_prompt, true) then null
            else own_ms - coalesce(measured_ms, gap_ms, 0)
        end as wait_ms
    from bounded
),

placed as (
    select
        *,
        case
            when wait_ms is null then null
            when is_turn and turn_kind in ('api_error', 'rate_limit') then 'backoff'
            when is_turn and turn_kind in ('compaction', 'hook') then turn_kind
            when is_turn then 'model'
            when time_class = 'question' then 'question'
            when time_class = 'refusal' and (may_prompt or can_prompt is null) then 'refusal'
            when time_class = 'delegation' and duration_ms is not null then 'measured_subagent'
            when time_class = 'delegation' then 'subagent'
            when coalesce(is_prompted, false) then 'approval'
            -- Nobody answers as quickly as hooks and the host take around any call.
            when may_prompt and own_ms - coalesce(measured_ms, 0) > $INSTANT_LIMIT_MS then 'probable_approval'
            else 'overhead'
        end as wait_kind,
        -- A prompt comes before the tool runs. Where none was possible, the result was logged late.
        case when may_prompt or can_prompt is null then span_ms - tool_ms else span_ms - own_ms end as tool_start_ms
    from timed
)

select
    *,
    case when tool_start_ms = span_ms - own_ms then span_ms - wait_ms else span_ms - own_ms end as wait_start_ms
from placed
