-- One row for each agent, UTC day and chain that a caller declared, or sequence of calls after a failure.
select
    $cell,
    chain_id,
    recovery,
    count(*)::bigint as frequency, -- Calls of the declared chain, or failures that this sequence followed.
    count_if(is_recovered)::bigint as recovered_count, -- Sequences that ended with the failed operation working.
    sum(recovery_ms)::double as recovery_ms, -- Sum of the sequences' lengths.
    list_sort(list(printf('%013d%015d%s %s', coalesce(chain_position, 9999999999999), request_timestamp_ms, receipt_id[-4:], target_system_id)) filter (chain_id is not null))::varchar[] as steps, -- A declared chain's calls: what orders them, a space, and the target.
    sum(if(chain_id is null, null, queue_wait_ms))::double as queue_ms, -- Sum of their reported queue wait.
    min(if(chain_id is null, null, request_timestamp_ms))::bigint as first_ms, -- When the first of them started.
    max(if(chain_id is null, null, request_timestamp_ms + span_ms))::double as ended_ms, -- When the last of them ended.
from calls
where chain_id is not null or recovery is not null
group by all
