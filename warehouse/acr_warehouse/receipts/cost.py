"""Prices turns, or sums of them. Cost is never stored, so a changed price holds for all history at once."""

from functools import cache

import polars as pl

from acr_sdk.contracts.prices import TIERS, Prices, Rates
from acr_warehouse.clock import HOUR_MS

# Turns that agree in these can be summed first, and priced afterwards.
PRICE_KEY = ("model", "hour_ms", "tier", "is_fast")
PRICED_SUMS = (
    *("input_tokens", "output_tokens", "cache_write_tokens", "cache_write_1h_tokens", "cache_read_tokens"),
    *("web_searches", "reported_cost_usd"),
)
REQUEST_TOKENS = pl.sum_horizontal("input_tokens", "cache_write_tokens", "cache_read_tokens")
_THREAD = ("agent_id", "session_id", "subagent_id")
_RATES = pl.Schema({f"rate_{name}": pl.Float64 for name in Rates._fields})
_KINDS = ("cost", "input", "output", "cache_read", "cache_write", "cache_saved")
_NO_COSTS = pl.DataFrame(schema={**_RATES, **{f"{kind}_usd": pl.Float64 for kind in _KINDS}})


def with_price_key(turns: pl.DataFrame) -> pl.DataFrame:
    size = pl.when(pl.col("turn_kind").ne_missing("totals")).then(REQUEST_TOKENS)
    return turns.with_columns(
        pl.col("is_fast").fill_null(False),
        hour_ms=pl.col("request_timestamp_ms") // HOUR_MS * HOUR_MS,
        tier=pl.max_horizontal(pl.when(size > tier).then(tier).otherwise(0) for tier in TIERS),
    )


def with_rates(rows: pl.DataFrame, prices: Prices) -> pl.DataFrame:
    """Adds `rate_input` and the other `Rates` to rows with the PRICE_KEY. Null where there is no price."""
    keys = rows.select(PRICE_KEY).unique()
    found = [prices.rates(*key) or (None,) * len(Rates._fields) for key in keys.iter_rows()]
    rates = pl.DataFrame(found, _RATES, orient="row")
    return rows.join(keys.hstack(rates), PRICE_KEY, "left", maintain_order="left")


def priced(rows: pl.DataFrame, prices: Prices) -> pl.DataFrame:
    """Adds `cost_usd`, null if unpriced, and its parts, to turns or to the PRICED_SUMS of each PRICE_KEY."""
    if rows.is_empty() and "tier" in rows.columns:  # The sums below cost as much to plan for no rows.
        return rows.hstack(_NO_COSTS)
    rated = with_rates(rows if "tier" in rows.columns else with_price_key(rows), prices)
    return rated.with_columns(**_costs(frozenset(PRICED_SUMS).intersection(rows.columns)))


@cache
def _costs(given: frozenset[str]) -> dict[str, pl.Expr]:
    """From the rates, and those of the PRICED_SUMS that rows have."""

    def count(name: str) -> pl.Expr:
        return pl.col(name).fill_null(0) if name in given else pl.lit(0)

    def cost(kind: str) -> pl.Expr:
        return count(f"{kind}_tokens") * pl.col(f"rate_{kind}") / 1e6

    kept_longer = pl.min_horizontal(count("cache_write_1h_tokens"), count("cache_write_tokens"))
    surcharge = kept_longer * (pl.col("rate_cache_write_1h") - pl.col("rate_cache_write")) / 1e6
    parts = {kind: cost(kind) for kind in ("input", "output", "cache_read")}
    parts["cache_write"] = cost("cache_write") + surcharge
    listed = sum(parts.values(), count("web_searches") * pl.col("rate_web_search"))
    as_uncached = (count("cache_read_tokens") + count("cache_write_tokens")) * pl.col("rate_input") / 1e6
    parts["cache_saved"] = as_uncached - parts["cache_read"] - parts["cache_write"]
    is_itemised = pl.any_horizontal(pl.col("^(input|output)_tokens$").is_not_null())
    # Some hosts write 0 for a cost that they do not know.
    reported = pl.when(count("reported_cost_usd") > 0).then(count("reported_cost_usd"))
    return {
        "cost_usd": pl.coalesce(pl.when(is_itemised).then(listed), reported),
        **{f"{kind}_usd": pl.when(is_itemised).then(part) for kind, part in parts.items()},
    }


def with_maker(calls: pl.DataFrame, turns: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Adds `columns` of the message that made each call, and `share`: one over the calls that it made.

    That is the last message of the call's thread to begin before it.
    """

    def thread(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(_thread=pl.struct(_THREAD).hash())

    is_message = pl.col("turn_kind").is_null() & pl.col("operation").is_null()
    makers = thread(turns.filter(is_message, pl.col("session_id").is_not_null())).select(
        "_thread",
        *columns,
        # One that begins as a call is made answers an earlier call, unless it also ends then.
        _since=pl.min_horizontal(pl.col("request_timestamp_ms") + 1, "response_timestamp_ms"),
        _maker=pl.int_range(pl.len()),
    )
    return (
        thread(calls.with_row_index("_row"))
        .sort("request_timestamp_ms")
        .join_asof(
            makers.sort("_since"),
            left_on="request_timestamp_ms",
            right_on="_since",
            by="_thread",
            check_sortedness=False,
        )
        .with_columns(share=pl.when(pl.col("_maker").is_not_null()).then(1 / pl.len().over("_maker")))
        .sort("_row")
        .drop("_row", "_thread", "_since", "_maker")
    )
