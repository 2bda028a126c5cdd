"""An agent's rows, or a fleet's, as files that other tools read."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import polars as pl
import pyarrow.parquet as pq

from acr_sdk.contracts.formatting import spreadsheet_cell
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.lenses.query import one_of
from acr_warehouse.queries import rows
from acr_warehouse.queries.catalog_tables import AGENTS, rows_of_query
from acr_warehouse.queries.tables import shards
from acr_warehouse.receipts.columns import STARTED
from acr_warehouse.receipts.window import days_of, list_files, of_agents
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.rollups.shown import ARCHIVED_TABLES, archived_table
from acr_warehouse.storage.warehouse import Warehouse

TABLES = ("receipts", "turns", "agents", *ARCHIVED_TABLES)
MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "csv": "text/csv", "jsonl": "application/jsonl"}


def export(
    warehouse: Warehouse,
    agents: Sequence[Agent],
    table: str,
    file_format: str,
    start_ms: int | None,
    end_ms: int | None,
    output: IO[bytes],
) -> None:
    """One shard is in memory at a time."""
    one_of("table", table, TABLES)
    one_of("format", file_format, tuple(MEDIA_TYPES))
    frames = (
        recovering(warehouse, partial(_rows, warehouse, some, table, start_ms, end_ms))
        for some in shards(agents)
    )
    if file_format == "parquet":
        return _write_parquet(frames, output)
    for number, frame in enumerate(frames):
        if file_format == "jsonl":
            output.write(frame.write_ndjson().encode())
        else:
            cells = frame.select(_as_cells(column) for column in frame)
            output.write(cells.write_csv(include_header=not number).encode())
    return None


def _rows(
    warehouse: Warehouse, agents: list[Agent], table: str, start_ms: int | None, end_ms: int | None
) -> pl.DataFrame:
    if table == "agents":
        theirs = AGENTS.where(AGENTS.selected_columns.agent_id.in_([agent.agent_id for agent in agents]))
        # A member's label is for the operator alone, who has `acr operator agents`.
        return rows_of_query(warehouse, theirs).drop("member").sort("agent_id")
    if table in ARCHIVED_TABLES:
        files = list_files(warehouse, agents, start_ms, end_ms) if agents else []
        facts = archived_table(
            warehouse, ARCHIVED_TABLES[table], files, of_agents(agents) if agents else None
        )
        facts = facts.filter(pl.col("day").is_between(*days_of(start_ms, end_ms)))
        return rows.with_cost(warehouse, facts).sort("day", maintain_order=True)
    columns = (rows.TURNS if table == "turns" else rows.CALLS).names()
    found = rows.calls_or_turns(warehouse, agents, columns, start_ms, end_ms, is_turn=table == "turns")
    return found.sort(STARTED, "receipt_id")


def _write_parquet(frames: Iterator[pl.DataFrame], output: IO[bytes]) -> None:
    first = next(frames).to_arrow()
    with pq.ParquetWriter(output, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(frame.to_arrow().cast(first.schema))


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        cells = [None if cell is None else json.dumps(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype == pl.String:
        risky = {text: safe for text in column.unique() if (safe := spreadsheet_cell(text)) != text}
        return column.replace(risky) if risky else column
    return column
