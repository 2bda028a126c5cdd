"""What came after each failure: whether it was retried, and the calls that made up for it.

A thread is a session's main line of work, or one of its subagents. A call without a time of its own has
no place in one, and `other` stands for many programs, so it is never the same operation.
"""

import polars as pl

from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS
from acr_warehouse.receipts.columns import SEQUELS, STARTED
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.engine import hash_of

_KIND = ("target_system_id", "operation")
FACTS = (*_KIND, "receipt_id", "subagent_id", "is_time_approximate", "retry_count", "chain_id")
RETRY_WINDOW_MS = 30_000
_STEPS = 4
_SCHEMA = schema_of(SEQUELS)
_THREAD, _IS_FAILURE = pl.col("thread"), pl.col("is_failure")


def of_failures(rows: pl.DataFrame) -> pl.DataFrame:
    """The SEQUELS of each row. `rows` have the FACTS, what the rule for one call says, and `session`."""
    if not rows["is_failure"].any():
        return _SCHEMA.to_frame().clear(rows.height)
    calls = (
        rows.lazy()
        .with_row_index("row")
        .filter(~pl.col("is_turn"), pl.col("is_time_approximate").ne_missing(True))
        .select(
            *("row", "receipt_id", STARTED, _IS_FAILURE),
            thread=pl.col("session") ^ pl.col("subagent_id").hash(),
            kind=hash_of(_KIND),
            end=STARTED + pl.col("span_ms").fill_null(0),
            is_named=pl.col("operation").ne_missing("other"),
            is_success=pl.col("is_completed") & ~_IS_FAILURE,
            is_unchained=pl.col("chain_id").is_null(),
            reports_none=pl.col("retry_count").fill_null(0) == 0,
        )
        .filter(_THREAD.is_in(_THREAD.filter(_IS_FAILURE).implode()))
        .sort("thread", STARTED, "receipt_id")
        .drop("receipt_id")
        .collect()
    )
    found = _recoveries(calls.filter("is_unchained"), rows[list(_KIND)])
    return (
        pl.int_range(rows.height, dtype=pl.UInt32, eager=True)
        .to_frame("row")
        .join(found, on="row", how="left", maintain_order="left")
        .with_columns(is_retried=pl.when(pl.col("row").is_in(_retried(calls).implode())).then(True))
        .select(_SCHEMA.names())
    )


def _retried(calls: pl.DataFrame) -> pl.Series:
    """Failures whose operation's next call began soon after their end, and reports no retries itself."""
    alike = calls.with_columns(_THREAD ^ pl.col("kind")).sort("thread", maintain_order=True)
    is_soon = (STARTED.shift(-1) - pl.col("end")).is_between(0, RETRY_WINDOW_MS)
    is_next = (_THREAD.shift(-1) == _THREAD) & is_soon & pl.col("reports_none").shift(-1)
    return alike.filter(_IS_FAILURE, "is_named", is_next)["row"]


def _recoveries(calls: pl.DataFrame, kinds: pl.DataFrame) -> pl.DataFrame:
    """Of a failure's next four calls, those count that began after its end and before the session went idle.

    They run to the first that tries the same operation again, or else end with the first. A step that
    repeats in between is listed once.
    """
    places = calls["is_failure"].arg_true()
    pairs = pl.DataFrame({"at": places}).join(pl.DataFrame({"step": range(1, _STEPS + 1)}), how="cross")
    pairs = pairs.select("at", next=pl.col("at") + pl.col("step")).filter(pl.col("next") < calls.height)
    pairs = pairs.sort("at", "next")
    is_first, is_again = pl.col("row").ne_missing(pl.col("row").shift()), pl.col("is_again")
    steps = (
        calls[pairs["at"]]
        .hstack(calls[pairs["next"]].rename(lambda name: f"next_{name}"))
        .lazy()
        .filter(
            pl.col("next_thread") == _THREAD,
            (pl.col("next_request_timestamp_ms") - pl.col("end")).is_between(0, IDLE_SPLIT_MS),
        )
        .with_columns(
            is_again=pl.col("is_named") & (pl.col("next_kind") == pl.col("kind")), is_first=is_first
        )
        .with_columns(place=pl.int_range(pl.len()))
        .filter(
            pl.col("is_first")
            | (
                (pl.col("place") <= pl.when(is_again).then("place").min().over("row"))
                & (pl.col("next_kind") != pl.col("next_kind").shift())
            )
        )
        .collect()
    )
    # The failure itself is its chain's first step.
    members = pl.concat(
        [steps.filter("is_first").select("row", member="row"), steps.select("row", member="next_row")]
    )
    chains = (
        members.hstack(kinds[members["member"]])
        .group_by("row")
        .agg(targets="target_system_id", operations="operation")
        .select("row", recovery=pl.struct("targets", "operations").struct.json_encode())
    )
    ends = steps.unique("row", keep="last").select(
        "row", recovery_ms=pl.col("next_end") - STARTED, is_recovered=is_again & pl.col("next_is_success")
    )
    return chains.join(ends, on="row")
