-- Grain: one row for each agent with a session's message that states its own input.
select distinct agent_id from daily_context where part is not null
