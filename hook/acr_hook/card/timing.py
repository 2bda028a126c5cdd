"""Where one session's time went, for the card: `acr_sdk.contracts.timing` applied without the warehouse."""

import sqlite3
from contextlib import closing
from operator import attrgetter
from typing import Any, NamedTuple

from acr_hook.hosts.records import Call, Turn
from acr_hook.percall.shell import OTHER
from acr_sdk.contracts import timing
from acr_sdk.contracts.formatting import duration
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS, LONGEST_WAIT_MS

_TOOL = "tool"
_READ = (
    "request_timestamp_ms, tool_start_ms, tool_ms, wait_start_ms, wait_ms, wait_kind,"
    " gap_ms, target_system_id, operation"
)
# Each of `timing.FACTS` that a call has, and where.
_CALL_FACTS = {
    "host": "origin.host",
    "target_system_id": "tool.target",
    "operation": "tool.operation",
    "status": "status",
    "duration_ms": "duration",
    "request_timestamp_ms": "start",
    "response_timestamp_ms": "end",
    "ready_timestamp_ms": "ready",
    "timeout_ms": "timeout",
    "can_prompt": "can_prompt",
    "is_prompted": "is_prompted",
    "is_background": "is_background",
}


class Sink:
    """The share of tool time that a target owns, and that of each of its operations."""

    def __init__(self) -> None:
        self.wall_ms = 0.0
        self.is_bound = False
        self.operation_ms: dict[str, float] = {}
        self.bound_operations: set[str] = set()


class SessionTime(NamedTuple):
    # None if the host timed no call.
    tools_ms: float | None
    waiting_on_you_ms: float
    active_ms: float
    sinks: dict[str, Sink]
    away_ms: float = 0
    # Each of `timing.DELAYS` that took any time, with that time.
    delays: tuple[tuple[str, float], ...] = ()


# Its start, its end and its kind, and the row of `_READ` that makes it.
_Claim = tuple[float, float, str, tuple[Any, ...]]


def session_time(calls: list[Call], turns: list[Turn]) -> SessionTime:
    rows = _timed(calls, turns)
    claims = [
        (at := row[0] + offset, at + length, kind, row)
        for row in rows
        for offset, length, kind in ((row[1], row[2], _TOOL), row[3:6])
        if length is not None
    ]
    shares, idle_ms, away_ms = _share_out(claims, [row[0] for row in rows])
    sinks: dict[str, Sink] = {}
    waiting_ms, delays = 0.0, dict[str, float]()
    for (_, _, kind, row), share in zip(claims, shares, strict=True):
        if kind == _TOOL:
            gap_ms, target, operation = row[6:]
            sink = sinks.get(target) or sinks.setdefault(target, Sink())
            sink.wall_ms += share
            sink.is_bound |= gap_ms is not None
            if operation:
                sink.operation_ms[operation] = sink.operation_ms.get(operation, 0) + share
                if gap_ms is not None:
                    sink.bound_operations.add(operation)
        elif kind in timing.ON_YOU:
            waiting_ms += share
        elif kind in timing.DELAYS and share:
            delays[kind] = delays.get(kind, 0) + share
    tools_ms = sum(sink.wall_ms for sink in sinks.values()) if sinks else None
    active_ms = sum(shares) + idle_ms - waiting_ms
    return SessionTime(tools_ms, waiting_ms, active_ms, sinks, away_ms, tuple(delays.items()))


def top_sinks(spent: SessionTime) -> list[str]:
    """In words, largest first."""
    shown = []
    for target, sink in sorted(spent.sinks.items(), key=lambda item: (-item[1].wall_ms, item[0])):
        if not sink.wall_ms:
            break
        part = f"{target} {duration(sink.wall_ms, sink.is_bound)}"
        operation, spent_ms = min(sink.operation_ms.items(), key=most_first, default=(OTHER, 0))
        if operation != OTHER:
            part += f" ({operation} {duration(spent_ms, operation in sink.bound_operations)})"
        shown.append(part)
    return shown


def most_first(item: tuple[str, float]) -> tuple[float, str]:
    return -item[1], item[0]


def _timed(calls: list[Call], turns: list[Turn]) -> list[tuple[Any, ...]]:
    with closing(sqlite3.connect(":memory:")) as db:
        # Unlike SQLite's own min and max, these pass over nulls.
        db.create_function("least", 2, lambda a, b: b if a is None else a if b is None else min(a, b))
        db.create_function("greatest", 2, lambda a, b: b if a is None else a if b is None else max(a, b))
        db.execute(f"create table stored_rows ({', '.join(timing.FACTS)})")
        names, places = ", ".join(_CALL_FACTS), ", ".join("?" * len(_CALL_FACTS))
        db.executemany(
            f"insert into stored_rows (is_turn, {names}) values (0, {places})",
            map(attrgetter(*_CALL_FACTS.values()), calls),
        )
        db.executemany(
            "insert into stored_rows (is_turn, turn_kind, request_timestamp_ms, response_timestamp_ms)"
            " values (1, ?, ?, ?)",
            ((turn.kind, turn.start, turn.end) for turn in turns),
        )
        # Left to itself, SQLite copies each step's formulas into every use of them. An offset stops that.
        rule = timing.call_time_sql().replace("\n)", "\nlimit -1 offset 0)")
        return db.execute(f"select {_READ} from ({rule})").fetchall()


def _share_out(claims: list[_Claim], marks: list[int]) -> tuple[list[float], float, float]:
    """Each claim's share, the pauses that are short enough to count, and the time away."""
    ends = [(float(at), 0, -1, -1) for at in marks]
    for number, (start, end, kind, _) in enumerate(claims):
        if end > start:
            ends += (float(start), 1, number, rank := timing.RANKS[kind]), (float(end), -1, number, rank)
    ends.sort()
    stretches = {timing.RANKS[kind]: stretch for kind, stretch in timing.STRETCHES.items()}
    shares = [0.0] * len(claims)
    open_claims: dict[int, int] = {}
    # What one claim of each rank would have got, had it been open from the start.
    given = dict.fromkeys(timing.RANKS.values(), 0.0)
    idle_ms = away_ms = left_ms = 0.0
    stretch, owner = None, -1
    for (at, step, number, rank), (next_at, _, _, _) in zip(ends, ends[1:] + ends[-1:], strict=True):
        if step:
            shares[number] -= step * given[rank]
            if count := open_claims.pop(rank, 0) + step:
                open_claims[rank] = count
            owner = min(open_claims) if open_claims else -1
            if stretches.get(owner) != stretch:
                stretch, left_ms = stretches.get(owner), LONGEST_WAIT_MS
        length = next_at - at
        if not open_claims:
            idle_ms += length if length <= IDLE_SPLIT_MS else 0
            continue
        counted = min(length, left_ms) if stretch else length
        left_ms -= counted
        away_ms += length - counted
        given[owner] += counted / open_claims[owner]
    return shares, idle_ms, away_ms
