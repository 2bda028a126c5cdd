"""Trend: this period against the one before."""

from collections import defaultdict

from acr_sdk.answers.trouble import Compared, ComparedOperation, ComparedTarget, PeriodFigures, Trend
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import Evidence, Lens, insufficient, lacking, ms, no_calls, ratio
from acr_warehouse.lenses.query import compared_periods
from acr_warehouse.lenses.shared import changes
from acr_warehouse.lenses.shared.changes import Comparison, Key
from acr_warehouse.lenses.shared.totals import failure_rate
from acr_warehouse.lenses.trend import around
from acr_warehouse.storage.engine import Row

_LEAST_LISTED = 5
_WHOLE: Key = ("agent", None, None)


def assemble(evidence: Evidence) -> Trend:
    comparison, window = Comparison(evidence, "period"), evidence.window
    found = comparison.changes()
    verdicts = {
        (change["target"], change["operation"], change["metric"]): change["verdict"] for change in found
    }
    changed = {change["target"] for change in found}
    listed = [key for key, row in comparison.after.items() if row["call_count"] >= _LEAST_LISTED]
    listed.sort(key=lambda key: (-comparison.after[key]["call_count"], key[1] or "", key[2] or ""))
    operations: dict[str | None, list[ComparedOperation]] = defaultdict(list)
    for key in listed:
        _, target, operation = key
        if target and operation is not None:
            operations[target].append(
                {
                    "operation": operation,
                    **_both(comparison, key),
                    "latency_change": verdicts.get((target, operation, "latency")),
                    "failure_change": verdicts.get((target, operation, "failure_rate")),
                }
            )
    targets: list[ComparedTarget] = [
        {
            "target": key[1],
            **_both(comparison, key),
            "is_changed": key[1] in changed,
            "operations": operations[key[1]],
        }
        for key in listed
        if key[0] == "target" and key[1]
    ]
    previous_ms, current_ms = compared_periods(window)
    current, previous = comparison.after.get(_WHOLE), comparison.before.get(_WHOLE)
    body: Trend = {
        "state": "real",
        "current_period": {"start": iso(current_ms), "end": iso(window.end_ms or window.now_ms)},
        "comparison_period": {"start": iso(previous_ms), "end": iso(current_ms)},
        "inclusion_rules": {
            "target_included_if": f"at least {_LEAST_LISTED} calls in the current period",
            "previous_window": f"the equal span just before; null under {_LEAST_LISTED} calls",
            "requires_duration_ms": False,
        },
        "summary": {
            "current": _figures(current) if current else None,
            "previous": _figures(previous) if previous else None,
            "compared_count": comparison.compared_count,
            "changed_count": len(changed),
        },
        "changes": found,
        "per_target": sorted(targets, key=lambda target: not target["is_changed"]),
        "around": around.around(evidence) if "around" in evidence.query.extra else None,
    }
    if current and previous:
        return body
    if marked := body["around"]:
        side, way_on = (
            ("before", "Give an earlier `since`.") if current else ("since", "Come back after some.")
        )
        return lacking(
            body, insufficient(f"No sessions with calls {side} {marked['mark']['name']!r}. {way_on}")
        )
    if not current and (evidence.query.filters or window.session_id):
        return lacking(body, no_calls(evidence))
    empty = "last 7 days" if window.start_ms is None else "current period"
    empty = "period before this one" if current else empty
    action = f"No calls in the {empty}. Come back later, or choose a period with since and until."
    return lacking(body, insufficient(action))


def _both(comparison: Comparison, key: Key) -> Compared:
    current, before = _figures(comparison.after[key]), comparison.before.get(key)
    previous = _figures(before) if before and before["call_count"] >= _LEAST_LISTED else None
    old_ms, old_rate = (
        (previous["median_duration_ms"], previous["failure_rate"]) if previous else (None, None)
    )
    new_ms, new_rate = current["median_duration_ms"], current["failure_rate"]
    return {
        "current": current,
        "previous": previous,
        "latency_change_ratio": None if new_ms is None or old_ms is None else ratio(new_ms - old_ms, old_ms),
        "failure_rate_delta": None if new_rate is None or old_rate is None else round(new_rate - old_rate, 6),
    }


def _figures(row: Row) -> PeriodFigures:
    return {
        "receipt_count": row["call_count"],
        "measured_count": row["measured_count"],
        "median_duration_ms": ms(row["median_ms"]) if row["measured_count"] >= _LEAST_LISTED else None,
        "failure_count": row["failure_count"],
        "failure_rate": failure_rate(row),
    }


LENS = Lens(
    name="trend",
    description="This period against the one before: what got slower or faster, or fails more or less.",
    queries=(*changes.QUERIES, "trend_sessions"),
    assemble=assemble,
    default_scope="week",
    limits={"per_target": 20, "per_target.operations": 100, "changes": 100},
    parameters={
        "around": "A mark's name or id: compare 14 days before it with up to 14 after, or since and until."
    },
    window=around.window,
    values=changes.values,
    looks_back=True,
)
