"""The fact tables as analysts get them: stored and archived days apart, with histograms of the durations."""

from collections.abc import Sequence
from contextlib import ExitStack

import duckdb
import polars as pl

from acr_warehouse.catalog.agents import list_agents
from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.rollups import packs
from acr_warehouse.rollups.archived import read_archive
from acr_warehouse.rollups.reading import Selection, read_facts
from acr_warehouse.rollups.tables import FACTS, SUMMARIES, FactTable
from acr_warehouse.storage.engine import Session
from acr_warehouse.storage.warehouse import Warehouse

ARCHIVED_TABLES = {table.archived_name: table for table in FACTS.values()}
_HISTOGRAMS = ", ".join(f"histogram_of({kind}_durations) as {kind}_histogram" for kind in ("measured", "gap"))


def stored_table(
    warehouse: Warehouse, session: Session, table: FactTable, held: ExitStack
) -> duckdb.DuckDBPyRelation:
    """As last built, and read in place while `held` lasts. Until an upgrade has rebuilt it, from the rows."""
    files = warehouse.live_files(table.name)
    if not all(packs.is_readable(table, file) for file in files):
        with warehouse.catalog.read() as connection:
            agents = list_agents(connection)
        everything = Selection(include_env=True, includes_archive=False)
        rows = read_facts(warehouse, agents, [table.name], everything)[table.name].drop("from_ms")
        return _shown(table, session.cursor.from_arrow(rows.to_arrow()))
    if not files:
        return _shown(table, session.cursor.from_arrow(table.schema.to_frame().to_arrow()))
    paths = held.enter_context(warehouse.opened(files))
    return _shown(table, session.cursor.read_parquet(paths, hive_partitioning=False))


def archived_table(
    warehouse: Warehouse, table: FactTable, files: Sequence[LakeFile], where: pl.Expr | None = None
) -> pl.DataFrame:
    rows = read_archive(warehouse, files, where, [table])[table]
    with warehouse.engine.session() as session:
        shown: pl.DataFrame = _shown(table, session.cursor.from_arrow(rows.to_arrow())).pl()
    return shown


def _shown(table: FactTable, rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    return rows.project(f"*, {_HISTOGRAMS}") if table == SUMMARIES else rows
