"""Merges calls and turns into the ledger, and queues for the server whatever that changed."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from acr_hook.hosts.records import BY_TIME, Call, Turn, merge_calls, merge_turns
from acr_hook.ledger import pairing
from acr_hook.ledger.copies import First, FirstCopies, Namesakes, key_of
from acr_hook.ledger.database import READER_VERSION
from acr_hook.percall.files import now_ms
from acr_sdk.contracts.vocabulary import DAY_MS, IDLE_SPLIT_MS

# Half the server's limit, so that two batches can be joined into one request.
BATCH_ITEMS = 5000


class Batch(Struct, array_like=True):
    calls: list[Call] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    # As the MCP server or the proxy wrote them.
    receipts: list[dict[str, Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.calls) + len(self.turns) + len(self.receipts)


decode_batch = msgspec.msgpack.Decoder(Batch).decode
encode_batch = msgspec.msgpack.Encoder().encode
# The session that was saved last, as bytes and as records. A card reads what it has just written, twice.
_saved = b"", Batch()


def load_session(db: sqlite3.Connection, session: str) -> Batch:
    """Its records may be shared, so they are replaced and never changed."""
    row = db.execute("SELECT records FROM sessions WHERE id = ?", (session,)).fetchone()
    if row is None:
        return Batch()
    packed, batch = _saved
    return Batch(batch.calls[:], batch.turns[:]) if row[0] == packed else decode_batch(row[0])


def enqueue(db: sqlite3.Connection, batch: Batch) -> None:
    for at in range(0, max(len(batch.calls), len(batch.turns), len(batch.receipts)), BATCH_ITEMS):
        span = slice(at, at + BATCH_ITEMS)
        part = Batch(batch.calls[span], batch.turns[span], batch.receipts[span])
        db.execute("INSERT INTO outbox VALUES (NULL, ?, ?, ?)", (now_ms(), len(part), encode_batch(part)))


def store(db: sqlite3.Connection, records: Sequence[Call | Turn]) -> int:
    """Returns how many calls were new. Of several copies, the one that comes first is the original."""
    merger = _Merger(db, records)
    Namesakes(merger.firsts, lambda name: merger.session(name or "").records).tell_apart(records)
    merger.pair([record for record in records if type(record) is Call and record.match_key])
    merger.add(merger.without_forgotten(records))
    merger.save()
    return merger.new_calls


class _Session:
    def __init__(self, db: sqlite3.Connection, session: str) -> None:
        stored = load_session(db, session)
        both: list[Call | Turn] = [*stored.calls, *stored.turns]
        self.records = {record.id: record for record in both}
        self.key = key_of(session)
        self.label = next((call.origin.label for call in reversed(stored.calls) if call.origin.label), None)
        self.changed: dict[str, Call | Turn] = {}
        self.has_lost_records = False


class _Merger:
    def __init__(self, db: sqlite3.Connection, records: Sequence[Call | Turn]) -> None:
        self.db = db
        self.sessions: dict[str, _Session] = {}
        self.new_calls = 0
        self.firsts = FirstCopies(db, records)

    def pair(self, calls: list[Call]) -> None:
        """Settles which id each call has, where the host's hooks give none."""
        by_session: dict[str, list[Call]] = {}
        for call in calls:
            if not self.firsts.get(call.id):
                by_session.setdefault(call.origin.session or "", []).append(call)
        same_id = {call.id for call in calls if call.match_key == BY_TIME}
        for name, arrivals in by_session.items():
            session = self.session(name)
            known = [one for one in session.records.values() if type(one) is Call and one.id not in same_id]
            for call, original in pairing.pairs(known, arrivals):
                if not self.firsts.get(call.id):
                    self.firsts.note(call.id, First(session.key, call.start, call.mark, original.id))

    def without_forgotten(self, records: Sequence[Call | Turn]) -> Sequence[Call | Turn]:
        """Leaves out the calls that cannot be paired, since the ledger has only the times of hooks' calls."""
        lines = [one for one in records if type(one) is Call and one.match_key == BY_TIME]
        if not (lines := [line for line in lines if not self.firsts.get(line.id)]):
            return records
        sessions = {name: self.session(name) for name in {line.origin.session or "" for line in lines}}
        kept = {key_of(record_id) for session in sessions.values() for record_id in session.records}
        spans = self.firsts.spans({session.key for session in sessions.values()}, kept)
        reported = set()
        for line in lines:
            first, last = spans.get(key_of(line.origin.session), (0, 0))
            if line.start <= last and first <= (line.end or line.start + IDLE_SPLIT_MS):
                reported.add(line.id)
        return [record for record in records if record.id not in reported]

    def add(self, records: Iterable[Call | Turn]) -> None:
        for record in records:
            name = record.origin.session or ""
            session = self.sessions.get(name) or self.session(name)
            if session.label and not record.origin.label:
                record.origin = replace(record.origin, label=session.label)
            record.version = READER_VERSION
            first = self.firsts.get(record.id)
            if not first and type(record) is Call and record.former_id:
                first = self._take_over(record, record.former_id)
            if first:
                if first.session != session.key:
                    if not first.is_in(record.origin):
                        record.id = first.same_as or record.id
                        continue  # A fork's copy of its parent's history.
                    self._move(record, first, session)
                record.id = first.same_as or record.id
                if record.id not in session.records and abs(record.start - first.start) >= DAY_MS:
                    continue  # A restamped copy, in a session too old to be kept in full.
            elif type(record) is Turn and record.is_retraction():
                continue
            else:
                self.firsts.note(record.id, First(session.key, record.start, record.mark))
                self.new_calls += type(record) is Call
            if known := session.records.get(record.id):
                if isinstance(known, Call) and isinstance(record, Call):
                    record = merge_calls(known, record)
                elif isinstance(known, Turn) and isinstance(record, Turn):
                    record = merge_turns(known, record)
                if record == known:
                    continue
            session.records[record.id] = session.changed[record.id] = record

    def save(self) -> None:
        self.firsts.save()
        changed = Batch()
        for name, session in self.sessions.items():
            if session.has_lost_records and not session.records:
                self.db.execute("DELETE FROM sessions WHERE id = ?", (name,))
            elif session.changed or session.has_lost_records:
                part = _as_batch(session.changed.values())
                changed.calls += part.calls
                changed.turns += part.turns
                is_all = len(part) == len(session.records)
                self._save_session(name, session, part if is_all else _as_batch(session.records.values()))
        enqueue(self.db, changed)

    def _take_over(self, call: Call, former_id: str) -> First | None:
        if former := self.firsts.get(former_id):
            former = replace(former, mark=call.mark, same_as=former.same_as or former_id)
            self.firsts.note(call.id, former)
        return former

    def _move(self, record: Call | Turn, first: First, to: _Session) -> None:
        """From the session that a subagent was taken for, to its parent's."""
        self.firsts.note(record.id, replace(first, session=to.key))
        own = self.session(f"ses_{(record.origin.subagent or '')[-16:]}")
        if moved := own.records.pop(first.same_as or record.id, None):
            to.records[moved.id], own.has_lost_records = moved, True

    def _save_session(self, name: str, session: _Session, batch: Batch) -> None:
        global _saved
        records, packed = session.records.values(), encode_batch(batch)
        _saved = packed, batch
        self.db.execute(
            "INSERT INTO sessions (id, host, project, last_ms, call_count, stored_ms, records)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE SET"
            " project = ?3, last_ms = ?4, call_count = ?5, stored_ms = ?6, records = ?7",
            (
                name,
                next(iter(records)).origin.host,
                next((record.origin.project for record in records if record.origin.project), None),
                max([record.end or record.start for record in records]),
                len(batch.calls),
                now_ms(),
                packed,
            ),
        )

    def session(self, name: str) -> _Session:
        if name not in self.sessions:
            self.sessions[name] = _Session(self.db, name)
        return self.sessions[name]


def _as_batch(records: Collection[Call | Turn]) -> Batch:
    # Not `isinstance`, which is slow to say no for a Struct.
    return Batch(
        [record for record in records if type(record) is Call],
        [record for record in records if type(record) is Turn],
    )
