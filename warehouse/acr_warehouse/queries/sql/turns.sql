-- Grain: one row for each model message.
select
    agent_id,
    receipt_id as turn_id,
    utc_day(request_timestamp_ms) as day,
    request_timestamp_ms,
    response_timestamp_ms,
    session_id,
    subagent_id,
    host,
    project,
    label,
    tokens_used,
    cache_read_tokens,
    model_ms,
    total_ms
from stored_rows
where is_turn
