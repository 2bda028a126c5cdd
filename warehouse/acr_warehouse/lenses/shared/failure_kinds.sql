-- Grain: one row for each agent, target, operation, status, error code and category of failed call.
select
    agent_id, target_system_id, operation, status, error_code, category,
    sum(call_count)::bigint as call_count,
    max(last_call_ms) as last_call_ms
from daily_summaries
where is_failure_status(status)
group by all
