"""Opens the catalog, SQLite or Postgres, and hands out transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from acr_sdk.errors import ACRError
from acr_warehouse.errors import StorageError
from acr_warehouse.settings import Settings, needs_fleet_extra

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)
# SQLite only numbers rows by itself in a column declared INTEGER.
RowId = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_URL_FORM = "ACR_DATABASE_URL must look like postgresql://user:password@host/name."
# Left to itself, libpq waits many minutes for a server that has vanished. The URL can override these.
_CONNECTION_DEFAULTS = {
    "application_name": "acr",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self.engine = _create_engine(settings)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        # SQLite's own wait for the write lock sleeps in coarse steps; threads queue here instead.
        self._write_turn = threading.Lock() if self.is_sqlite else nullcontext()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Each statement sees the latest commit, so what must be consistent is one statement."""
        with _storage_errors(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, committed unless the block raises. Do not nest."""
        with _storage_errors(), self._write_turn, self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock at once avoids the failure that upgrading a read lock can give.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def upsert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


@contextmanager
def _storage_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.IntegrityError, sa.exc.DataError, sa.exc.ProgrammingError):
        raise
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise StorageError(f"The catalog is unavailable: {cause}") from error


def _create_engine(settings: Settings) -> sa.Engine:
    try:
        url = sa.make_url(
            settings.database_url or sa.URL.create("sqlite", database=str(settings.home / "catalog.db"))
        )
    except (sa.exc.ArgumentError, ValueError):
        raise ACRError(_URL_FORM) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _postgres_engine(url)
    if url.get_backend_name() != "sqlite":
        raise ACRError(_URL_FORM)
    # The connection that was used last, since a write through any other empties its cache of pages.
    engine = sa.create_engine(
        url, connect_args={"timeout": 30}, pool_size=8, max_overflow=64, pool_use_lifo=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    with needs_fleet_extra("A Postgres catalog"):
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query}),
            pool_pre_ping=True,
            pool_size=8,
            max_overflow=12,
            pool_timeout=10,
            # After a failover, connections that stayed with the old primary do not stay for ever.
            pool_recycle=600,
        )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # A frozen replica must not keep its agents' rows locked against all the others.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        connection.commit()

    return engine
