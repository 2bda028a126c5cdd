-- Grain: one row for each agent and step of duration that has a call.
-- Step 0 is under 1 ms; the next start at 1, 2, 5, 10, 20, 50 ms and so on.
with timed as (
    select agent_id, kind, ms, floor(log10(greatest(ms, 1)))::integer as decade
    from (select agent_id, measured_ms, gap_ms from timings)
    unpivot (ms for kind in (measured_ms, gap_ms))
)

select
    agent_id,
    3 * decade + (ms >= 1)::integer + (ms >= 2 * pow(10, decade))::integer + (ms >= 5 * pow(10, decade))::integer as step,
    count(*) filter (kind = 'measured_ms') as measured_count,
    count(*) filter (kind = 'gap_ms') as gap_count
from timed
group by all
