"""The session card, from the ledger alone."""

import sqlite3
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from acr_hook.card.spending import Spending, spending
from acr_hook.card.status_line import status_line
from acr_hook.card.timing import SessionTime, Sink, most_first, session_time, top_sinks
from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import SESSION_DAYS, UNREAD_NOTE, is_upgrade_due, open_ledger, read_note
from acr_hook.ledger.store import load_session
from acr_hook.percall.lean import mapping, parse_json, text
from acr_hook.running import run_command
from acr_sdk.contracts import ids
from acr_sdk.contracts.formatting import counted, duration, of_active_time
from acr_sdk.contracts.vocabulary import FAILURES
from acr_sdk.delivery.home import acr_home
from acr_sdk.errors import ACRError

_SINKS_SHOWN = 3
_SESSIONS_LISTED = 20
_NOTABLE_WAIT_MS = 5000
_DELAYS = {"compaction": "compaction", "hook": "your hooks"}


class Card(NamedTuple):
    calls: int
    # Visible failures of each target, most first.
    failures: list[tuple[str, int]]
    time: SessionTime
    unread: int = 0
    residue_line: str | None = None
    # The model's messages, and the requests for one that failed.
    messages: int = 0
    api_errors: int = 0
    spent: Spending = Spending()


def session_card(home: Path, db: sqlite3.Connection, session: str) -> str | None:
    """The card as it is shown, or None for a session in which nothing was asked."""
    from acr_sdk.links import report_link

    card = load_card(db, session, home)
    if not (card.calls or card.messages or card.api_errors or card.spent.cost_usd):
        return None
    # The on-demand server exits when idle, and its links are dead until `acr open` starts it again.
    link = report_link(home, session)
    return render(card, f"{link} (or: acr open)" if link else f"acr report --session {session}")


def load_card(db: sqlite3.Connection, session: str, home: Path | None = None) -> Card:
    """With the home that holds the prices, it has its cost."""
    records = load_session(db, session)
    failures: dict[str, int] = {}
    for call in records.calls:
        if call.status in FAILURES:
            failures[call.tool.target] = failures.get(call.tool.target, 0) + 1
    row = db.execute("SELECT residue_line FROM sessions WHERE id = ?", (session,)).fetchone()
    return Card(
        len(records.calls),
        sorted(failures.items(), key=most_first),
        session_time(records.calls, records.turns),
        int(read_note(db, UNREAD_NOTE) or 0),
        row[0] if row else None,
        sum(turn.kind is None for turn in records.turns),
        sum(turn.kind in ("api_error", "rate_limit") and not turn.operation for turn in records.turns)
        or sum(turn.operation == "gave_up" for turn in records.turns),
        spending(home, records.turns) if home else Spending(),
    )


def render(card: Card, report: str) -> str:
    time_spent = _waiting(card.time) if card.calls else f"{duration(card.time.active_ms)} active"
    lines = [" | ".join(filter(None, (counted(card.calls, "tool call"), time_spent, str(card.spent))))]
    if sinks := top_sinks(card.time)[:_SINKS_SHOWN]:
        lines.append("Top sinks: " + " · ".join(sinks))
    if card.failures:
        places = " · ".join(f"{target} {count}" for target, count in card.failures[:_SINKS_SHOWN])
        lines.append(f"{_failure_count(card)}: {places}")
    if card.time.waiting_on_you_ms >= _NOTABLE_WAIT_MS:
        waited = f"Waiting on you: {duration(card.time.waiting_on_you_ms)} (questions and approvals)"
        lines.append(f"{waited}; away {duration(card.time.away_ms)}" if card.time.away_ms else waited)
    if delays := _delays(card):
        lines.append("Held up by: " + " · ".join(delays))
    if card.spent.fault:
        lines.append(card.spent.fault)
    if card.residue_line:
        lines.append(card.residue_line)
    if card.unread:
        lines.append(f"{counted(card.unread, 'unread notification')}: acr report notifications")
    lines.append(f"Full report: {report}")
    return "\n  ".join(["── ACR session card ──", *lines])


