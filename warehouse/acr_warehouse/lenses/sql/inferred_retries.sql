-- Grain: one row for each agent, target and operation that was probably retried.
-- A retry is inferred when the next call of the same operation, in the same session and subagent,
-- starts within 30 s after a failure has ended and reports no retries itself. It cost the failure's time.
-- `other` stands for many programs, so it is never the same operation.
select agent_id, target_system_id, operation, count(*) as retry_count, sum(wall_ms) as wasted_ms
from repeated_failures
where next_request_timestamp_ms - request_timestamp_ms - coalesce(span_ms, 0) between 0 and 30000
    and coalesce(next_retry_count, 0) = 0
    and operation is distinct from 'other'
group by all
