-- Grain: that of `daily_quarters`, but the time of day is not known.
select
    agent_id, day, host, project, label, source, call_count, gap_count, tool_ms, wall_ms,
    call_count * is_completed_status(status)::integer as completed_count,
    call_count * is_failure_status(status)::integer as failure_count
from first_format_summaries
