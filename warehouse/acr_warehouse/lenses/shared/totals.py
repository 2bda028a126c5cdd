"""Reads the rows of `totals.sql` and `latency.sql`, which most lenses share."""

from acr_sdk.answers.calls import Day
from acr_sdk.answers.friction import OperationSink, TargetTimings, Timings
from acr_sdk.contracts.targets import system_type
from acr_warehouse.lenses.definition import Evidence, grouped, ms, ranked, ratio, total
from acr_warehouse.storage.engine import Row

_UNTIMED = (None, None)


class Totals:
    def __init__(self, evidence: Evidence) -> None:
        levels = grouped(evidence.rows["totals"], "level")
        self.targets: dict[str, Row] = {row["target_system_id"]: row for row in levels["target"]}
        # A target's calls that name no operation are a row here too.
        self.operations = levels["operation"]
        self.by_target = grouped(self.operations, "target_system_id")
        self.whole: Row = levels["agent"][0] if self.targets else _NoCalls()
        self._latency = {_key(row): row for row in evidence.rows.get("latency", ())}

    def sink(self, target: str) -> TargetTimings:
        """A target's figures. Time on the user or in a subagent is not the target's."""
        row = self.targets[target]
        return {
            "target_system_id": target,
            "target_system_type": system_type(target),
            **self._figures(row),  # type: ignore[typeddict-item]  # The network adds its keys later.
            "status_breakdown": {status: n for status, n in sorted(outcomes(row).items()) if n},
            "operation_count": sum(row["operation"] is not None for row in self.by_target[target]),
            "anomaly_count": row["anomaly_count"],
            "wasted_tokens": row["wasted_tokens"],
        }

    def operation_sinks(self, target: str) -> list[OperationSink]:
        named = (row for row in self.by_target[target] if row["operation"] is not None)
        sinks: list[OperationSink] = [{"operation": row["operation"], **self._figures(row)} for row in named]
        return ranked(sinks, by="wall_ms", name="operation")

    def at_most_its_time(self, target: str, operation: str | None, saving_ms: float | None) -> float | None:
        """No change to an operation can save more than the time that it owns."""
        owned = total(row["wall_ms"] for row in self.by_target[target] if row["operation"] == operation)
        return None if saving_ms is None else min(saving_ms, owned or 0)

    def _figures(self, row: Row) -> Timings:
        latency = self._latency.get(_key(row), {})
        median, p95 = latency.get("measured") or _UNTIMED
        gap_median, gap_p95 = latency.get("gaps") or _UNTIMED
        return {
            "interaction_count": row["call_count"],
            "failure_count": row["failure_count"],
            "failure_rate": failure_rate(row),
            "total_duration_ms": ms(row["tool_ms"]),
            "wall_ms": ms(row["wall_ms"]),
            "is_upper_bound": row["gap_count"] > 0,
            "proportion_of_total": ratio(row["wall_ms"], self.whole["wall_ms"]),
            "measured_count": row["measured_count"],
            "median_duration_ms": ms(median),
            "p95_duration_ms": ms(p95),
            "gap_count": row["gap_count"],
            "gap_median_ms": ms(gap_median),
            "gap_p95_ms": ms(gap_p95),
            "waiting_on_you_ms": ms(row["human_ms"]),
        }


class _NoCalls(dict[str, int | None]):
    """The totals of no calls: nothing was counted, and nothing was measured."""

    def __missing__(self, column: str) -> int | None:
        return 0 if column.endswith("_count") and column not in ("retry_count", "retried_count") else None


def failure_rate(row: Row) -> float | None:
    """The failures' share of the calls that ran to an end."""
    return ratio(row["failure_count"], row["completed_count"])


def waiting_percentage(tools_ms: float | None, active_ms: float | None) -> float | None:
    share = ratio(tools_ms, active_ms)
    return None if share is None else round(100 * share, 4)


def day_figures(row: Row) -> Day:
    """Of a row of `activity_days.sql`."""
    return {
        "day": row["day"],
        "interaction_count": row["call_count"],
        "failure_count": row["failure_count"],
        "failure_rate": ratio(row["failure_count"], row["completed_count"]),
        "total_duration_ms": ms(row["tool_ms"]),
        "wall_ms": ms(row["wall_ms"]),
        "is_upper_bound": row["is_upper_bound"],
    }


def outcomes(row: Row) -> dict[str, int]:
    return {
        "success": row["completed_count"] - row["failure_count"],
        "failure": row["failure_count"] - row["timeout_count"] - row["partial_count"],
        "timeout": row["timeout_count"],
        "partial": row["partial_count"],
        "refused": row["refused_count"],
        "interrupted": row["interrupted_count"],
        "unknown": row["call_count"]
        - row["completed_count"]
        - row["refused_count"]
        - row["interrupted_count"],
    }


def _key(row: Row) -> tuple[str, str, str | None]:
    return row["level"], row["target_system_id"], row["operation"]
