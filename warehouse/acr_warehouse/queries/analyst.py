"""Ad hoc SQL over the tables, by their asset names."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from polars.io.plugins import register_io_source

from acr_sdk.errors import ACRError
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.queries.tables import Source, sources
from acr_warehouse.recovery.repair import reconciled, recovering
from acr_warehouse.storage.warehouse import Warehouse

# By default DuckDB downloads extensions.
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def read_only_connection(
    warehouse: Warehouse, on_failure: Callable[[ACRError], None] = lambda _: None
) -> duckdb.DuckDBPyConnection:
    """DuckDB wraps what a table's reading raises, so `on_failure` is given the error itself."""
    connection = duckdb.connect(Path(_scratch().name) / "acr.duckdb", read_only=True, config=_OFFLINE)
    connection.execute("set TimeZone = 'UTC'")
    for name, source in sources(reconciled(warehouse)).items():
        scan = partial(_scan, warehouse, source, on_failure)
        connection.register(name, register_io_source(scan, schema=source.schema))
    return connection


def run_sql(warehouse: Warehouse, text: str) -> pl.DataFrame:
    failures: list[ACRError] = []
    with read_only_connection(warehouse, failures.append) as connection:
        try:
            # A statement that is not a query has no result.
            result = connection.sql(text) if text.strip(" \n;") else None
            return pl.DataFrame() if result is None else _as_frame(result)
        except duckdb.CatalogException as error:
            cause, tables = str(error).partition("\n")[0], connection.sql("show tables").fetchall()
            raise InvalidQueryError(f"{cause}\nTables: {', '.join(name for (name,) in tables)}.") from None
        except Exception as error:
            if failures or isinstance(error, duckdb.Error):
                raise next(iter(failures), InvalidQueryError(str(error))) from None
            raise


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """DuckDB opens only a file read-only. This one stays empty, and queries spill beside it."""
    folder = tempfile.TemporaryDirectory(prefix="acr-sql-", ignore_cleanup_errors=True)
    duckdb.connect(Path(folder.name) / "acr.duckdb").close()
    return folder


def _scan(
    warehouse: Warehouse,
    source: Source,
    on_failure: Callable[[ACRError], None],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    most_rows: int | None,
    _batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    wanted = columns or source.schema.names()
    try:
        rows = recovering(warehouse, lambda: source.read(wanted))
    except ACRError as error:
        on_failure(error)
        raise
    rows = rows.select(pl.col(name).cast(source.schema[name]) for name in wanted)
    yield (rows if predicate is None else rows.filter(predicate))[:most_rows]


def _as_frame(result: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Polars has no type for DuckDB's intervals, so they come as text."""
    if any(kind.id == "interval" for kind in result.types):
        cells = (
            f"#{place}{'::varchar' * (kind.id == 'interval')} as {_quoted(name)}"
            for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1)
        )
        result = result.project(", ".join(cells))
    frame: pl.DataFrame = result.pl()
    return frame


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
