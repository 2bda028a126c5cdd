"""Failure registry: what fails, how, and what it costs."""

from acr_sdk.answers.trouble import Failing, FailingOperation, FailingTarget, Failures
from acr_sdk.contracts.targets import system_type
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import (
    Evidence,
    Lens,
    count,
    grouped,
    lacking,
    ms,
    no_calls,
    ranked,
)
from acr_warehouse.lenses.shared.money import total_usd
from acr_warehouse.lenses.shared.totals import Totals, failure_rate
from acr_warehouse.storage.engine import Row

_MOST_KINDS = 100


def assemble(evidence: Evidence) -> Failures:
    totals = Totals(evidence)
    medians = {row["target_system_id"]: row for row in evidence.rows["failure_latency"]}
    all_costs = evidence.rows["failure_costs"]
    costs = grouped(all_costs, "target_system_id")
    failures: list[FailingTarget] = []
    for target, kinds in grouped(evidence.rows["failure_kinds"], "target_system_id").items():
        calls, median = totals.targets[target], medians.get(target, {})
        of_operation, cost_of = grouped(kinds, "operation"), grouped(costs[target], "operation")
        operations: list[FailingOperation] = [
            {"operation": row["operation"], **_counts(row, of_it, cost_of[row["operation"]])}
            for row in totals.by_target[target]
            if row["operation"] and (of_it := of_operation.get(row["operation"]))
        ]
        failures.append(
            {
                "target": target,
                "target_type": system_type(target),
                **_counts(calls, kinds, costs[target]),
                "statuses": _counted(kinds, "status"),
                "categories": _counted(kinds, "category"),
                "median_duration_when_failed_ms": ms(median.get("median_ms")),
                "gap_median_when_failed_ms": ms(median.get("gap_median_ms")),
                "operations": ranked(operations, by="total_count", name="operation"),
            }
        )
    body: Failures = {
        "state": "real",
        "total_interactions": totals.whole["call_count"],
        "total_failures": totals.whole["failure_count"],
        "failure_rate": failure_rate(totals.whole),
        "hidden_status_count": totals.whole["hidden_status_count"],
        "cost_usd": total_usd(all_costs, "cost_usd"),
        "distinct_failing_targets": len(failures),
        "failures": ranked(failures, by="total_count", name="target"),
    }
    return body if totals.targets else lacking(body, no_calls(evidence))


def _counts(calls: Row, kinds: list[Row], costs: list[Row]) -> Failing:
    return {
        "error_codes": _counted(kinds, "error_code"),
        "total_count": calls["failure_count"],
        "interaction_count": calls["call_count"],
        "failure_rate": failure_rate(calls),
        "total_duration_on_failures_ms": ms(calls["failed_ms"]),
        "wall_ms": ms(calls["failed_wall_ms"]),
        "is_upper_bound": calls["failed_gap_count"] > 0,
        "cost_usd": total_usd(costs, "cost_usd"),
        "last_failed_at": iso(max(row["last_call_ms"] for row in kinds)),
    }


def _counted(kinds: list[Row], column: str) -> dict[str, int]:
    counts = {value: count(rows) for value, rows in grouped(kinds, column).items() if value is not None}
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MOST_KINDS])


LENS = Lens(
    name="failure-registry",
    description="Visible failures by target and operation, with their codes and their cost.",
    queries=("totals", "failure_kinds", "failure_latency", "failure_costs"),
    assemble=assemble,
    limits={"failures": 50, "failures.operations": 100},
    first_format_note="",
)
