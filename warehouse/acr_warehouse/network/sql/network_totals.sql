-- Grain: one row for the last 24 hours, or none while the whole network is under the floor.
select
    count(distinct agent_id) as agent_count,
    sum(call_count) as interaction_count,
    round(sum(anomaly_count) / sum(call_count), 6) as anomaly_rate
from agent_recent
having agent_count >= $floor
