-- Grain: one row for each of an agent's first calls and turns, in order of start.
with spans as (
    select
        agent_id, false as is_turn, request_timestamp_ms, receipt_id, subagent_id, span_ms, tool_ms, human_ms,
        measured_ms is not null as is_measured, time_class, target_system_id as target, operation, status,
        error_code, tool_start_ms, wall_ms, wait_start_ms, wait_ms, wait_kind, away_ms
    from calls
    union all by name
    select
        agent_id, true as is_turn, request_timestamp_ms, receipt_id, subagent_id, tokens_used,
        response_timestamp_ms - request_timestamp_ms as span_ms, coalesce(wait_kind, 'model') as kind, error_code,
        if(turn_kind is null, model, operation) as operation
    from turns
    where turn_kind is distinct from 'totals'
)

select *, count(*) over (partition by agent_id, is_turn) as span_count
from spans
qualify row_number() over (partition by agent_id, is_turn order by request_timestamp_ms, receipt_id) <= $most_spans
order by request_timestamp_ms, receipt_id
