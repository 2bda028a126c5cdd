"""Target: one target's durations, days, operations and failures."""

from acr_sdk.answers.calls import FailureKind, Step, Target, TargetDay
from acr_sdk.contracts.targets import system_type
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import Evidence, Lens, count, lacking, ms, no_calls
from acr_warehouse.lenses.query import local_midnights, with_filters
from acr_warehouse.lenses.shared.comparison import enrich_target
from acr_warehouse.lenses.shared.totals import Totals, day_figures
from acr_warehouse.storage.engine import Row

_TARGET = "target_system_id"


def assemble(evidence: Evidence) -> Target:
    totals, target = Totals(evidence), evidence.query.filters.get(_TARGET)
    is_called = target in totals.targets
    body: Target = {
        "state": "real",
        "target": target,
        "target_type": target and system_type(target),
        "summary": totals.sink(target) if target and is_called else None,
        "operations": totals.operation_sinks(target) if target else [],
        "distribution": _distribution(evidence.rows["target_distribution"]),
        "days": [_day(row) for row in evidence.rows["target_days"]],
        "failures": _failures(evidence.rows["failure_kinds"]),
    }
    return body if is_called else lacking(body, no_calls(evidence))


def _day(row: Row) -> TargetDay:
    return {
        **day_figures(row),
        "median_duration_ms": ms(row["median_duration_ms"]),
        "p95_duration_ms": ms(row["p95_duration_ms"]),
        "gap_median_ms": ms(row["gap_median_ms"]),
    }


def _distribution(rows: list[Row]) -> list[Step]:
    steps = {row["step"]: row for row in rows}
    return [
        {
            "from_ms": _start_of(step),
            "to_ms": _start_of(step + 1),
            "measured_count": steps.get(step, {}).get("measured_count", 0),
            "gap_count": steps.get(step, {}).get("gap_count", 0),
        }
        for step in range(min(steps, default=0), max(steps, default=-1) + 1)
    ]


def _start_of(step: int) -> int:
    decade, place = divmod(step - 1, 3)
    return int((1, 2, 5)[place] * 10**decade) if step else 0


def _failures(kinds: list[Row]) -> list[FailureKind]:
    names = ("operation", "status", "error_code")
    alike: dict[tuple[str | None, ...], list[Row]] = {}
    for row in kinds:
        alike.setdefault(tuple(row[name] for name in names), []).append(row)
    return [
        {
            "operation": rows[0]["operation"],
            "status": rows[0]["status"],
            "error_code": rows[0]["error_code"],
            "count": count(rows),
            "last_failed_at": iso(max(row["last_call_ms"] for row in rows)),
        }
        for _, rows in sorted(alike.items(), key=lambda item: (-count(item[1]), [v or "" for v in item[0]]))
    ]


LENS = Lens(
    name="target",
    description="One target: the spread of its durations, its days, its operations and its failures.",
    queries=("totals", "latency", "failure_kinds", "target_days", "target_distribution"),
    assemble=assemble,
    enrich=enrich_target,
    default_scope="week",
    limits={"operations": 50, "failures": 20},
    parameters={
        "target": "The target, such as mcp:github. Default: the most called.",
        "operation": "Only calls of this operation.",
    },
    prepare=lambda query: with_filters(query, "target", "operation"),
    focus=_TARGET,
    cuts=local_midnights,
    first_format_note="",
)
