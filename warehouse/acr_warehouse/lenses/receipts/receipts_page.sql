-- Grain: one row for each call on an agent's page, newest first.
with matches as (
    select agent_id, request_timestamp_ms, receipt_id
    from calls
    where (not $anomaly_only or anomaly_flagged)
        and (not $failed_only or is_failure_status(status))
        and (request_timestamp_ms < $before_ms or (request_timestamp_ms = $before_ms and receipt_id < $before_id))
),

-- Finding each page's oldest time first leaves only the page to sort.
pages as (
    select agent_id, count(*) as match_count, list_min(max(request_timestamp_ms, $page_size)) as oldest_ms
    from matches
    group by all
),

wanted as (
    select agent_id, request_timestamp_ms, receipt_id, match_count
    from matches
    join pages using (agent_id)
    where request_timestamp_ms >= oldest_ms
    qualify row_number() over (partition by agent_id order by request_timestamp_ms desc, receipt_id desc) <= $page_size
)

select
    agent_id, match_count, receipt_id, target_system_id, operation, category, status, error_code,
    request_timestamp_ms, response_timestamp_ms, received_at_ms, duration_ms, gap_ms, human_ms,
    anomaly_flagged, anomaly_category, composition_hash, session_id, subagent_id, host, project, label,
    source, is_piped, is_background, retry_count, queue_wait_ms, tokens_used, chain_id, chain_position
from calls
join wanted using (agent_id, request_timestamp_ms, receipt_id)
order by request_timestamp_ms desc, receipt_id desc
