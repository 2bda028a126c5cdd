"""Friction's lists: by target, operation, subagent type, error code and label."""

from acr_sdk.vocabulary import DELEGATION_TARGET
from acr_warehouse.lenses.definition import Body, count, grouped, ms, ranked, total
from acr_warehouse.lenses.totals import Totals
from acr_warehouse.storage.engine import Row

_MOST_VALUES = 100
_FACETS = {
    "transport_type": "transport",
    "activity_class": "activity_class",
    "target_type": "target_type",
    "interaction_purpose": "interaction_purpose",
}


def top_targets(totals: Totals) -> list[Body]:
    """Every target, biggest sink first."""
    sinks = ({**totals.sink(name), "operations": totals.operation_sinks(name)} for name in totals.targets)
    return ranked(sinks, by="wall_ms", name="target_system_id")


def delegation(totals: Totals) -> list[Body]:
    """Subagent runs by type. Their own calls are already among the sinks."""
    types = [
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


def by_error_code(failures: list[Row]) -> list[Body]:
    codes = []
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


def breakdowns(origins: list[Row], facets: list[Row]) -> Body:
    lists: dict[str, list[Body]] = {}
    for column in ("category", "source"):
        lists[column] = [
            {
                column: value,
                "interaction_count": count(rows),
                **_times(rows),
                "failure_count": count(rows, "failure_count"),
            }
            for value, rows in grouped(origins, column).items()
        ]
    for column, name in _FACETS.items():
        lists[name] = [
            {name: value, "interaction_count": count(rows), **_times(rows)}
            for value, rows in grouped(facets, column).items()
            if value is not None
        ]
    return {
        f"by_{name}": ranked(items, by="interaction_count", name=name)[:_MOST_VALUES]
        for name, items in lists.items()
    }


def _times(rows: list[Row]) -> Body:
    return {
        "total_duration_ms": total(row["tool_ms"] for row in rows),
        "wall_ms": total(row["wall_ms"] for row in rows),
    }
