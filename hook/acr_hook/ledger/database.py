"""`ledger.db`: the SQLite file in which capture remembers what it has seen and has yet to send."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from acr_hook.percall.files import now_ms
from acr_sdk import __version__
from acr_sdk.contracts.vocabulary import DAY_MS
from acr_sdk.errors import ACRError

FORMAT = 2
# Raise it by two when a reader's results change: every home then reads its transcripts again, and the
# new readings replace the old. The odd number below it is sent for calls that have not ended.
READER_VERSION = 2
UNREAD_NOTE = "unread_notifications"
# The network's episodes, as JSON: each target, its signal, and when that was last seen.
OUTAGES_NOTE = "outages"
READER_NOTE = "reader_version"
# The release that last met tool records which it did not understand.
PUZZLED_NOTE = "puzzled_release"
FILE_NAME = "ledger.db"
SESSION_DAYS = 30
_ID_DAYS = 400
_TRANSCRIPT_DAYS = 90
_FOLLOW_DAYS = 7
_MAX_SET_ASIDE = 1000
_BUSY_SECONDS = 15

_TABLES = (
    # Each recent session with its merged calls and turns, for the card.
    """sessions (
        id TEXT PRIMARY KEY, host TEXT NOT NULL, project TEXT, last_ms INTEGER NOT NULL,
        call_count INTEGER NOT NULL, stored_ms INTEGER NOT NULL, ended_with_calls INTEGER,
        residue_line TEXT, records BLOB NOT NULL)""",
    # Each call and turn as first seen, in a few bytes: this is what tells a fork's copy from a new call.
    """first_copies (
        id INTEGER PRIMARY KEY, session INTEGER NOT NULL, start_ms INTEGER NOT NULL,
        noted_day INTEGER NOT NULL, same_as TEXT)""",
    # Batches that no server has acknowledged. Never pruned.
    """outbox (
        number INTEGER PRIMARY KEY AUTOINCREMENT, queued_ms INTEGER NOT NULL, item_count INTEGER NOT NULL,
        batch BLOB NOT NULL)""",
    "set_aside (item TEXT PRIMARY KEY, at_ms INTEGER NOT NULL, reason TEXT NOT NULL)",
    # Each file that an import has looked at, under the hash of its path.
    """transcripts (
        key TEXT PRIMARY KEY, seen_ms INTEGER NOT NULL, name TEXT, host TEXT, size INTEGER NOT NULL,
        modified_ns INTEGER NOT NULL, resume_at INTEGER NOT NULL, resume_mark INTEGER NOT NULL,
        skipped_lines INTEGER NOT NULL, skipped_before_resume INTEGER NOT NULL, call_ids TEXT NOT NULL)""",
    # The transcripts of sessions that hooks have seen, read even if no end event ever comes.
    "followed (key TEXT PRIMARY KEY, host TEXT NOT NULL, at_ms INTEGER NOT NULL)",
    "notes (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
_TO_FORMAT_2 = (
    "ALTER TABLE first_copies ADD COLUMN mark INTEGER",
    "ALTER TABLE transcripts ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE transcripts ADD COLUMN since INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE transcripts ADD COLUMN parts TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE transcripts ADD COLUMN unknown_records TEXT NOT NULL DEFAULT ''",
    "CREATE INDEX with_unknown_records ON transcripts (host, unknown_records) WHERE unknown_records != ''",
)


@contextmanager
def open_ledger(home: Path) -> Iterator[sqlite3.Connection]:
    path = home / FILE_NAME
    try:
        if not path.exists():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise ACRError(f"Cannot create {path}: {error.strerror}.") from error
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
            _prepare(db, path)
            yield db
    except sqlite3.OperationalError as error:
        raise ACRError(f"Cannot use {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise ACRError(f"Cannot use {path}: {error}. Move it away, then run `acr import`.") from error


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once, so that what is read inside still holds when it is written."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def read_note(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def write_note(db: sqlite3.Connection, key: str, value: object) -> None:
    if value is None:
        db.execute("DELETE FROM notes WHERE key = ?", (key,))
    else:
        db.execute("REPLACE INTO notes VALUES (?, ?)", (key, str(value)))


def is_upgrade_due(db: sqlite3.Connection) -> bool:
    """Whether older rules read what the ledger holds, or failed to (see `upgrade`)."""
    is_other_release = read_note(db, PUZZLED_NOTE) not in (None, __version__)
    return is_other_release or int(read_note(db, READER_NOTE) or 0) < READER_VERSION


def unknown_records(db: sqlite3.Connection) -> list[tuple[str, str, int]]:
    """Each host and version with tool records that were not understood, and their number."""
    return db.execute(
        "SELECT host, counts.key, sum(counts.value) FROM transcripts, json_each(unknown_records) AS counts"
        " WHERE unknown_records != '' GROUP BY 1, 2 ORDER BY 1, 2"
    ).fetchall()


def set_aside(db: sqlite3.Connection, item: str, reason: str) -> None:
    db.execute("REPLACE INTO set_aside VALUES (?, ?, ?)", (item, now_ms(), reason))


def prune(db: sqlite3.Connection, at_ms: int) -> None:
    """Forgets what has served its purpose, at most once a day. The server keeps the history."""
    today = at_ms // DAY_MS
    if read_note(db, "pruned_day") == str(today):
        return
    with transaction(db):
        db.execute("DELETE FROM sessions WHERE stored_ms < ?", (at_ms - SESSION_DAYS * DAY_MS,))
        db.execute("DELETE FROM first_copies WHERE noted_day < ?", (today - _ID_DAYS,))
        db.execute("DELETE FROM transcripts WHERE seen_ms < ?", (at_ms - _TRANSCRIPT_DAYS * DAY_MS,))
        db.execute("DELETE FROM followed WHERE at_ms < ?", (at_ms - _FOLLOW_DAYS * DAY_MS,))
        db.execute(
            "DELETE FROM set_aside"
            " WHERE item NOT IN (SELECT item FROM set_aside ORDER BY at_ms DESC LIMIT ?)",
            (_MAX_SET_ASIDE,),
        )
        write_note(db, "pruned_day", today)


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise ACRError(f"{path} has format {found}, and this ACR reads up to {FORMAT}. Upgrade ACR.")
    if found == FORMAT:
        return
    if found == 0:
        db.execute("PRAGMA auto_vacuum = FULL")  # The file shrinks when rows go.
    with transaction(db):
        (found,) = db.execute("PRAGMA user_version").fetchone()  # Another process may have been first.
        if found == 0:
            for table in _TABLES:
                db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            write_note(db, READER_NOTE, READER_VERSION)
        for change in _TO_FORMAT_2 if found < 2 else ():
            db.execute(change)
        db.execute(f"PRAGMA user_version = {FORMAT}")
