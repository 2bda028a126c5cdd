"""An agent's own rows, as files that other tools read."""

import io
import json

import polars as pl

from acr_sdk.contracts.formatting import spreadsheet_cell
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.lenses.query import one_of
from acr_warehouse.receipts.columns import CALL_TIMES, STARTED, TURN_TIMES
from acr_warehouse.receipts.current import list_files, of_agents, read_rows
from acr_warehouse.receipts.fields import CALL_FIELDS, TURN_FIELDS
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.rollups.shown import ARCHIVED_TABLES, archived_table
from acr_warehouse.storage.warehouse import Warehouse

TABLES = ("receipts", "turns", "archived_summaries", "archived_sessions")
MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "csv": "text/csv", "jsonl": "application/jsonl"}


def export(
    warehouse: Warehouse, agent: Agent, table: str, file_format: str, start_ms: int | None, end_ms: int | None
) -> bytes:
    one_of("table", table, TABLES)
    one_of("format", file_format, tuple(MEDIA_TYPES))
    if table in ("receipts", "turns"):
        fields = TURN_FIELDS if table == "turns" else CALL_FIELDS
        rows = recovering(warehouse, lambda: read_rows(warehouse, [agent], start_ms, end_ms)).filter(
            pl.col("is_turn") == (table == "turns")
        )
        times = TURN_TIMES if table == "turns" else CALL_TIMES
        frame = rows.sort(STARTED, "receipt_id").select(*(field.name for field in fields), *times)
    else:
        frame = recovering(
            warehouse,
            lambda: archived_table(
                warehouse,
                ARCHIVED_TABLES[table],
                list_files(warehouse, [agent], start_ms, end_ms),
                of_agents([agent]),
            ),
        ).sort("day", maintain_order=True)
    output = io.BytesIO()
    if file_format == "parquet":
        frame.write_parquet(output)
    elif file_format == "jsonl":
        frame.write_ndjson(output)
    else:
        frame.select(_as_cells(column) for column in frame).write_csv(output)
    return output.getvalue()


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        cells = [None if cell is None else json.dumps(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype == pl.String:
        risky = {text: safe for text in column.unique() if (safe := spreadsheet_cell(text)) != text}
        return column.replace(risky) if risky else column
    return column
