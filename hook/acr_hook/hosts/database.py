"""Reads a host's SQLite database while the host may be writing to it, and leaves no trace there."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from acr_hook.hosts.finding import UnreadableError, log_of

_MAGIC = b"SQLite format 3\0"
_WRITE_AHEAD = b"\2\2"
_BUSY_SECONDS = 2


def is_database(path: Path) -> bool:
    return _header(path).startswith(_MAGIC)


def table_names(path: Path) -> set[str]:
    with open_database(path, ()) as db:
        return tables_of(db)


def tables_of(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def columns_of(db: sqlite3.Connection, tables: Collection[str]) -> dict[str, set[str]]:
    return {
        table: {column[0] for column in db.execute(f"SELECT * FROM {table} LIMIT 0").description}
        for table in tables_of(db).intersection(tables)
    }


def select(
    db: sqlite3.Connection,
    columns: dict[str, set[str]],
    table: str,
    wanted: Iterable[str],
    rest: str = "",
    *values: str,
) -> list[tuple[Any, ...]]:
    """A table or column that this version of the host lacks is empty."""
    if (known := columns.get(table)) is None:
        return []
    listed = ", ".join(one if one in known or "(" in one else "NULL" for one in wanted)
    return db.execute(f"SELECT {listed} FROM {table} {rest}", values).fetchall()


@contextmanager
def open_database(path: Path, tables: Collection[str]) -> Iterator[sqlite3.Connection]:
    """One snapshot, in which only `tables` can be read: hosts keep credentials beside their sessions."""

    def authorise(action: int, table: str | None, *_: str | None) -> int:
        is_barred = action == sqlite3.SQLITE_READ and table != "sqlite_master" and table not in tables
        return sqlite3.SQLITE_DENY if is_barred else sqlite3.SQLITE_OK

    # With no log, nobody has it open, and even a read-only connection would leave two files beside it.
    is_closed = _header(path)[18:20] == _WRITE_AHEAD and not Path(log_of(str(path))).exists()
    address = f"{path.absolute().as_uri()}?{'immutable=1' if is_closed else 'mode=ro'}"
    before = path.stat().st_mtime_ns
    try:
        with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True, isolation_level=None)) as db:
            db.text_factory = lambda raw: raw.decode("utf-8", "replace")
            db.set_authorizer(authorise)
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        raise UnreadableError(path, f"its database cannot be read ({error})") from None
    if is_closed and path.stat().st_mtime_ns != before:
        raise UnreadableError(path, "it changed while it was read; the next run reads it again")


def _header(path: Path) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(20)
