"""Tells a copy of a call or turn from another one that only has its id.

A fork, a second import and a hook all repeat an id, and mean the same call. A provider that numbers its
calls, or a relay that gives all messages one id, means another. The first keeps the id, and each namesake
gets one derived from it. A transcript's records are told apart by their marks (`records.identify`), and a
hook's events, which have none, by their times.
"""

import sqlite3
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from acr_hook.hosts.records import OCCASION_BITS, Call, Origin, Turn
from acr_hook.percall.files import now_ms
from acr_hook.percall.lean import digest
from acr_sdk.contracts.vocabulary import DAY_MS

Record = Call | Turn
_ROWS_PER_INSERT = 200
# Hooks from a plugin and from settings report one event this close together.
_ECHO_MS = 2000
_LAG_MS = 3_600_000
_START = attrgetter("start")


class First(Struct, gc=False):
    """A row of the ledger's `first_copies`."""

    session: int
    start: int
    mark: int | None = None
    same_as: str | None = None

    def is_in(self, origin: Origin) -> bool:
        """0.1.0 kept a Codex subagent as a session of its own."""
        return self.session == key_of(origin.session) or bool(
            origin.subagent and self.session == key_of(origin.subagent)
        )


class FirstCopies:
    def __init__(self, db: sqlite3.Connection, records: Iterable[Record]) -> None:
        self.db = db
        self._keys = {record.id: key_of(record.id) for record in records}
        self._rows = self._load(self._keys.values())
        self._noted: set[int] = set()

    def get(self, record_id: str) -> First | None:
        if (key := self._keys.get(record_id)) is None:
            key = self._keys[record_id] = key_of(record_id)
            self._rows.update(self._load([key]))
        return self._rows.get(key)

    def note(self, record_id: str, first: First) -> None:
        if (key := self._keys.get(record_id)) is None:
            key = self._keys[record_id] = key_of(record_id)
        self._rows[key] = first
        self._noted.add(key)

    def spans(self, sessions: set[int], left_out: set[int]) -> dict[int, tuple[int, int]]:
        """The first and last start of each session's records, but for those left out."""
        rows = self.db.execute(
            "SELECT session, min(start_ms), max(start_ms) FROM first_copies WHERE same_as IS NULL"
            " AND session IN (SELECT value FROM json_each(?)) AND id NOT IN (SELECT value FROM json_each(?))"
            " GROUP BY session",
            [msgspec.json.encode(keys).decode() for keys in (sessions, left_out)],
        )
        return {session: (first, last) for session, first, last in rows}

    def save(self) -> None:
        """Many rows to a statement, and few values to bind: half the time of `executemany`."""
        today, keys, aliases = now_ms() // DAY_MS, sorted(self._noted), []
        for at in range(0, len(keys), _ROWS_PER_INSERT):
            values: list[int | None] = []
            for key in (part := keys[at : at + _ROWS_PER_INSERT]):
                row = self._rows[key]
                values += key, row.session, row.start, row.mark
                if row.same_as:
                    aliases.append((row.same_as, key))
            places = ",".join([f"(?, ?, ?, {today}, NULL, ?)"] * len(part))
            self.db.execute(f"REPLACE INTO first_copies VALUES {places}", values)
        self.db.executemany("UPDATE first_copies SET same_as = ? WHERE id = ?", aliases)

    def _load(self, keys: Iterable[int]) -> dict[int, First]:
        rows = self.db.execute(
            "SELECT value, session, start_ms, mark, same_as"
            " FROM json_each(?) CROSS JOIN first_copies ON first_copies.id = value",
            (msgspec.json.encode(sorted(keys)).decode(),),
        )
        return {row[0]: First(*row[1:]) for row in rows}


