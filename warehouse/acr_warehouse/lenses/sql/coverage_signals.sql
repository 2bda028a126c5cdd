-- Grain: one row for each agent and host: how many of its calls carry each signal.
with hosts as (
    select
        agent_id, host,
        count(*) as total_receipts,
        count_if(is_failure) as total_failed_receipts,
        count_if(is_failure and error_code is not null) as failed_receipts_with_error_code,
        count_if(time_class in ('tool', 'unfinished')) as tool_receipts,
        count(measured_ms) as receipts_with_measured_duration,
        count(tool_ms) as receipts_with_any_duration,
        count_if(status <> 'unknown') as receipts_with_known_outcome,
        count_if(is_time_approximate is not true) as receipts_with_exact_time,
        count(session_id) as receipts_with_session,
        count(chain_id) as receipts_with_chain,
        count(queue_wait_ms) as receipts_with_queue_wait,
        count(retry_count) as receipts_with_retry_field_set,
        count(nullif(retry_count, 0)) as receipts_with_nonzero_retry_count,
        count_if(anomaly_flagged is true) as receipts_with_anomaly_flag,
        count(activity_class) as receipts_with_activity_class,
        count_if(
            activity_class is not null or interaction_purpose is not null or target_type is not null
            or workflow_role is not null or workflow_phase is not null or data_shape is not null
            or criticality is not null
        ) as receipts_with_any_category,
        count(coalesce(tokens_used, decision_tokens)) as receipts_with_tokens_used
    from calls
    group by all
),

models as (select agent_id, host, count(*) as model_turns from turns group by all)

select hosts.*, coalesce(model_turns, 0) as model_turns
from hosts
left join models on hosts.agent_id = models.agent_id and hosts.host is not distinct from models.host
order by total_receipts desc, hosts.host
