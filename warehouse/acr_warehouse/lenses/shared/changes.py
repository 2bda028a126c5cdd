"""Decides what changed between two periods. Only measured durations take part, never gaps.

Each operation is compared with itself, so a shift in what the agent does is not taken for a slowdown.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import exp, log
from typing import Any

from acr_sdk.answers.trouble import Change
from acr_warehouse.lenses.definition import Evidence, ms
from acr_warehouse.lenses.query import LensQuery, Window
from acr_warehouse.lenses.shared.intervals import (
    Mean,
    Rate,
    difference_of_means,
    difference_of_rates,
    t_quantile,
)
from acr_warehouse.lenses.shared.totals import failure_rate
from acr_warehouse.storage.engine import Row

QUERIES = ("comparisons", "comparison_spreads")
WORSE = ("slower", "more_failures")
# On each side.
LEAST_CALLS, _LEAST_BLOCKS = 10, 4
_MEASURED_PER_GAP = 9
# The chance of any false claim about one target, shared among its tests.
_ALPHA = 0.02
# Smaller changes are not worth a claim, however sure.
_LEAST_RATIO, _LEAST_MS, _LEAST_RATE_DELTA = 1.2, 5, 0.05
# With too few blocks to see how sessions differ, the whole interval must lie beyond these.
_FEW_BLOCKS_RATIO, _FEW_BLOCKS_RATE_DELTA = 2, 0.2

# Level, target and operation.
Key = tuple[str, str | None, str | None]


def values(query: LensQuery, window: Window) -> dict[str, Any]:
    return {"least_compared": LEAST_CALLS}


class Comparison:
    """The two sides of one of the cuts: `period` or `composition`."""

    def __init__(self, evidence: Evidence, name: str) -> None:
        self.before: dict[Key, Row] = {}
        self.after: dict[Key, Row] = {}
        for row in evidence.rows["comparisons"]:
            if row["comparison"] == name:
                side = self.after if row["is_after"] else self.before
                side[row["level"], row["target_system_id"], row["operation"]] = row
        sides: dict[Key, dict[bool, Row]] = defaultdict(dict)
        for row in evidence.rows["comparison_spreads"]:
            if row["comparison"] == name:
                sides["operation", row["target_system_id"], row["operation"]][row["is_after"]] = row
        self._pairs = [
            ({**self.before[key], **both[False]}, {**self.after[key], **both[True]})
            for key, both in sides.items()
            if len(both) == 2
        ]

    @property
    def compared_count(self) -> int:
        return len(self._pairs)

    @property
    def measured_count(self) -> int:
        """The operations whose durations could be compared."""
        return sum(_is_measured(*pair) for pair in self._pairs)

    def changes(self, *, as_one_claim: bool = False) -> list[Change]:
        """`as_one_claim` bounds the chance of a false claim over all targets, not for each."""
        found = sorted(
            self._changes(as_one_claim), key=lambda c: (c["target"], c["operation"] or "", c["metric"])
        )
        return sorted(found, key=lambda change: change["verdict"] not in WORSE)

    def _changes(self, as_one_claim: bool) -> Iterator[Change]:
        pairs_of = Counter(after["target_system_id"] for _, after in self._pairs)
        for before, after in self._pairs:
            target = after["target_system_id"]
            alpha = _ALPHA / 2 / (len(self._pairs) if as_one_claim else pairs_of[target])
            yield from filter(None, (_latency(before, after, alpha), _failures(before, after, alpha)))


def _is_measured(before: Row, after: Row) -> bool:
    """A transcript times only the slow calls, so a side with many gaps is not a fair sample."""
    return all(
        side["measured_count"] >= max(LEAST_CALLS, _MEASURED_PER_GAP * side["gap_count"])
        for side in (before, after)
    )


def _latency(before: Row, after: Row, alpha: float) -> Change | None:
    """The ratio of geometric means, which a heavy tail cannot drag. The medians must agree with it."""
    if not _is_measured(before, after):
        return None
    old, new = before["median_ms"], after["median_ms"]
    if max(old, new) < max(min(old, new) * _LEAST_RATIO, min(old, new) + _LEAST_MS):
        return None
    by_blocks = min(before["measured_block_count"], after["measured_block_count"]) >= _LEAST_BLOCKS
    logs = difference_of_means(_logs(before, by_blocks), _logs(after, by_blocks), alpha)
    margin = 0 if by_blocks else log(_FEW_BLOCKS_RATIO)
    if (logs.low <= margin) if new > old else (logs.high >= -margin):
        return None
    estimate, low, high = (round(exp(min(value, 50)), 3) for value in logs)
    return {
        "target": after["target_system_id"],
        "operation": after["operation"],
        "metric": "latency",
        "verdict": "slower" if new > old else "faster",
        "before": ms(old) or 0,
        "after": ms(new) or 0,
        "estimate": estimate,
        "low": low,
        "high": high,
        "basis": "sessions" if by_blocks else "calls",
        "before_count": before["measured_count"],
        "after_count": after["measured_count"],
    }


def _logs(side: Row, by_blocks: bool) -> Mean:
    if by_blocks:
        return Mean(side["measured_block_count"], side["block_log_mean"], side["block_log_variance"])
    return Mean(side["measured_count"], side["log_mean"], side["log_variance"])


def _failures(before: Row, after: Row, alpha: float) -> Change | None:
    old, new = failure_rate(before) or 0, failure_rate(after) or 0
    if abs(new - old) < _LEAST_RATE_DELTA:
        return None
    sizes = before["completed_count"], after["completed_count"]
    blocks = min(before["block_count"], after["block_count"])
    by_blocks = blocks >= _LEAST_BLOCKS
    # A side without failures shows no bunching, so the larger of the two holds for both.
    bunching = max(_bunching(before), _bunching(after)) if by_blocks else 1
    critical = t_quantile(alpha, (blocks if by_blocks else min(sizes)) - 1)
    rates = difference_of_rates(Rate(sizes[0] / bunching, old), Rate(sizes[1] / bunching, new), critical)
    margin = 0 if by_blocks else _FEW_BLOCKS_RATE_DELTA
    if rates.low <= margin and rates.high >= -margin:
        return None
    return {
        "target": after["target_system_id"],
        "operation": after["operation"],
        "metric": "failure_rate",
        "verdict": "more_failures" if new > old else "fewer_failures",
        "before": old,
        "after": new,
        "estimate": round(rates.estimate, 3),
        "low": round(rates.low, 3),
        "high": round(rates.high, 3),
        "basis": "sessions" if by_blocks else "calls",
        "before_count": sizes[0],
        "after_count": sizes[1],
    }


def _bunching(side: Row) -> float:
    """The design effect: how many calls count as one, because failures bunch within blocks."""
    size, blocks = side["completed_count"], side["block_count"]
    share = side["failure_count"] / size
    if share in (0, 1):
        return 1
    scatter = side["failed_squares"] - 2 * share * side["completed_by_failed"]
    scatter += share**2 * side["completed_squares"]
    return float(max(1, blocks / (blocks - 1) * scatter / (size * share * (1 - share))))
