"""What `acr sql` offers of the lenses. Each is computed when a query names it, for every active agent."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import polars as pl

from acr_warehouse.catalog.agents import ACTIVE, Agent, list_agents
from acr_warehouse.catalog.files import RECEIPTS
from acr_warehouse.clock import now_ms
from acr_warehouse.lenses.compute import (
    Relations,
    compute,
    query_errors,
    sql_values,
    tables_behind,
    tables_of,
    words_behind,
)
from acr_warehouse.lenses.definition import Lens
from acr_warehouse.lenses.query import LensQuery, Window, calendar_window
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.receipts.columns import receipt_columns
from acr_warehouse.rollups.reading import ROWS, Selection, read_facts
from acr_warehouse.storage.columns import Column, schema_of
from acr_warehouse.storage.step import Table
from acr_warehouse.storage.warehouse import Warehouse

_ANSWER = (
    *receipt_columns("agent_id"),
    Column("revision", pl.Int64(), "The agent's ingest counter when the row was computed."),
    Column("scope", pl.String(), "The window that the row answers: week."),
    Column("state", pl.String(), "real, or insufficient."),
    Column("body", pl.String(), "The answer's figures, as JSON."),
)


class View(NamedTuple):
    description: str
    columns: tuple[Column, ...]
    # The tables that it reads.
    after: tuple[str, ...]
    of_agents: Callable[[Warehouse, Sequence[Agent], Window], pl.DataFrame]

    def rows(self, warehouse: Warehouse, now: int | None = None) -> pl.DataFrame:
        with warehouse.catalog.read() as connection:
            agents = [agent for agent in list_agents(connection) if agent.status == ACTIVE]
        return self.of_agents(warehouse, agents, calendar_window(LensQuery(), "week", now or now_ms()))


def _answers(lens: Lens, warehouse: Warehouse, agents: Sequence[Agent], window: Window) -> pl.DataFrame:
    rows = []
    for agent in agents:
        body = compute(warehouse, [lens], agent, LensQuery(), window)[lens.name]
        rows.append(
            (agent.agent_id, agent.revision, window.scope, body["state"], msgspec.json.encode(body).decode())
        )
    return pl.DataFrame(rows, schema_of(_ANSWER), orient="row")


def _published(
    lens: Lens, table: Table, warehouse: Warehouse, agents: Sequence[Agent], window: Window
) -> pl.DataFrame:
    selection = Selection(window.start_ms, window.until_ms)
    frames = read_facts(warehouse, agents, tables_behind(table.name), selection, words_behind(table.name))
    with query_errors():
        return warehouse.engine.frame(
            Relations(frames, window).query(table.name, sql_values([lens], LensQuery(), window))
        )


def _views_of(lens: Lens) -> dict[str, View]:
    after = tuple(sorted(RECEIPTS if name == ROWS else name for name in tables_of([lens])))
    description = f"One row for each active agent. {lens.description}"
    return {
        lens.table: View(description, _ANSWER, after, partial(_answers, lens)),
        **{
            t.name: View(t.description, t.columns, after, partial(_published, lens, t))
            for t in lens.published
        },
    }


VIEWS = {name: view for lens in LENSES.values() for name, view in _views_of(lens).items()}
