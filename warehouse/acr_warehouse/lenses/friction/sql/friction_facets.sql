-- Grain: one row for each agent and combination of the labels that only single receipts keep.
select
    agent_id, transport_type, activity_class, target_type, interaction_purpose,
    count(*) as call_count,
    sum(tool_ms) as tool_ms,
    sum(wall_ms) as wall_ms
from calls
group by all
