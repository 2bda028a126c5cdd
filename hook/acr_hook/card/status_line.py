"""A session as it is now, in one line. It is redrawn often, so it reads no transcript and asks no server."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from acr_hook.card.spending import Spending, spending
from acr_hook.card.timing import session_time, top_sinks
from acr_hook.hosts.records import Call, Turn
from acr_hook.ledger.database import OUTAGES_NOTE, UNREAD_NOTE, read_note
from acr_hook.ledger.store import Batch, load_session
from acr_hook.percall.files import now_ms
from acr_hook.percall.lean import mapping
from acr_sdk.contracts.formatting import counted, tokens
from acr_sdk.contracts.vocabulary import COMPLETED, FAILURES

_PRESENT_MS = 15 * 60_000
# The network's signals are made of quarter hours, and come one run of the pipeline later.
_NETWORK_LAG_MS = 30 * 60_000
_MOST_CALLS_TIMED = 150
_FAILURES_IN_A_ROW = 3
_SIGNALS = {"latency": "is slow", "failures": "is failing", "reported": "is flagged"}


def status_line(home: Path, db: sqlite3.Connection, session: str, given: dict[str, Any]) -> str:
    """`given` is what the host gave its status line. Its cost and context are newer than the ledger's."""
    records = load_session(db, session)
    calls = sorted(records.calls, key=lambda call: call.start)
    cost = _amount(given, "cost", "total_cost_usd")
    failures = sum(call.status in FAILURES for call in calls)
    unread = int(read_note(db, UNREAD_NOTE) or 0)
    parts = [
        *_outages(db, records, calls),
        str(Spending(cost) if cost else spending(home, records.turns)),
        _context(given, records.turns),
        counted(len(calls), "tool call") if calls else "no tool calls yet",
        *_present_sink(calls),
        counted(failures, "visible failure") if failures else "",
        f"{unread} unread" if unread else "",
    ]
    return "ACR: " + " | ".join(filter(None, parts))


def _amount(given: dict[str, Any], part: str, name: str) -> float | None:
    value = mapping(given.get(part)).get(name)
    return value if isinstance(value, int | float) and 0 <= value < 1e9 else None


def _context(given: dict[str, Any], turns: list[Turn]) -> str:
    if (used := _amount(given, "context_window", "used_percentage")) is not None:
        return f"context {used:.0f}%"
    own = [turn for turn in turns if not turn.origin.subagent and turn.kind in (None, "compaction")]
    last = max(own, key=lambda turn: (turn.end, not turn.operation), default=None)
    return f"context {tokens(last.context_tokens())}" if last and not last.kind and last.tokens_used else ""


def _present_sink(calls: list[Call]) -> list[str]:
    """Of the last quarter hour of the session's calls."""
    last_ms = max((call.end or call.start for call in calls), default=0)
    recent = [call for call in calls if (call.end or call.start) > last_ms - _PRESENT_MS][-_MOST_CALLS_TIMED:]
    # Tools outrank the model, so turns could change none of their shares.
    return [f"now {sink}" for sink in top_sinks(session_time(recent, []))[:1]]


def _outages(db: sqlite3.Connection, records: Batch, calls: list[Call]) -> Iterator[str]:
    now = now_ms()
    requests = [turn for turn in records.turns if turn.kind != "hook" and turn.end > now - _PRESENT_MS]
    last = max(requests, key=lambda turn: turn.end, default=None)
    if last and last.kind in ("api_error", "rate_limit") and not (calls and calls[-1].start > last.start):
        yield "! the model is rate limited" if last.kind == "rate_limit" else "! the model's API is failing"
    outcomes: dict[str, list[bool]] = {}
    for call in calls:
        if call.status in COMPLETED and (call.end or call.start) > now - _PRESENT_MS:
            outcomes.setdefault(call.tool.target, []).append(call.status in FAILURES)
    used = {call.tool.target for call in calls}
    for target, signal, seen_ms in json.loads(read_note(db, OUTAGES_NOTE) or "[]"):
        if target in used and seen_ms > now - _NETWORK_LAG_MS:
            yield f"! {target} {_SIGNALS.get(signal, 'has trouble')} across the network"
            return
    for target, failed in outcomes.items():
        # A shell's failures are mostly the work's own, such as tests that do not pass yet.
        if not target.startswith("platform:") and sum(failed[-_FAILURES_IN_A_ROW:]) == _FAILURES_IN_A_ROW:
            yield f"! {target} is failing"
            return
