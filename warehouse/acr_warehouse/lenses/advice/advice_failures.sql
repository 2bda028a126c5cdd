-- Grain: one row for each agent, target, operation and code of calls that failed, or that reported a retry.
select
    agent_id, target_system_id, operation,
    if(status = 'timeout', 'timeout', error_code) as code,
    sum(if(is_failure_status(status), call_count, 0))::bigint as failure_count,
    sum(if(is_failure_status(status), call_count, with_retries_count))::bigint as call_count,
    coalesce(sum(retry_count), 0)::bigint as reported_count,
    coalesce(sum(retried_count), 0)::bigint as inferred_count,
    coalesce(sum(if(is_failure_status(status), wall_ms, null)), 0) + coalesce(sum(retry_ms), 0) as lost_ms,
    sum(gap_count) > 0 as is_upper_bound,
    flatten(list(list_concat(measured_durations, gap_durations))) as durations
from daily_summaries
where is_failure_status(status) or retry_count > 0
group by all
order by call_count desc, code
