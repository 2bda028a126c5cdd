-- Grain: that of `old_summaries`, with the gaps that no call can have filled moved from the tool to a wait.
with limits as (
    select
        *,
        target_system_id = 'platform:bash' and is_instant_program(coalesce(operation, '')) as is_instant,
        case when is_instant then instant_limit_ms() when host is not null then longest_wait_ms() end as limit_ms,
        list_filter(gap_histogram, lambda b: status <> 'timeout' and bucket_ms(b.bucket) > limit_ms) as beyond,
        coalesce(list_sum([b.calls for b in beyond]), 0) as moved_count,
        list_filter(gap_histogram, lambda b: not list_contains(beyond, b)) as within,
        if(is_instant, moved_count, 0) as bounded_count
    from old_summaries
),

moved as (
    select
        * replace (
            gap_count - moved_count + bounded_count as gap_count,
            if(
                moved_count = 0,
                gap_ms,
                nullif(coalesce(list_sum([b.calls * bucket_ms(b.bucket) for b in within]), 0) + bounded_count * limit_ms, 0)
            ) as gap_ms,
            if(
                bounded_count = 0,
                within,
                list_append(within, {'bucket': duration_bucket(limit_ms), 'calls': bounded_count::bigint})
            ) as gap_histogram
        ),
        list_sum([b.calls * least(bucket_ms(b.bucket) - if(is_instant, limit_ms, 0), longest_wait_ms()) for b in beyond])
            as moved_ms
    from limits
)

select
    *,
    coalesce(measured_ms + gap_ms, measured_ms, gap_ms) as tool_ms,
    if(human_ms > call_count * longest_wait_ms(), call_count * longest_wait_ms(), human_ms) as kept_ms,
    coalesce(kept_ms + moved_ms, kept_ms, moved_ms) as wait_ms,
    time_class <> 'tool' or (coalesce(is_prompting_host(host), false)
        and (probable_approval_ms is not null or wait_ms > call_count * instant_limit_ms())) as is_on_you
from moved
