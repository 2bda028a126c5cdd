-- Grain: one row for each agent, UTC day, and kind of call (the grouping columns).
-- Every measure is additive, and null where no call carries it.
select
    agent_id, day, host, project, label, source, category,
    target_system_id, operation, status, error_code, time_class,
    count(*) as call_count,
    count_if(anomaly_flagged is true)::bigint as anomaly_count,
    count_if(is_piped is true)::bigint as piped_count,
    count(measured_ms) as measured_count,
    sum(measured_ms) as measured_ms,
    count(gap_ms) as gap_count,
    sum(gap_ms) as gap_ms,
    sum(wall_ms) as wall_ms,
    sum(human_ms) as human_ms,
    sum(probable_approval_ms) as probable_approval_ms,
    sum(overhead_ms) as overhead_ms,
    sum(away_ms) as away_ms,
    sum(delegated_ms) as delegated_ms,
    sum(tokens_used)::bigint as tokens_used,
    sum(coalesce(calls.tokens_used, decision_tokens))::bigint as attributed_tokens,
    sum(retry_count)::bigint as retry_count,
    sum(calls.retry_count * tool_ms) as retry_ms,
    sum(queue_wait_ms) as queue_wait_ms,
    sum(case when chain_id is not null then calls.queue_wait_ms end) as chain_queue_ms,
    min(request_timestamp_ms) as first_call_ms,
    max(request_timestamp_ms) as last_call_ms
from calls
group by all
