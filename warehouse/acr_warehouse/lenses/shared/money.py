"""What lenses that give a price share."""

from collections.abc import Iterable, Mapping

import polars as pl

from acr_sdk.contracts.prices import Prices
from acr_sdk.errors import ACRError
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.lenses.definition import Body, Evidence, insufficient
from acr_warehouse.receipts.cost import PRICE_KEY, PRICED_SUMS, priced
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse


def with_pricing(columns: set[str]) -> set[str]:
    """The columns to read, if SQL that names these is to find a cost."""
    return {*columns, *PRICE_KEY, *PRICED_SUMS} if "cost_usd" in columns else columns


def with_costs(warehouse: Warehouse, frames: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    billed = [name for name, rows in frames.items() if set(rows.columns) >= {*PRICE_KEY}]
    try:
        prices = Prices(warehouse.settings.home) if billed else None
    except ACRError as error:
        raise InvalidQueryError(str(error)) from None
    return {**frames, **{name: priced(frames[name], prices) for name in billed if prices}}


def usd(amount: float | None) -> float | None:
    """Rounded, so that the order of a sum never shows in an answer."""
    return None if amount is None else round(amount, 7) + 0.0


def total_usd(rows: Iterable[Row], column: str) -> float | None:
    known = [row[column] for row in rows if row[column] is not None]
    return usd(sum(known)) if known else None


def has_messages(session_costs: Iterable[Row]) -> bool:
    return any(row["message_count"] for row in session_costs)


def no_usage(evidence: Evidence) -> Body:
    sources = "Tokens come from transcripts (`acr import`), `acr.turn()` in an SDK, or OTLP's model spans."
    if evidence.window.session_id:
        return insufficient(f"No request of this session was billed, or none was recorded. {sources}")
    is_everything = evidence.window.scope == "all" and not evidence.query.filters
    widen = "" if is_everything else " Try scope `all`, without filters."
    return insufficient(f"No model turn here has token counts.{widen} {sources}")
