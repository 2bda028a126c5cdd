"""Moves the spool into the ledger. A segment is deleted only once the ledger has it for good."""

import sqlite3
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from acr_hook.hosts.event import Event
from acr_hook.hosts.reading import decode_leniently
from acr_hook.hosts.records import Call, Origin
from acr_hook.ledger import spool
from acr_hook.ledger.database import open_ledger, read_note, set_aside, transaction, write_note
from acr_hook.ledger.measures import apply_measures
from acr_hook.ledger.store import Batch, enqueue, load_session, store
from acr_hook.percall.files import SPOOL_FORMAT, now_ms
from acr_sdk.contracts.tools import Tool, describe_tool, is_own_tool
from acr_sdk.contracts.vocabulary import DAY_MS, IDLE_SPLIT_MS

_MAX_SET_ASIDE_LENGTH = 4000
_MAX_CALLS_AT_ONCE = 20


_EVENT = msgspec.json.Decoder(Event)


def collect(home: Path, db: sqlite3.Connection) -> int:
    """Returns how many lines were set aside. Repeating it after a crash changes nothing."""
    if not spool.segments(home):
        return 0
    with transaction(db):
        segments = spool.seal(home)
        events, unread = _read(segments)
        for line, reason in unread:
            set_aside(db, line[:_MAX_SET_ASIDE_LENGTH].decode("utf-8", "replace"), reason)
        (last_batch,) = db.execute("SELECT coalesce(max(number), 0) FROM outbox").fetchone()
        enqueue(db, Batch(receipts=[event.receipt for event in events if event.receipt]))
        hooked = sorted((event for event in events if event.tool), key=lambda event: event.at)
        store(db, _calls(db, [event for event in hooked if event.id or not event.is_prompted]))
        _note_prompts(db, [event for event in hooked if event.is_prompted and not event.id])
        if hooked:  # They have been waiting since the hook wrote them.
            db.execute("UPDATE outbox SET queued_ms = ? WHERE number > ?", (hooked[0].at, last_batch))
        latest = {(event.host, event.transcript): event.at for event in hooked}
        for (host, transcript), at_ms in sorted(latest.items(), key=lambda item: item[1]):
            note_hook_ran(db, host, transcript, at_ms)
    for segment in segments:
        with suppress(FileNotFoundError, PermissionError):  # Another collector has it.
            segment.unlink()
    return len(unread)


def note_hook_ran(db: sqlite3.Connection, host: str, transcript_key: str | None, at_ms: int) -> None:
    write_note(db, f"last_event:{host}", at_ms)
    if transcript_key:
        db.execute("REPLACE INTO followed VALUES (?, ?, ?)", (transcript_key, host, at_ms))


def has_hooks(home: Path, host: str) -> bool:
    """Whether ACR installed them, or they ran in the last day, as a plugin's do."""
    from acr_hook.ledger.settings import load_settings

    settings = load_settings(home)
    if host in settings.installed_ms:
        return True
    with open_ledger(home) as db:
        last_event = int(read_note(db, f"last_event:{host}") or 0)
    return last_event > max(now_ms() - DAY_MS, settings.removed_ms.get(host, 0))


def _read(segments: list[Path]) -> tuple[list[Event], list[tuple[bytes, str]]]:
    events, unread = [], []
    for segment in segments:
        try:
            lines = segment.read_bytes().splitlines()
        except FileNotFoundError:
            continue  # The collector before us has just deleted it.
        for line in filter(bytes.strip, lines):
            event = decode_leniently(_EVENT, line)
            if event is None:
                unread.append((line, "a line of the spool could not be read"))
            elif event.v > SPOOL_FORMAT:
                unread.append((line, f"a line of the spool has format {event.v}, from a newer ACR"))
            else:
                events.append(event)
    return events, unread


def _calls(db: sqlite3.Connection, events: list[Event]) -> list[Call]:
    apply_measures(db, events)
    full_names = {event.tool: event.stands_for for event in events if event.id is None and event.stands_for}
    for short, full in full_names.items():
        write_note(db, f"tool:{short}", full)
    names = {name: read_note(db, f"tool:{name}") or name for name in {event.tool for event in events}}
    calls = []
    for event in events:
        if event.id is None:
            names[event.tool] = event.stands_for or event.tool
            continue
        tool = describe_tool(names[event.tool], event.detail)
        if is_own_tool(tool.target):
            continue
        origin = Origin(event.host, event.session, event.subagent, event.project, event.label, event.folders)
        call = Call(event.id, origin, tool, event.at - (event.span or event.duration or 0), is_from_hook=True)
        call.ready = event.at if event.is_ready else None
        if event.status is not None:
            call.end, call.duration = event.at, event.duration
            call.status, call.error_code = event.status, event.error_code
        call.is_background, call.is_piped = event.is_background, event.is_piped
        call.timeout, call.is_prompted, call.match_key = event.timeout, event.is_prompted, event.match_key
        call.is_id_loose = event.is_id_loose
        call.can_prompt = None if event.can_prompt is None else bool(event.can_prompt)
        calls.append(call)
    return calls


def _note_prompts(db: sqlite3.Connection, prompts: list[Event]) -> None:
    """A prompt's event names no call. It is about the latest one of its tool that had yet to run."""
    waiting: dict[tuple[str | None, str | None, str, str | None], list[Call]] = {}
    for session in {prompt.session for prompt in prompts}:
        for call in sorted(load_session(db, session or "").calls, key=lambda call: call.start):
            waiting.setdefault((session, call.origin.subagent, *_kind(call.tool)), []).append(call)
    asked = []
    for prompt in prompts:
        tool = describe_tool(prompt.tool, prompt.detail)
        calls = waiting.get((prompt.session, prompt.subagent, *_kind(tool)), [])
        begun = bisect_right(calls, prompt.at, key=lambda call: call.start)
        for index in reversed(range(max(begun - _MAX_CALLS_AT_ONCE, 0), begun)):
            call = calls[index]
            if call.is_from_hook and prompt.at <= (call.end or call.start + IDLE_SPLIT_MS):
                asked.append(replace(calls.pop(index), is_prompted=True, is_id_loose=False, mark=None))
                break
    store(db, asked)


def _kind(tool: Tool) -> tuple[str, str | None]:
    """What all events of a call agree on. A fetch is named after its host only once it is made."""
    return ("research", None) if tool.category == "research" else (tool.target, tool.operation)
