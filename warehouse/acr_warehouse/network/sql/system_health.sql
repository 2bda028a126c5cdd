-- Grain: one row for each target above the floor in the last 24 hours, worst first.
select
    target_system_id,
    count(*) as agent_count,
    count(median_ms) as timed_agent_count,
    sum(call_count) as interaction_count,
    sum(anomaly_count) as anomaly_count,
    case when count_if(completed_count > 0) >= $floor
        then round(sum(failure_count) / sum(completed_count), 6) end as failure_rate,
    case when failure_rate is not null
        then round(median(failure_count / nullif(completed_count, 0)), 6) end as typical_failure_rate,
    round(sum(anomaly_count) / sum(call_count), 6) as anomaly_rate,
    case when timed_agent_count >= $floor then round(median(median_ms), 3) end as median_duration_ms,
    case when timed_agent_count >= $floor then round(median(p95_ms), 3) end as p95_duration_ms,
    case when timed_agent_count >= $floor then round(median(p99_ms), 3) end as p99_duration_ms,
    max(last_call_ms) as last_call_ms
from agent_recent
where not regexp_matches(target_system_id, $catch_all_pattern)
group by target_system_id
having count(*) >= $floor
order by failure_rate desc nulls last, anomaly_rate desc, interaction_count desc, target_system_id
