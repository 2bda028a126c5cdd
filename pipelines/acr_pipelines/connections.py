"""Makes Dagster's SQLite storage cheap, through SQLAlchemy's events.

Dagster makes a new engine for each statement. So each one opens its file, reads the schema, compiles the
SQL and waits for the disk, which on a laptop costs more than the pipeline's own work.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

_MOST_STATEMENTS = 1000
# The folders whose files are kept open, and for each file the connections that nobody is using.
_folders: list[str] = []
_idle: dict[str, list["_Kept"]] = defaultdict(list)


class _Kept(sqlite3.Connection):
    path = ""

    def close(self) -> None:
        if _is_kept(self.path):
            self.rollback()
            _idle[self.path].append(self)
        else:
            super().close()


class _Statements(dict[Any, Any]):
    """Compiled SQL. SQLAlchemy files it under each engine's own dialect, though these are all alike."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(_for_any_engine(key), default)

    def __setitem__(self, key: Any, compiled: Any) -> None:
        if len(self) > _MOST_STATEMENTS:
            self.clear()
        super().__setitem__(_for_any_engine(key), compiled)


@contextmanager
def connections_kept(folder: Path) -> Iterator[None]:
    _listen()
    _folders.append(prefix := os.path.join(folder.absolute(), ""))
    try:
        yield
    finally:
        _folders.remove(prefix)
        if not _folders:
            close_idle()


def close_idle() -> None:
    """Windows does not delete a file that is open."""
    while _idle:
        for connection in _idle.popitem()[1]:
            sqlite3.Connection.close(connection)


@cache
def _listen() -> None:
    statements = _Statements()

    @sa.event.listens_for(sa.Engine, "do_connect")
    def connect(dialect: sa.Dialect, _: Any, arguments: list[str], options: dict[str, Any]) -> _Kept | None:
        if dialect.name != "sqlite" or not _is_kept(path := arguments[0]):
            return None
        try:
            return _idle[path].pop()
        except IndexError:
            connection = _Kept(path, **{**options, "check_same_thread": False})
        connection.path = path
        # A power cut may lose the last events. No table depends on them, and the sensor makes up for them.
        connection.execute("pragma synchronous = normal")
        return connection

    @sa.event.listens_for(sa.Engine, "engine_connect")
    def share_statements(connection: sa.Connection) -> None:
        if isinstance(connection.connection.dbapi_connection, _Kept):
            connection.execution_options(compiled_cache=statements)


def _is_kept(path: str) -> bool:
    return path.startswith(tuple(_folders))


def _for_any_engine(key: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(part for part in key if not isinstance(part, sa.Dialect))
