-- Grain: one row for each agent, host, project, kind of delay, operation and error code.
select
    agent_id, host, project, turn_kind, operation, error_code,
    sum(delay_count)::bigint as delay_count,
    sum(delay_ms) as delay_ms,
    flatten(list(delay_durations)) as durations
from daily_delays
group by all
