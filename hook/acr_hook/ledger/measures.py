"""Durations that a host sends in an event of their own, without the call's id."""

import sqlite3

import msgspec

from acr_hook.hosts.event import Event
from acr_hook.ledger.database import read_note, write_note
from acr_sdk.contracts.vocabulary import INSTANT_LIMIT_MS

# Both events are sent when the call ends, so only other hooks can stand between them.
_NEAR_MS = 30_000
_NOTE = "measures"

# Its key, its time, the duration, and whether the call could prompt.
Measure = tuple[str, int, int, int | None]


def apply_measures(db: sqlite3.Connection, events: list[Event]) -> None:
    """Gives each call the duration without its prompt. The span stays as its own event gave it."""
    keyed = [event for event in events if event.measure_key]
    if not keyed:
        return
    measures = msgspec.json.decode(read_note(db, _NOTE) or "[]", type=list[Measure])
    measures += [
        (event.measure_key or "", event.at, event.duration, event.can_prompt)
        for event in keyed
        if event.id is None and event.duration is not None
    ]
    by_key: dict[str | None, list[Measure]] = {}
    for measure in measures:
        by_key.setdefault(measure[0], []).append(measure)
    for event in keyed:
        near = [(abs(one[1] - event.at), one[2], one[3] == 0) for one in by_key.get(event.measure_key, ())]
        if event.id is None or event.status is None or not near or min(near)[0] > _NEAR_MS:
            continue
        _, duration, is_unasked = min(near)
        event.span, event.duration = max(event.duration or 0, duration), duration
        event.can_prompt = int(not is_unasked and event.span - duration > INSTANT_LIMIT_MS)
    recent = [measure for measure in measures if measure[1] >= keyed[-1].at - _NEAR_MS]
    write_note(db, _NOTE, msgspec.json.encode(recent).decode())
