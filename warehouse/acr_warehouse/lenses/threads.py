"""What came after each failure, for the lenses that infer retries and chains.

A thread is a session's main line of work, or one of its subagents. A call without a time of its own has
no place in one. This is Polars, because sorting row numbers costs a fraction of DuckDB's window functions.
"""

import polars as pl

from acr_warehouse.storage.engine import hash_of

_THREAD = ("agent_id", "session_id", "subagent_id")
_KIND = ("target_system_id", "operation")
_FACTS = (*_KIND, "request_timestamp_ms", "span_ms")
THREAD_COLUMNS = (*_THREAD, *_KIND, "receipt_id", "is_time_approximate", "retry_count", "chain_id")
_IS_TIMED = pl.col("is_time_approximate").ne_missing(True)
_CHAIN_STEPS = 4


def followed_failures(calls: pl.DataFrame) -> pl.DataFrame:
    """One row for each failure and each of the next four calls in its thread. None names a chain."""
    pairs = _pairs(calls, _IS_TIMED & pl.col("chain_id").is_null(), _THREAD, _CHAIN_STEPS)
    return _described(calls, pairs, "is_completed", "is_failure")


def repeated_failures(calls: pl.DataFrame) -> pl.DataFrame:
    """One row for each failure whose operation its thread tried again, with that next try."""
    return _described(calls, _pairs(calls, _IS_TIMED, (*_THREAD, *_KIND), 1), "wall_ms", "retry_count")


def _pairs(calls: pl.DataFrame, among: pl.Expr, thread: tuple[str, ...], steps: int) -> pl.DataFrame:
    """The row numbers of each `failure`, and of the `next` call at each `step` after it."""
    placed = (
        calls.lazy()
        .with_row_index("failure")
        .filter(among)
        .select("failure", "is_failure", "request_timestamp_ms", "receipt_id", thread=hash_of(thread))
        .filter(pl.col("thread").is_in(pl.col("thread").filter("is_failure").implode()))
        .collect()
    )
    order = placed.select(pl.arg_sort_by("thread", "request_timestamp_ms", "receipt_id")).to_series()
    in_order = placed.select("failure", "is_failure", "thread")[order]
    return pl.concat(
        in_order.lazy()
        .with_columns(next=pl.col("failure").shift(-step))
        .filter("is_failure", pl.col("thread") == pl.col("thread").shift(-step))
        .select("failure", "next", step=step)
        for step in range(1, steps + 1)
    ).collect()


def _described(calls: pl.DataFrame, pairs: pl.DataFrame, *also: str) -> pl.DataFrame:
    facts = calls[["agent_id", *_FACTS, *also]]
    later = facts[pairs["next"]].rename(lambda name: f"next_{name}")
    return pairs.hstack(facts[pairs["failure"]]).hstack(later)
