"""What came after each failure: whether it was retried, and the calls that made up for it.

A thread is a session's main line of work, or one of its subagents. A call without a time of its own has
no place in one, and `other` stands for many programs, so it is never the same operation.
"""

import polars as pl

from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS
from acr_warehouse.receipts.columns import SEQUELS, STARTED
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.engine import hash_of
from acr_warehouse.storage.ordering import numbered, order_of, places_of

_KIND = ("target_system_id", "operation")
FACTS = (*_KIND, "receipt_id", "subagent_id", "is_time_approximate", "retry_count", "chain_id")
RETRY_WINDOW_MS = 30_000
_STEPS = 4
_SCHEMA = schema_of(SEQUELS)
_THREAD, _IS_FAILURE = pl.col("thread"), pl.col("is_failure")
_CALLS = [
    *(pl.row_index("row"), pl.col("receipt_id"), STARTED, _IS_FAILURE),
    (~pl.col("is_turn") & pl.col("is_time_approximate").ne_missing(True)).alias("is_placed"),
    (pl.col("session") ^ pl.col("subagent_id").hash()).alias("thread"),
    hash_of(_KIND).alias("kind"),
    (STARTED + pl.col("span_ms").fill_null(0)).alias("end"),
    pl.col("operation").ne_missing("other").alias("is_named"),
    (pl.col("is_completed") & ~_IS_FAILURE).alias("is_success"),
    pl.col("chain_id").is_null().alias("is_unchained"),
    (pl.col("retry_count").fill_null(0) == 0).alias("reports_none"),
]


def of_failures(rows: pl.DataFrame) -> pl.DataFrame:
    """The SEQUELS of each row. `rows` have the FACTS, what the rule for one call says, and `session`."""
    if not rows["is_failure"].any():
        return _SCHEMA.to_frame().clear(rows.height)
    calls = rows.select(_CALLS).filter("is_placed")
    calls = calls.filter(calls["thread"].is_in(calls["thread"].filter(calls["is_failure"]).implode()))
    order = order_of(numbered(calls["thread"]), calls["request_timestamp_ms"], calls["receipt_id"])
    calls = calls.drop("receipt_id", "is_placed")[order]
    found = _recoveries(calls.filter("is_unchained"), rows[list(_KIND)])
    sequels = found[_SCHEMA.names()[1:]][places_of(found["row"], rows.height)]
    is_retried = pl.repeat(None, rows.height, dtype=pl.Boolean, eager=True).scatter(
        _retried(calls).sort(), True
    )
    return sequels.insert_column(0, is_retried.alias("is_retried"))


def _retried(calls: pl.DataFrame) -> pl.Series:
    """Failures whose operation's next call began soon after their end, and reports no retries itself."""
    alike = calls.with_columns(_THREAD ^ pl.col("kind"))
    failed = alike["thread"].filter(alike["is_failure"]).implode()
    alike = alike.filter(alike["thread"].is_in(failed)).sort("thread", maintain_order=True)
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
