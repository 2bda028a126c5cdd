-- Grain: one row for each agent, target and operation; one for each whole target; one for the agent.
-- A time is null where no call carries it.
with kinds as (
    select *, coalesce(measured_ms + gap_ms, measured_ms, gap_ms) as tool_ms, is_failure_status(status) as is_failure
    from daily_summaries
)

select
    agent_id, target_system_id, operation,
    ['operation', 'target', null, 'agent'][grouping(target_system_id, operation) + 1] as level,
    sum(call_count)::bigint as call_count,
    sum(call_count * is_failure::integer)::bigint as failure_count,
    sum(call_count * is_completed_status(status)::integer)::bigint as completed_count,
    sum(call_count * (status = 'timeout')::integer)::bigint as timeout_count,
    sum(call_count * (status = 'partial')::integer)::bigint as partial_count,
    sum(call_count * (status = 'refused')::integer)::bigint as refused_count,
    sum(call_count * (status = 'interrupted')::integer)::bigint as interrupted_count,
    sum(anomaly_count)::bigint as anomaly_count,
    sum(piped_count * (status = 'success')::integer)::bigint as hidden_status_count,
    sum(measured_count)::bigint as measured_count,
    sum(gap_count)::bigint as gap_count,
    sum(gap_count * is_failure::integer)::bigint as failed_gap_count,
    sum(tool_ms) as tool_ms,
    sum(wall_ms) as wall_ms,
    sum(if(is_failure, tool_ms, null)) as failed_ms,
    sum(if(is_failure, wall_ms, null)) as failed_wall_ms,
    sum(human_ms) as human_ms,
    sum(if(time_class = 'question', human_ms, null)) as questions_ms,
    sum(if(time_class = 'refusal', human_ms, null)) as refusals_ms,
    sum(if(time_class in ('tool', 'unfinished'), human_ms, null)) as before_tools_ms,
    sum(probable_approval_ms) as probable_approval_ms,
    sum(delegated_ms) as delegated_ms,
    sum(tokens_used)::bigint as tokens_used,
    sum(attributed_tokens)::bigint as attributed_tokens,
    sum(if(is_failure, attributed_tokens, null))::bigint as wasted_tokens,
    sum(retry_count)::bigint as retry_count,
    sum(if(retry_count > 0, retry_ms, null)) as retry_ms,
    sum(if(status = 'success', retry_ms, null)) as success_retry_ms,
    sum(retried_count)::bigint as retried_count,
    sum(retried_ms) as retried_ms,
    sum(queue_wait_ms) as queue_wait_ms,
    sum(chain_queue_ms) as chain_queue_ms,
    min(first_call_ms) as first_call_ms,
    max(last_call_ms) as last_call_ms
from kinds
group by agent_id, rollup (target_system_id, operation)
