-- One row for each agent, UTC day and kind of call: counts, sums and durations.
select
    $cell,
    category,
    target_system_id,
    operation,
    status,
    error_code,
    time_class,
    activity_class,
    target_type,
    interaction_purpose,
    count(*)::bigint as call_count, -- Calls.
    count_if(anomaly_flagged is true)::bigint as anomaly_count, -- Calls flagged as anomalous.
    count_if(is_piped is true)::bigint as piped_count, -- Shell calls whose exit status a filter hid.
    count(measured_ms)::bigint as measured_count, -- Calls with a measured duration.
    sum(measured_ms)::double as measured_ms, -- Sum of measured tool time.
    count(gap_ms)::bigint as gap_count, -- Calls timed only by the gap between two timestamps.
    sum(gap_ms)::double as gap_ms, -- Sum of tool time known only as an upper bound.
    sum(wall_ms)::double as wall_ms, -- Their share of the time in which tools ran.
    sum(human_ms)::double as human_ms, -- Their share of the time waiting on the user.
    sum(probable_approval_ms)::double as probable_approval_ms, -- The part of `human_ms` for which the host named no prompt.
    sum(overhead_ms)::double as overhead_ms, -- Their share of host overhead.
    sum(away_ms)::double as away_ms, -- What their waits lasted beyond 10 minutes.
    sum(delegated_ms)::double as delegated_ms, -- Sum of the time for which subagents ran.
    sum(tokens_used)::bigint as tokens_used, -- Sum of the tokens that calls reported.
    sum(coalesce(tokens_used, decision_tokens))::bigint as attributed_tokens, -- Sum of `tokens_used`, or else `decision_tokens`.
    sum(retry_count)::bigint as retry_count, -- Sum of reported retries.
    sum(retry_count * tool_ms)::double as retry_ms, -- Sum of reported retries, each costing its call's tool time.
    count(is_retried)::bigint as retried_count, -- Failures that were tried again within 30 s. Null on days archived by 0.1.0.
    sum(if(is_retried, wall_ms, null))::double as retried_ms, -- Those failures' part of `wall_ms`.
    sum(queue_wait_ms)::double as queue_wait_ms, -- Sum of reported queue wait.
    sum(if(chain_id is null, null, queue_wait_ms))::double as chain_queue_ms, -- The part of `queue_wait_ms` in chained calls.
    sum(if(is_approval(wait_kind, human_ms), (human_ms + away_ms) / wait_ms, null))::double as prompts, -- Approval prompts. Calls that one held up together count as one.
    sum(if(is_approval(wait_kind, human_ms), human_ms, null))::double as prompt_ms, -- Their part of `human_ms`.
    min(request_timestamp_ms)::bigint as first_call_ms, -- When the first call started.
    max(request_timestamp_ms)::bigint as last_call_ms, -- When the last call started.
    count_if(is_time_approximate is true)::bigint as approximate_count, -- Calls that bear only their session's time.
    count(session_id)::bigint as with_session_count, -- Calls that name a session.
    count(chain_id)::bigint as with_chain_count, -- Calls that name a chain.
    count(queue_wait_ms)::bigint as with_queue_wait_count, -- Calls that report a queue wait.
    count(retry_count)::bigint as with_retry_field_count, -- Calls that report their retries, even as none.
    count(nullif(retry_count, 0))::bigint as with_retries_count, -- Calls that report at least one retry.
    count(coalesce(tokens_used, decision_tokens))::bigint as with_tokens_count, -- Calls that carry tokens.
    count(coalesce(activity_class, interaction_purpose, target_type, workflow_role, workflow_phase, data_shape, criticality))::bigint as with_category_count, -- Calls with any of the caller's categories.
    durations(list(measured_ms) filter (measured_ms is not null))::double[] as measured_durations, -- Measured durations: exact up to 200, and within 1% beyond.
    durations(list(gap_ms) filter (gap_ms is not null))::double[] as gap_durations, -- Upper bounds, in the same way.
    durations(list(least(wait_ms, longest_wait_ms())) filter (is_approval(wait_kind, human_ms)))::double[] as prompt_durations, -- How long each call waited for its approval, in the same way.
from calls
group by all
