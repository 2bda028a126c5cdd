"""Single calls and turns as analysts get them: with their times, and their cost at today's prices."""

from collections.abc import Collection, Sequence

import polars as pl

from acr_sdk.contracts.prices import Prices
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.receipts.columns import BY_NAME, CALL_TIMES, TURN_TIMES
from acr_warehouse.receipts.cost import PRICED_SUMS, priced, with_maker
from acr_warehouse.receipts.fields import CALL_FIELDS, TURN_FIELDS
from acr_warehouse.receipts.window import read_rows
from acr_warehouse.storage.warehouse import Warehouse

COST, DECISION_COST = "cost_usd", "decision_cost_usd"
_PRICED_BY = (*PRICED_SUMS, "model", "turn_kind", "is_fast", "operation", "session_id", "subagent_id")
# A turn ends before the call that it made starts, so that turn can lie before a window.
_LOOKED_BACK_MS = 3_600_000


def _schema(*names: str, **others: pl.DataType) -> pl.Schema:
    return pl.Schema({**{name: BY_NAME[name].dtype for name in names}, **others})


RECEIPTS = _schema(*(field.name for field in CALL_FIELDS))
CALLS = _schema(*RECEIPTS, *CALL_TIMES, **{DECISION_COST: pl.Float64()})
TURNS = _schema(*(field.name for field in TURN_FIELDS), "day", *TURN_TIMES, **{COST: pl.Float64()})


def calls_or_turns(
    warehouse: Warehouse,
    agents: Sequence[Agent],
    columns: Collection[str],
    start_ms: int | None = None,
    end_ms: int | None = None,
    *,
    is_turn: bool,
) -> pl.DataFrame:
    """Only what `columns` needs is read."""
    is_priced = COST in columns or DECISION_COST in columns
    first_ms = start_ms and start_ms - _LOOKED_BACK_MS * (DECISION_COST in columns)
    rows = read_rows(warehouse, agents, first_ms, end_ms, {*columns, *_PRICED_BY * is_priced})
    found = rows.filter(pl.col("request_timestamp_ms") >= (start_ms or 0), is_turn=is_turn)
    if not is_priced:
        return found.select(columns)
    prices = Prices(warehouse.settings.home)
    if is_turn:
        return priced(found, prices).select(columns)
    made = with_maker(found, priced(rows.filter("is_turn"), prices), COST)
    return made.with_columns((pl.col(COST) * pl.col("share")).alias(DECISION_COST)).select(columns)


def has_price(columns: Collection[str]) -> bool:
    return {"tier", *PRICED_SUMS} <= set(columns)


def with_cost(warehouse: Warehouse, facts: pl.DataFrame) -> pl.DataFrame:
    """Prices a fact table of tokens. Any other is as it was."""
    if not has_price(facts.columns):
        return facts
    return priced(facts, Prices(warehouse.settings.home)).select(*facts.columns, COST)
