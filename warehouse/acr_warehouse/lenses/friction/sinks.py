"""Friction's lists: by target, operation, subagent type, error code and label."""

from typing import cast

from acr_sdk.answers.friction import Breakdown, Delegation, ErrorCode, Sink
from acr_sdk.contracts.vocabulary import DELEGATION_TARGET
from acr_warehouse.lenses.definition import count, grouped, ms, ranked, total
from acr_warehouse.lenses.shared.totals import Totals
from acr_warehouse.storage.engine import Row

_MOST_VALUES = 100


def top_targets(totals: Totals) -> list[Sink]:
    """Every target, biggest sink first."""
    sinks: list[Sink] = [
        {**totals.sink(name), "operations": totals.operation_sinks(name)} for name in totals.targets
    ]
    return ranked(sinks, by="wall_ms", name="target_system_id")


def delegation(totals: Totals) -> list[Delegation]:
    """Subagent runs by type. Their own calls are already among the sinks."""
    types: list[Delegation] = [
        {
            "subagent_type": row["operation"],
            "interaction_count": launched,
            "failure_count": row["failure_count"],
            "total_duration_ms": ms(row["delegated_ms"]),
        }
        for row in totals.by_target[DELEGATION_TARGET]
        if (launched := row["call_count"] - row["refused_count"])
    ]
    return ranked(types, by="total_duration_ms", name="subagent_type")


def by_error_code(failures: list[Row]) -> list[ErrorCode]:
    codes: list[ErrorCode] = []
    for code, rows in grouped(failures, "error_code").items():
        if code is not None:
            targets = {target: count(part) for target, part in grouped(rows, "target_system_id").items()}
            top = min(targets, key=lambda target: (-targets[target], target))
            codes.append(
                {
                    "error_code": code,
                    "count": count(rows),
                    "top_target": top,
                    "top_target_count": targets[top],
                }
            )
    return ranked(codes, by="count", name="error_code")


def breakdown(rows: list[Row], column: str, name: str = "") -> list[Breakdown]:
    """Calls without the label are left out."""
    items = [
        {
            name or column: value,
            "interaction_count": count(alike),
            "total_duration_ms": total(row["tool_ms"] for row in alike),
            "wall_ms": total(row["wall_ms"] for row in alike),
            **({"failure_count": count(alike, "failure_count")} if column in ("category", "source") else {}),
        }
        for value, alike in grouped(rows, column).items()
        if value is not None
    ]
    return cast(list[Breakdown], ranked(items, by="interaction_count", name=name or column)[:_MOST_VALUES])
