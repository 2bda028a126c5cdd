-- Grain: one row for each agent, comparison, side of its cut, target and operation with enough calls.
-- Calls of one session resemble each other, so the spread is taken between blocks as well as between
-- calls. A block is one UTC day of a session, or one hour of calls that have none.
with blocks as (
    select
        agent_id, comparison, from_ms >= cut_ms as is_after, target_system_id, operation,
        session_id, day, sessionless_hour,
        sum(completed_count)::double as completed,
        sum(failure_count)::double as failed,
        sum(log_mean * timed_count) / sum(timed_count) / 10000 as mean
    from all_daily_operations
    join cuts using (agent_id)
    where from_ms >= since_ms and completed_count > 0 and operation is distinct from 'other'
    group by all
)

select
    agent_id, comparison, is_after, target_system_id, operation,
    count(*) as block_count,
    sum(completed * completed) as completed_squares,
    sum(completed * failed) as completed_by_failed,
    sum(failed * failed) as failed_squares,
    count(mean) as measured_block_count,
    avg(mean) as block_log_mean,
    var_samp(mean) as block_log_variance
from blocks
group by all
having sum(completed) >= $least_compared
