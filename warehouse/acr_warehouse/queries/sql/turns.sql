-- Grain: one row for each turn.
select
    agent_id,
    receipt_id as turn_id,
    day, request_timestamp_ms, response_timestamp_ms, session_id, subagent_id, host, project, label,
    model, turn_kind, operation, error_code,
    tokens_used, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens,
    is_fast, web_searches, reported_cost_usd,
    wait_kind, model_ms, hook_ms, total_ms
from stored_rows
where is_turn
