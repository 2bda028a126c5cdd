-- Grain: one row for each agent and target that it called on any day that was read.
select distinct agent_id, target_system_id from all_daily_summaries
