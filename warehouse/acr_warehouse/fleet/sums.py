"""What the fleet's answers add up, of stored facts and of single rows alike."""

from dataclasses import replace
from typing import cast

import polars as pl

from acr_sdk.contracts.prices import Prices
from acr_sdk.contracts.vocabulary import COMPLETED, FAILURES
from acr_warehouse.fleet.reading import FleetReader, Sums, known_sum
from acr_warehouse.receipts.cost import PRICE_KEY, PRICED_SUMS, priced, with_price_key
from acr_warehouse.rollups.tables import FACTS, SUMMARIES

_CALLS, _STATUS = pl.col("call_count"), pl.col("status")
_IS_FAILURE = _STATUS.is_in(FAILURES)
_COUNTS = {
    "calls": _CALLS.sum(),
    "failures": pl.sum("failure_count"),
    "completed": pl.sum("completed_count"),
    "gaps": pl.sum("gap_count"),
}


def _by_outcome(facts: pl.LazyFrame) -> pl.LazyFrame:
    return facts.with_columns(
        failure_count=_CALLS * _IS_FAILURE, completed_count=_CALLS * _STATUS.is_in(COMPLETED)
    )


def _calls(rows: pl.LazyFrame) -> pl.LazyFrame:
    """As `daily_summaries.sql` counts one."""
    waited = pl.col("human_ms")
    is_prompt = pl.col("wait_kind").is_in(("approval", "probable_approval")) & (waited > 0)
    return rows.filter(~pl.col("is_turn")).with_columns(
        call_count=pl.col("is_turn").is_not_null().cast(pl.Int64),
        gap_count=pl.col("gap_ms").is_not_null().cast(pl.Int64),
        prompts=pl.when(is_prompt).then((waited + pl.col("away_ms")) / pl.col("wait_ms")),
        prompt_ms=pl.when(is_prompt).then(waited),
    )


def _of_calls(*sums: str, **others: pl.Expr) -> Sums:
    measures = {**_COUNTS, **{name: known_sum(name) for name in sums}, **others}
    columns = {name for measure in measures.values() for name in measure.meta.root_names()}
    return Sums(SUMMARIES, ("status", *columns), _calls, measures, _by_outcome)


TIMES = replace(_of_calls("wall_ms", "human_ms"), quarters=FACTS["daily_quarters"])
DURATIONS = _of_calls("measured_ms", "gap_ms")
TROUBLES = _of_calls(
    *("prompts", "prompt_ms", "probable_approval_ms"),
    refused=(_CALLS * (_STATUS == "refused")).sum(),
    failed_ms=known_sum(pl.when(_IS_FAILURE).then("wall_ms")),
)


def _turns(rows: pl.LazyFrame) -> pl.LazyFrame:
    """As `daily_usage.sql` counts one."""
    is_billed = pl.any_horizontal(pl.col("tokens_used", "cache_read_tokens", "reported_cost_usd") > 0)
    return cast(pl.LazyFrame, with_price_key(cast(pl.DataFrame, rows.filter("is_turn", is_billed))))


_TOKENS = FACTS["daily_usage"]
_USAGE = Sums(_TOKENS, (*PRICE_KEY, *PRICED_SUMS), _turns, {}, quarters=_TOKENS)


def costs(reader: FleetReader, prices: Prices, *by: str) -> pl.DataFrame:
    """Rows with `cost_usd`, which is null where the model has no price."""
    return priced(reader.read(_USAGE, *by), prices)
