"""The three places that hold OpenCode's sessions: its database, its older JSON files, and an export."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from acr_hook.hosts.database import columns_of, is_database, open_database, select, tables_of
from acr_hook.hosts.opencode.messages import Message, Part, Session
from acr_hook.hosts.reading import Reading, decode_leniently, whole_file
from acr_hook.percall.lean import mapping, text

Sessions = Iterator[tuple[Session, list[Message]]]

_SESSION_TABLES = ("session", "session_v2")
_ROW_TABLES = ("message", "part", "session_message")
# Rows change in place. Finding out means reading them, which is done for the latest sessions.
_SESSIONS_WATCHED = 50
_SESSION = msgspec.json.Decoder(Session)
_MESSAGE = msgspec.json.Decoder(Message, strict=False)
_PART = msgspec.json.Decoder(Part, strict=False)
_TOOL = re.compile(rb'"type": ?"tool')


def sessions_in(reading: Reading) -> Sessions:
    """Each session that is new, a fork after its original, with its messages and their parts."""
    if is_database(reading.path):
        with open_database(reading.path, _SESSION_TABLES + _ROW_TABLES) as db:
            yield from _Database(reading, db).sessions()
    elif (whole := whole_file(reading.path, _SESSION)) is None:
        reading.skipped_lines += 1
    else:
        session = whole.info or whole
        session.directory = session.directory or text(mapping(session.location).get("directory"))
        reading.host_session_id = session.id
        if not reading.policy.is_excluded(session.directory):
            yield session, _exported(reading, session, whole) if whole.info else _filed(reading, session)


def latest_version(path: Path) -> list[int]:
    """Of the host that began the latest session. With none to go by, it is taken to be recent."""
    with suppress(OSError), open_database(path, _SESSION_TABLES) as db:
        if "session_v2" not in tables_of(db):
            for (version,) in db.execute("SELECT version FROM session ORDER BY rowid DESC LIMIT 1"):
                numbers = [*map(int, re.findall(r"\d{1,9}", str(version)))]
                return numbers if any(numbers[:2]) else [2]
    return [2]


def _decoded(reading: Reading, session: Session, content: bytes, parts: Iterable[Part] = ()) -> list[Message]:
    if message := decode_leniently(_MESSAGE, content):
        message.content = message.content or list(parts)
        return [message]
    _note_unread(reading, session, content)
    return []


def _parts(reading: Reading, session: Session, content: bytes, *row: object) -> list[Part]:
    if part := decode_leniently(_PART, content):
        if row:
            part.id, part.time_created = row
        return [part]
    _note_unread(reading, session, content)
    return []


def _note_unread(reading: Reading, session: Session, content: bytes) -> None:
    if _TOOL.search(content):
        reading.not_understood(session.version)
    else:
        reading.skipped_lines += 1


def _exported(reading: Reading, session: Session, export: Session) -> list[Message]:
    messages = []
    for raw in export.messages or ():
        for item in _decoded(reading, session, bytes(raw)):
            if item.info:
                parts = (_parts(reading, session, bytes(one)) for one in item.parts or ())
                item.info.content = [part for found in parts for part in found]
            messages.append(item.info or item)
    return messages


def _filed(reading: Reading, session: Session) -> list[Message]:
    def parent_of(session_id: str) -> str | None:
        with suppress(OSError, ValueError):
            return (whole_file(reading.path.with_name(f"{session_id}.json"), _SESSION) or Session()).parent_id
        return None

    def contents(folder: Path) -> Iterator[tuple[str, bytes]]:
        for file in sorted(folder.glob("*.json"), key=lambda file: (len(file.name), file.name)):
            with suppress(FileNotFoundError):  # The user has just undone it.
                yield file.stem, file.read_bytes()

    session.parent_id = _top(session.parent_id, parent_of)
    storage, messages = reading.path.parent.parent.parent, []
    for name, content in contents(storage / "message" / reading.stem):
        parts = [
            part for _, one in contents(storage / "part" / name) for part in _parts(reading, session, one)
        ]
        messages += _decoded(reading, session, content, parts)
    return messages


def _top(parent: str | None, parent_of: Callable[[str], str | None]) -> str | None:
    seen = {None, parent}
    while parent and (above := parent_of(parent)) not in seen:
        seen.add(parent := above)
    return parent


class _Database:
    def __init__(self, reading: Reading, db: sqlite3.Connection) -> None:
        self.reading, self.db = reading, db
        self.columns = columns_of(db, _SESSION_TABLES + _ROW_TABLES)
        self._select = partial(select, db, self.columns)

    def sessions(self) -> Sessions:
        wanted = ("id", "parent_id", "directory", "version", "time_created", "time_updated")
        rows = {row[0]: row for table in _SESSION_TABLES for row in self._select(table, wanted)}
        watched = sorted(rows, key=lambda key: rows[key][5] or 0)[-_SESSIONS_WATCHED:]
        counts = [dict(self._select(one, ("session_id", "count(*)"), "GROUP BY 1")) for one in _ROW_TABLES]
        for key, parent, folder, version, _, updated in sorted(rows.values(), key=lambda row: row[4] or 0):
            is_old = key not in watched and updated is not None
            if (is_old and updated < self.reading.since) or self.reading.policy.is_excluded(folder or ""):
                continue
            changes = [] if is_old else [self._last_change(table, key) for table in _ROW_TABLES]
            if self.reading.is_new(key, updated, [count.get(key) for count in counts], changes):
                top = _top(parent, lambda one: rows[one][1] if one in rows else None)
                session = Session(key, top, folder, version)
                yield session, self._messages(session)

    def _last_change(self, table: str, session: str) -> object:
        sign = "sum(time_updated)" if "time_updated" in self.columns.get(table, ()) else "sum(length(data))"
        return self._select(table, (sign,), "WHERE session_id = ?", session)

    def _messages(self, session: Session) -> list[Message]:
        """2.x copies a session into its own table, and leaves the old rows as they were."""
        reading, data, its = self.reading, "CAST(data AS BLOB)", "WHERE session_id = ?"
        messages, copied = [], set()
        for key, kind, content in self._select("session_message", ("id", "type", data), its, session.id):
            for message in _decoded(reading, session, content or b""):
                message.type = kind
                messages.append(message)
                copied |= {key, *[message.time.created] * (kind == "assistant")}
        parts: dict[str, list[Part]] = {}
        wanted = ("message_id", data, "id", "time_created")
        for key, content, *row in self._select("part", wanted, f"{its} ORDER BY length(id), id", session.id):
            if key not in copied:
                parts.setdefault(key, []).extend(_parts(reading, session, content or b"", *row))
        for key, content in self._select("message", ("id", data), its, session.id):
            found = [] if key in copied else _decoded(reading, session, content or b"", parts.get(key, ()))
            messages += [message for message in found if message.time.created not in copied]
        return messages
