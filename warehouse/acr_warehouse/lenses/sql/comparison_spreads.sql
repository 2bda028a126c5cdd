-- Grain: one row for each agent, comparison, side of its cut, target and operation with enough calls.
-- Calls of one session resemble each other, so the spread is taken between blocks as well as between
-- calls. A block is one UTC day of a session, or one hour of calls that have none.
with blocks as (
    select
        agent_id, comparison, request_timestamp_ms >= cut_ms as is_after, target_system_id, operation,
        session_id, request_timestamp_ms // if(session_id is null, 3600000, 86400000) as stretch,
        count(*)::double as completed,
        count_if(is_failure)::double as failed,
        count(log_ms) as measured,
        sum(log_ms) as log_sum,
        sum(log_ms * log_ms) as log_squares
    from (select *, case when time_class = 'tool' then if(measured_ms < 1, 0, ln(measured_ms)) end as log_ms from all_calls)
    join cuts using (agent_id)
    where request_timestamp_ms >= from_ms and is_completed and operation is distinct from 'other'
    group by all
)

select
    agent_id, comparison, is_after, target_system_id, operation,
    count(*) as block_count,
    sum(completed * completed) as completed_squares,
    sum(completed * failed) as completed_by_failed,
    sum(failed * failed) as failed_squares,
    count(log_sum) as measured_block_count,
    avg(log_sum / measured) as block_log_mean,
    var_samp(log_sum / measured) as block_log_variance,
    sum(log_sum) as log_sum,
    sum(log_squares) as log_squares
from blocks
group by all
having sum(completed) >= $least_compared
