"""Whether a change helped: five figures for each 100 calls, before a mark and after it.

Calls of one session resemble each other, so the unit is the session, and the intervals come from leaving
each one out in turn.
"""

from collections.abc import Sequence
from math import exp, inf, sqrt
from typing import NamedTuple

from acr_sdk.answers.marks import Around, Mark, Measure
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.change_marks import find_mark, list_marks
from acr_warehouse.clock import DAY_MS, iso
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.lenses.definition import Evidence
from acr_warehouse.lenses.query import LensQuery, Window, calendar_window, compared_periods
from acr_warehouse.lenses.shared.intervals import t_quantile
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

# Each is a column of `trend_sessions.sql`, null where a session does not show it.
MEASURES = ("approval_ms", "tools_ms", "model_ms", "failure_count", "cost_usd")
LEAST_SESSIONS = 5
# The chance of any false claim, shared among the measures.
_ALPHA = 0.05 / len(MEASURES)
# Smaller changes are not worth a claim, however sure.
_LEAST_CHANGE = 0.1
_MOST_LOG = 20
_PER_CALLS, _REACH_MS = 100, 14 * DAY_MS


class _Side(NamedTuple):
    sessions: int
    rate: float
    variance: float
    # How many sessions of one size would tell as much.
    weight: float


def window(warehouse: Warehouse, agent: Agent, query: LensQuery, now_ms: int) -> Window | None:
    """What follows the mark. The period before it is the one that `since` begins."""
    if "around" not in query.extra:
        return None
    if query.scope or query.session:
        raise InvalidQueryError("around chooses the window. Only since and until can go with it.")
    at_ms = find_mark(_marks(warehouse, agent), query.extra["around"])["at_ms"]
    asked = calendar_window(query, "all", now_ms)
    start_ms, end_ms = asked.start_ms or at_ms - _REACH_MS, asked.end_ms or at_ms + _REACH_MS
    if not start_ms < at_ms < end_ms:
        raise InvalidQueryError(f"The mark, of {iso(at_ms)}, must lie between since and until.")
    return Window("custom", now_ms, query.zone, at_ms, end_ms if end_ms < now_ms else None, None, start_ms)


def around(evidence: Evidence) -> Around:
    marks, (start_ms, _) = _marks(evidence.warehouse, evidence.agent), compared_periods(evidence.window)
    mark, end_ms = find_mark(marks, evidence.query.extra["around"]), evidence.window.end_ms or inf
    return {
        "mark": mark,
        "measures": measures(evidence.rows["trend_sessions"]),
        "other_marks": [one for one in marks if one != mark and start_ms < one["at_ms"] < end_ms],
    }


def _marks(warehouse: Warehouse, agent: Agent) -> list[Mark]:
    with warehouse.catalog.read() as connection:
        return list_marks(connection, agent.agent_id)


def measures(sessions: Sequence[Row]) -> list[Measure]:
    return [_measure(name, sessions) for name in MEASURES]


def _measure(name: str, sessions: Sequence[Row]) -> Measure:
    before, after = (
        _side(
            [
                (row[name], row["call_count"])
                for row in sessions
                if row["is_after"] == side and row[name] is not None
            ]
        )
        for side in (False, True)
    )
    measure: Measure = {
        "name": name,
        "before": before and round(before.rate, 6),
        "after": after and round(after.rate, 6),
        "before_sessions": before.sessions if before else 0,
        "after_sessions": after.sessions if after else 0,
        "low": None,
        "high": None,
        "verdict": "too_few",
    }
    if not (before and after) or min(before.sessions, after.sessions) < LEAST_SESSIONS:
        return measure
    if before.rate and after.rate:
        # Amounts scatter in proportion to their size, so a ratio is told better than a difference.
        margin = min(
            _MOST_LOG, _margin([s._replace(variance=s.variance / s.rate**2) for s in (before, after)])
        )
        low, high = (after.rate * exp(end) - before.rate for end in (-margin, margin))
    else:
        margin = _margin([before, after])
        low, high = max(0, after.rate - margin) - before.rate, after.rate + margin - before.rate
    is_clear = (low > 0 or high < 0) and abs(after.rate - before.rate) > _LEAST_CHANGE * before.rate
    return measure | {
        "low": round(low, 6),
        "high": round(high, 6),
        "verdict": ("lower" if high < 0 else "higher") if is_clear else "unclear",
    }


def _margin(sides: list[_Side]) -> float:
    """Welch's. A few sessions often miss the rare long ones, and then look both low and steady, so neither
    side is taken to scatter less than the two together do.
    """
    freedoms = [max(1, side.weight - 1) for side in sides]
    pooled = sum(s.variance * s.weight * n for s, n in zip(sides, freedoms, strict=True)) / sum(freedoms)
    errors = [max(side.variance, pooled / side.weight, 1e-18) for side in sides]
    freedom = sum(errors) ** 2 / sum(error**2 / n for error, n in zip(errors, freedoms, strict=True))
    return t_quantile(_ALPHA, max(2, freedom)) * sqrt(sum(errors))


def _side(sessions: list[tuple[float, int]]) -> _Side | None:
    """From each session's amount and calls. One without a call only adds to the amount."""
    amount, calls = (sum(column) for column in zip((0, 0), *sessions, strict=True))
    if not calls:
        return None
    without = [_PER_CALLS * (amount - own) / (calls - made) for own, made in sessions if made < calls]
    mean = sum(without) / max(1, len(without))
    variance = sum((rate - mean) ** 2 for rate in without) * (1 - 1 / len(sessions))
    weight = calls**2 / sum(made**2 for _, made in sessions)
    return _Side(sum(made > 0 for _, made in sessions), _PER_CALLS * amount / calls, variance, weight)
