-- Grain: one row for each agent and day in the caller's zone. An archived day counts where its noon lies.
with steps as (select from_ms, local_day(from_ms, $zone)::varchar as day from (select distinct from_ms from daily_summaries)),

counts as (
    select
        agent_id, steps.day,
        sum(call_count)::bigint as call_count,
        sum(call_count * is_failure_status(status)::integer)::bigint as failure_count,
        sum(call_count * is_completed_status(status)::integer)::bigint as completed_count,
        sum(coalesce(measured_ms + gap_ms, measured_ms, gap_ms)) as tool_ms,
        sum(wall_ms) as wall_ms,
        sum(gap_count) > 0 as is_upper_bound
    from daily_summaries
    join steps using (from_ms)
    group by all
),

times as (
    select
        agent_id, day,
        quantile_disc(measured_ms, 0.5) as median_duration_ms,
        quantile_disc(measured_ms, 0.95) as p95_duration_ms,
        quantile_disc(gap_ms, 0.5) as gap_median_ms
    from timings
    join steps using (from_ms)
    group by all
)

select * from counts left join times using (agent_id, day) order by day