class Namesakes:
    def __init__(self, firsts: FirstCopies, stored: Callable[[str | None], dict[str, Record]]) -> None:
        """`stored` gives a session's records by their ids."""
        self.firsts, self.stored = firsts, stored
        # The first to come with each id that the ledger does not know.
        self.new: dict[str, Record] = {}
        self.families: dict[str | None, dict[str, list[Record]]] = {}

    def tell_apart(self, records: Sequence[Record]) -> None:
        """Changes the id of each record that is not what the ledger, or an earlier record, means by it."""
        doubtful: dict[tuple[str | None, str], list[Record]] = {}
        for record in records:
            if record.mark is not None:
                first = self.firsts.get(record.id) or self.new.setdefault(record.id, record)
                if first.mark != record.mark:
                    doubtful.setdefault((record.origin.session, record.id), []).append(record)
            elif record.is_id_loose and type(record) is Call and record.is_from_hook:
                self._place_event(record)
        for namesakes in doubtful.values():
            self._mark_unmarked(namesakes)
        for record in chain.from_iterable(doubtful.values()):
            if not self._is_first(record):
                self._rename(record, self._known_as(record) or self._alias(record, _derived(record)))

    def _mark_unmarked(self, arrivals: list[Record]) -> None:
        """Finds, among a transcript's records of one id, those that a hook or 0.1.0 has stored."""
        shared, origin = arrivals[0].id, arrivals[0].origin
        if (first := self.firsts.get(shared)) is None:
            return
        family = self._family(origin.session, shared)
        unmarked = [(kept.start, kept.id) for kept in family if kept.mark is None and kept.id != shared]
        if first.mark is None and first.is_in(origin):
            insort(unmarked, (first.start, shared))
        # A hook's call may not be in the transcript yet, and must not claim an earlier one.
        last = max(arrival.end or arrival.start + _LAG_MS for arrival in arrivals)
        is_reused = len(family) > 1 or len(arrivals) > 1 or not first.is_in(origin)
        ahead = {
            kept.id for kept in family if (is_reused or not kept.end) and 0 < kept.start - last < _LAG_MS
        }
        if not (unmarked := [kept for kept in unmarked if kept[1] not in ahead]):
            return
        unknown = {one.mark: one for one in reversed(arrivals) if len(family) < 2 or not self._known_as(one)}
        for arrival, kept_id in _nearest(sorted(unknown.values(), key=_START), unmarked):
            if kept_id != shared:
                self._alias(arrival, kept_id)
            else:
                start = arrival.start if abs(arrival.start - first.start) < DAY_MS else first.start
                self.firsts.note(shared, replace(first, start=start, mark=arrival.mark))

    def _is_first(self, record: Record) -> bool:
        first = self.firsts.get(record.id) or self.new[record.id]
        if first.mark == record.mark:
            return True
        if first.mark is None:
            return not record.is_id_loose
        is_alike = first.mark >> OCCASION_BITS == (record.mark or 0) >> OCCASION_BITS
        if first.start == record.start and (is_alike or not record.is_id_loose):
            return True
        kept = self.new.get(record.id) or self.stored(record.origin.session).get(record.id)
        if kept and (kept.mark == record.mark or (kept.mark is None and kept.start == record.start)):
            return True  # A call and a turn with one id share a row of `first_copies`.
        # A subagent's message can be relayed in part. One thread writes one message at a time.
        if type(kept) is not Turn or type(record) is not Turn:
            return False
        ours, theirs = record.origin, kept.origin
        overlaps = kept.end == record.end or (kept.start < record.end and record.start < kept.end)
        return overlaps and (ours.session, ours.subagent) == (theirs.session, theirs.subagent)

    def _known_as(self, record: Record) -> str | None:
        return next((first.same_as for alias in _aliases(record) if (first := self.firsts.get(alias))), None)

    def _alias(self, record: Record, own_id: str) -> str:
        for alias in _aliases(record):
            self.firsts.note(alias, First(key_of(record.origin.session), record.start, same_as=own_id))
        return own_id

    def _place_event(self, event: Call) -> None:
        family, shared = self._family(event.origin.session, event.id), event.id
        at = event.end or event.start
        index = bisect_right(family, at + (_ECHO_MS if len(family) == 1 else 0), key=_START)
        latest = family[max(index - 1, 0)] if family else None
        if type(latest) is Call and _is_event_of(event, latest, is_only=len(family) == 1):
            self._rename(event, latest.id)
            if latest.end is None or not latest.is_from_hook:
                family[max(index - 1, 0)] = replace(event, start=min(latest.start, event.start))
            return
        if self.firsts.get(shared) or self.new.setdefault(shared, event) is not event:
            self._rename(event, _derived(event))
        insort(family, event, key=_START)

    def _family(self, session: str | None, shared_id: str) -> list[Record]:
        """A session's records that came with one id, in the order of time."""
        if session not in self.families:
            families = self.families[session] = {}
            for record in sorted(self.stored(session).values(), key=_START):
                families.setdefault(record.shared_id or record.id, []).append(record)
        return self.families[session].setdefault(shared_id, [])

    @staticmethod
    def _rename(record: Record, own_id: str) -> None:
        if own_id != record.id:
            record.id, record.shared_id = own_id, record.id


def key_of(hashed_id: str | None) -> int:
    """An id's 64 bits as SQLite's signed integer."""
    return int(hashed_id[-16:], 16) - (1 << 63) if hashed_id else 0


def _derived(record: Record) -> str:
    """A record's mark says which it is, wherever it is read. A hook's event has only its place."""
    which = (record.origin.session, record.start) if record.mark is None else record.mark
    return record.id[:-16] + digest(f"{record.id} {which}")


def _aliases(record: Record) -> tuple[str, str]:
    """A copy has the same mark, or the same time and evidence."""
    evidence = (record.mark or 0) >> OCCASION_BITS
    return digest(f"{record.id} mark {record.mark}"), digest(f"{record.id} {evidence} at {record.start}")


def _is_event_of(event: Call, call: Call, *, is_only: bool) -> bool:
    if not call.is_from_hook:
        return is_only or call.end is None or event.start <= call.end
    if event.end is not None:
        is_repeated = (event.tool, event.status, event.duration) == (call.tool, call.status, call.duration)
        return call.end is None or is_repeated or event.end - call.end <= _ECHO_MS
    if call.end is not None:
        return event.start < call.end
    # A call that was refused never ends, so a later start is the next call's.
    return event.start - call.start <= _ECHO_MS and event.tool == call.tool


def _nearest(arrivals: list[Record], kept: list[tuple[int, str]]) -> Iterator[tuple[Record, str]]:
    """Pairs each with at most one of the other list. Both are in the order of time."""
    if len(arrivals) == len(kept):
        yield from zip(arrivals, (kept_id for _, kept_id in kept), strict=True)
        return
    candidates = []
    for start, kept_id in kept:
        after = bisect_left(arrivals, start, key=_START)
        around = range(max(after - 1, 0), min(after + 1, len(arrivals)))
        candidates += [(abs(arrivals[index].start - start), index, kept_id) for index in around]
    taken: set[int | str] = set()
    for _, index, kept_id in sorted(candidates):
        if index not in taken and kept_id not in taken:
            taken.update((index, kept_id))
            yield arrivals[index], kept_id
