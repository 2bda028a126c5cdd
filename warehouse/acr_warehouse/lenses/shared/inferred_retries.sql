-- Grain: one row for each agent, target and operation that was probably retried. It cost the failure's time.
select agent_id, target_system_id, operation, sum(retried_count)::bigint as retry_count, sum(retried_ms) as wasted_ms
from daily_summaries
where retried_count > 0
group by all
