"""Where one session's time went, for the card: `acr_sdk.contracts.timing` applied without the warehouse."""

import sqlite3
from collections import Counter
from contextlib import closing
from typing import NamedTuple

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


class _Claim(NamedTuple):
    start: float
    end: float
    kind: str
    row: sqlite3.Row


def session_time(calls: list[Call], turns: list[Turn]) -> SessionTime:
    rows = _timed(calls, turns)
    claims = [
        _Claim(at := row[0] + offset, at + length, kind, row)
        for row in rows
        for offset, length, kind in ((row[1], row[2], _TOOL), row[3:6])
        if length is not None
    ]
    shares, idle_ms, away_ms = _share_out(claims, [row["request_timestamp_ms"] for row in rows])
    sinks: dict[str, Sink] = {}
    waiting_ms, delays = 0.0, dict[str, float]()
    for claim, share in zip(claims, shares, strict=True):
        if claim.kind in timing.ON_YOU:
            waiting_ms += share
        elif claim.kind in timing.DELAYS and share:
            delays[claim.kind] = delays.get(claim.kind, 0) + share
        elif claim.kind == _TOOL:
            sink, is_bound = (
                sinks.setdefault(claim.row["target_system_id"], Sink()),
                claim.row["gap_ms"] is not None,
            )
            sink.wall_ms += share
            sink.is_bound |= is_bound
            if operation := claim.row["operation"]:
                sink.operation_ms[operation] = sink.operation_ms.get(operation, 0) + share
                if is_bound:
                    sink.bound_operations.add(operation)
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


def _timed(calls: list[Call], turns: list[Turn]) -> list[sqlite3.Row]:
    with closing(sqlite3.connect(":memory:")) as db:
        # Unlike SQLite's own min and max, these pass over nulls.
        db.create_function("least", 2, lambda a, b: b if a is None else a if b is None else min(a, b))
        db.create_function("greatest", 2, lambda a, b: b if a is None else a if b is None else max(a, b))
        db.execute(f"create table stored_rows ({', '.join(timing.FACTS)})")
        insert = f"insert into stored_rows values (:{', :'.join(timing.FACTS)})"
        db.executemany(insert, map(_facts, calls))
        db.executemany(
            "insert into stored_rows (is_turn, turn_kind, request_timestamp_ms, response_timestamp_ms)"
            " values (1, ?, ?, ?)",
            ((turn.kind, turn.start, turn.end) for turn in turns),
        )
        db.row_factory = sqlite3.Row
        # Left to itself, SQLite copies each step's formulas into every use of them.
        rule = timing.call_time_sql().replace(" as (\n", " as materialized (\n")
        return db.execute(f"select {_READ} from ({rule})").fetchall()


def _facts(call: Call) -> dict[str, object]:
    return {
        "is_turn": False,
        "turn_kind": None,
        "host": call.origin.host,
        "target_system_id": call.tool.target,
        "operation": call.tool.operation,
        "status": call.status,
        "duration_ms": call.duration,
        "request_timestamp_ms": call.start,
        "response_timestamp_ms": call.end,
        "ready_timestamp_ms": call.ready,
        "timeout_ms": call.timeout,
        "can_prompt": call.can_prompt,
        "is_prompted": call.is_prompted,
        "is_background": call.is_background,
    }


def _share_out(claims: list[_Claim], marks: list[int]) -> tuple[list[float], float, float]:
    """Each claim's share, the pauses that are short enough to count, and the time away."""
    ends = [(float(at), 0, -1) for at in marks]
    for number, claim in enumerate(claims):
        if claim.end > claim.start:
            ends += (claim.start, 1, number), (claim.end, -1, number)
    ends.sort()
    stretches = {timing.RANKS[kind]: stretch for kind, stretch in timing.STRETCHES.items()}
    shares = [0.0] * len(claims)
    open_claims: Counter[int] = Counter()
    # What one claim of each rank would have got, had it been open from the start.
    given = dict.fromkeys(timing.RANKS.values(), 0.0)
    idle_ms = away_ms = left_ms = 0.0
    stretch = None
    for (at, step, number), (next_at, _, _) in zip(ends, ends[1:] + ends[-1:], strict=True):
        if step:
            rank = timing.RANKS[claims[number].kind]
            shares[number] -= step * given[rank]
            open_claims[rank] += step
            if not open_claims[rank]:
                del open_claims[rank]
        length, owner = next_at - at, min(open_claims, default=-1)
        if stretches.get(owner) != stretch:
            stretch, left_ms = stretches.get(owner), LONGEST_WAIT_MS
        if not open_claims:
            idle_ms += length if length <= IDLE_SPLIT_MS else 0
            continue
        counted = min(length, left_ms) if stretch else length
        left_ms -= counted
        away_ms += length - counted
        given[owner] += counted / open_claims[owner]
    return shares, idle_ms, away_ms
