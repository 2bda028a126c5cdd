-- Grain: that of `call_tallies`, to which it adds duration histograms that can be merged.
-- Counting buckets under one hash of the grouping columns costs a third of DuckDB's own `histogram`.
with buckets as (
    select
        hash(
            agent_id, day, host, project, label, source, category,
            target_system_id, operation, status, error_code, time_class
        ) as kind,
        measured_ms is not null as is_measured,
        duration_bucket(tool_ms) as bucket,
        count(*) as calls
    from calls
    where tool_ms is not null
    group by all
),

histograms as (
    select
        kind,
        list({'bucket': bucket, 'calls': calls}) filter (is_measured) as measured,
        list({'bucket': bucket, 'calls': calls}) filter (not is_measured) as gaps
    from buckets
    group by kind
)

select t.*, list_sort(measured) as measured_histogram, list_sort(gaps) as gap_histogram
from call_tallies as t
left join histograms
    on kind = hash(
        agent_id, day, host, project, label, source, category,
        target_system_id, operation, status, error_code, time_class
    )
order by agent_id, day, target_system_id, operation, status
