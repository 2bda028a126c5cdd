-- Grain: one row for each agent and host: how many of its calls carry each signal.
-- Days archived by 0.1.0 no longer say.
with hosts as (
    select
        agent_id, host,
        sum(call_count)::bigint as total_receipts,
        sum(if(is_failure_status(status), call_count, 0))::bigint as total_failed_receipts,
        sum(if(is_failure_status(status) and error_code is not null, call_count, 0))::bigint as failed_receipts_with_error_code,
        sum(if(time_class in ('tool', 'unfinished'), call_count, 0))::bigint as tool_receipts,
        sum(measured_count)::bigint as receipts_with_measured_duration,
        sum(measured_count + gap_count)::bigint as receipts_with_any_duration,
        sum(if(status = 'unknown', 0, call_count))::bigint as receipts_with_known_outcome,
        sum(call_count - approximate_count)::bigint as receipts_with_exact_time,
        sum(with_session_count)::bigint as receipts_with_session,
        sum(with_chain_count)::bigint as receipts_with_chain,
        sum(with_queue_wait_count)::bigint as receipts_with_queue_wait,
        sum(with_retry_field_count)::bigint as receipts_with_retry_field_set,
        sum(with_retries_count)::bigint as receipts_with_nonzero_retry_count,
        sum(anomaly_count)::bigint as receipts_with_anomaly_flag,
        sum(if(activity_class is null, 0, call_count))::bigint as receipts_with_activity_class,
        sum(with_category_count)::bigint as receipts_with_any_category,
        sum(with_tokens_count)::bigint as receipts_with_tokens_used
    from daily_summaries
    where approximate_count is not null
    group by all
),

models as (
    select agent_id, host, sum(turn_count)::bigint as model_turns
    from daily_sessions
    where first_ms is not null
    group by all
)

select hosts.*, coalesce(model_turns, 0) as model_turns
from hosts
left join models on hosts.agent_id = models.agent_id and hosts.host is not distinct from models.host
order by total_receipts desc, hosts.host