def example() -> str:
    """A card with made-up figures, to show what one looks like."""
    shell, github = Sink(), Sink()
    shell.wall_ms, shell.operation_ms["pytest"], github.wall_ms = 38_000, 31_000, 12_000
    sinks = {"platform:bash": shell, "mcp:github": github}
    spent = SessionTime(50_000, 130_000, 1_220_000, sinks, delays=(("hook", 45_000),))
    return render(Card(142, [("platform:bash", 3)], spent, spent=Spending(4.12)), "acr open")


def print_card(wanted: str | None = None, *, as_list: bool = False, as_line: bool = False) -> int:
    return run_command(lambda: print(_show(acr_home(), wanted, as_list, as_line)))


def _show(home: Path, wanted: str | None, as_list: bool, as_line: bool) -> str:
    session, given = _find_session(home, wanted)
    with open_ledger(home) as db:
        if as_line:
            collect(home, db)
        else:
            from acr_hook.history.transcripts import read_followed

            if is_upgrade_due(db):
                from acr_hook.history.upgrade import read_again

                read_again(home, db)
            read_followed(home, db)
        recent = db.execute(
            "SELECT id, last_ms, host, call_count, project FROM sessions WHERE id != ''"
            " ORDER BY last_ms DESC LIMIT ?",
            (0 if session else _SESSIONS_LISTED,),
        ).fetchall()
        if recent and as_list:
            return _table(recent)
        for candidate in [session] if session else [row[0] for row in recent] or [""]:
            if as_line:
                return status_line(home, db, candidate, given)
            if shown := session_card(home, db, candidate):
                return shown
    if wanted is None:
        return "No session has been recorded yet. `acr init` sets up capture and imports past sessions."
    raise ACRError(
        f"Nothing of session {wanted!r} is kept here. `acr card --list` shows the last "
        f"{SESSION_DAYS} days' sessions, and `acr report --session` older ones."
    )


def _find_session(home: Path, wanted: str | None) -> tuple[str | None, dict[str, Any]]:
    """The session, and what a host gave on stdin."""
    if wanted is None:
        return None, {}
    if wanted != "-":
        from acr_hook.ledger.names import resolve_session

        return resolve_session(home, wanted), {}
    try:
        given = mapping(parse_json(sys.stdin.buffer.read()))
    except ValueError:
        given = {}
    if not text(given.get("session_id")):
        raise ACRError("With `-`, stdin must be a JSON object that has a `session_id`.")
    return ids.session_id(given["session_id"]), given


def _table(sessions: list[tuple[str, int, str, int, str | None]]) -> str:
    lines = [f"{'Session':<20}  {'Last active':<16}  {'Host':<11}  {'Calls':>6}  Project"]
    for session, last_ms, host, calls, project in sessions:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last_ms / 1000))
        lines.append(f"{session:<20}  {when}  {host:<11}  {calls:>6,}  {project or ''}".rstrip())
    return "\n".join(lines)


def _waiting(spent: SessionTime) -> str:
    if spent.tools_ms is None:
        return "time waiting n/a (no call was timed)"
    is_bound = any(sink.is_bound for sink in spent.sinks.values())
    return f"{of_active_time(spent.tools_ms, spent.active_ms, is_bound) or 'no time'} waiting"


def _delays(card: Card) -> list[str]:
    delays = dict(card.time.delays)
    backoff_ms = delays.pop("backoff", 0)
    shown = {f"{_DELAYS[kind]} {duration(ms)}": ms for kind, ms in delays.items() if ms >= _NOTABLE_WAIT_MS}
    if card.api_errors and (backoff_ms >= _NOTABLE_WAIT_MS or not card.calls):
        errors = counted(card.api_errors, "API error")
        shown[f"{errors} ({duration(backoff_ms)} of back-off)" if backoff_ms else errors] = backoff_ms
    return [words for words, _ in sorted(shown.items(), key=most_first)]


def _failure_count(card: Card) -> str:
    return counted(sum(count for _, count in card.failures), "visible failure")
