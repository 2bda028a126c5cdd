"""Every table that analysts can query. None is read before a query names it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import polars as pl

from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.lenses.views import VIEWS
from acr_warehouse.queries import rows
from acr_warehouse.queries.catalog_tables import CATALOG_TABLES, rows_of_query, schema_of_query
from acr_warehouse.receipts.window import by_shard
from acr_warehouse.rollups.shown import ARCHIVED_TABLES, archived_table, stored_table
from acr_warehouse.rollups.tables import FACTS, SUMMARIES, FactTable
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.warehouse import Warehouse

_TURN_ID = {"receipt_id": "turn_id"}
_HISTOGRAM = pl.List(pl.Struct({"bucket": pl.Int16, "calls": pl.Int64}))


class Source(NamedTuple):
    schema: pl.Schema
    # Gives rows with at least these columns.
    read: Callable[[Sequence[str]], pl.DataFrame]


def sources(warehouse: Warehouse) -> dict[str, Source]:
    found = {
        table.name: _lake_table(warehouse, table.name, schema_of(table.columns))
        for step in STEPS
        for table in step.tables
        if table.columns
    }
    for table in FACTS.values():
        schema = _shown_schema(table)
        found[table.name] = Source(schema, partial(_stored, warehouse, table))
        found[table.archived_name] = Source(schema, partial(_archived, warehouse, table.archived_name))
    for name, view in VIEWS.items():
        found[name] = Source(schema_of(view.columns), partial(lambda view, _: view.rows(warehouse), view))
    for name, query in CATALOG_TABLES.items():
        read = partial(lambda query, _: rows_of_query(warehouse, query), query)
        found[name] = Source(schema_of_query(query), read)
    turns = pl.Schema({_TURN_ID.get(name, name): dtype for name, dtype in rows.TURNS.items()})
    found["receipts"] = Source(rows.RECEIPTS, partial(_single, warehouse, False))
    found["calls"] = Source(rows.CALLS, partial(_single, warehouse, False))
    found["turns"] = Source(turns, partial(_single, warehouse, True))
    return dict(sorted(found.items()))


def _shown_schema(table: FactTable) -> pl.Schema:
    histograms = {"measured_histogram": _HISTOGRAM, "gap_histogram": _HISTOGRAM} if table == SUMMARIES else {}
    cost = {rows.COST: pl.Float64()} if rows.has_price(table.schema) else {}
    return pl.Schema({**table.schema, **histograms, **cost})


def _lake_table(warehouse: Warehouse, name: str, schema: pl.Schema) -> Source:
    return Source(schema, lambda columns: warehouse.read(warehouse.live_files(name), schema, columns=columns))


def _stored(warehouse: Warehouse, table: FactTable, columns: Sequence[str]) -> pl.DataFrame:
    with ExitStack() as held, warehouse.engine.session() as session:
        relation = stored_table(warehouse, session, table, held)
        facts: pl.DataFrame = (relation if rows.COST in columns else relation.select(*columns)).pl()
    return rows.with_cost(warehouse, facts)


def _archived(warehouse: Warehouse, name: str, _: Sequence[str]) -> pl.DataFrame:
    return rows.with_cost(warehouse, archived_table(warehouse, ARCHIVED_TABLES[name], warehouse.live_files()))


def _single(warehouse: Warehouse, is_turn: bool, columns: Sequence[str]) -> pl.DataFrame:
    """One shard at a time, so that only the columns asked for are held of them all."""
    stored = ["receipt_id" if name == "turn_id" else name for name in columns]
    with warehouse.catalog.read() as connection:
        agents = list_agents(connection)
    found = pl.concat(
        rows.calls_or_turns(warehouse, some, stored, is_turn=is_turn) for some in shards(agents)
    )
    return found.rename(_TURN_ID, strict=False) if is_turn else found


def shards(agents: Sequence[Agent]) -> Iterator[list[Agent]]:
    """At least one, so that no agents give a table without rows."""
    yield from by_shard(agents) or [[]]
