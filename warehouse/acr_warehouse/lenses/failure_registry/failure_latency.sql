-- Grain: one row for each agent and target with a failed call.
select agent_id, target_system_id, quantile_disc(measured_ms, 0.5) as median_ms, quantile_disc(gap_ms, 0.5) as gap_median_ms
from timings
where is_failure
group by all
