-- Grain: one row for each timed and completed call of an archived day, which has the middle of its histogram bucket.
with buckets as (
    select *, true as is_measured, unnest(measured_histogram) as b from archived_summaries
    union all
    select *, false as is_measured, unnest(gap_histogram) as b from archived_summaries
)

select
    agent_id, target_system_id, operation, day,
    is_failure_status(status) as is_failure,
    case when is_measured then bucket_ms(b.bucket) end as measured_ms,
    case when not is_measured then bucket_ms(b.bucket) end as gap_ms
from (select *, unnest(range(struct_extract(b, 'calls'))) as nth from buckets where time_class = 'tool')
