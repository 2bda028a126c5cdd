-- One row for each agent, UTC day, session and kind of turn that held it up: failed requests, compactions, hooks.
select
    $cell,
    session_id,
    turn_kind,
    operation,
    error_code,
    count(*)::bigint as delay_count, -- Turns of this kind.
    coalesce(sum(coalesce(model_ms, hook_ms)), 0)::double as delay_ms, -- Their share of the session's time.
    durations(list(span_ms) filter (span_ms is not null))::double[] as delay_durations, -- How long each took: exact up to 200, and within 1% beyond.
from turns
where turn_kind <> 'totals'
group by all
