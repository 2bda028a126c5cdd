"""The columns of a classified receipt: those that are stored, and the times that readers get from them."""

import polars as pl

from acr_sdk.contracts.timing import RANKS
from acr_warehouse.clock import DAY_MS
from acr_warehouse.receipts.fields import FIELDS
from acr_warehouse.storage.columns import Column, schema_of

_MS = pl.Float64()
DAY = Column("day", pl.Date(), "The UTC day on which the calls started.")
STARTED = pl.col("request_timestamp_ms")
ENDED = pl.max_horizontal("response_timestamp_ms", STARTED + pl.col("duration_ms").fill_null(0))
STARTED_DAY = (STARTED // DAY_MS).cast(pl.Int32).cast(pl.Date).alias("day")

# What `moments.with_times` gives each call and turn.
TIMES = (
    DAY,
    Column("is_failure", pl.Boolean(), "It failed, timed out or partly failed."),
    Column("is_completed", pl.Boolean(), "It succeeded or failed."),
    Column("time_class", pl.String(), "The kind of call: tool, unfinished, question, refusal or delegation."),
    Column("span_ms", _MS, "From its start to its end."),
    Column("measured_ms", _MS, "Tool time that was measured."),
    Column("gap_ms", _MS, "Tool time known only as an upper bound."),
    Column("tool_ms", _MS, "Whichever of those two it has."),
    Column("tool_start_ms", _MS, "How long after its start the tool time began."),
    Column("wait_ms", _MS, "The rest of its gap, uncut and unshared."),
    Column("wait_start_ms", _MS, "How long after its start that wait began."),
    Column("wait_kind", pl.String(), f"What was waited for: {', '.join(list(RANKS)[1:])}."),
    Column("wall_ms", _MS, "Its share of the time in which tools ran."),
    Column("human_ms", _MS, "Its share of the time waiting on the user."),
    Column("probable_approval_ms", _MS, "The part of `human_ms` for which the host named no prompt."),
    Column("overhead_ms", _MS, "Its share of the waits that were no prompt: host overhead."),
    Column("model_ms", _MS, "A turn's share of the model's time."),
    Column("hook_ms", _MS, "A turn's share of the time in which the user's hooks ran."),
    Column("total_ms", _MS, "All that it adds to its session's time, with the pause before it."),
    Column("away_ms", _MS, "Its share of what a wait lasted beyond 10 minutes. It is in no total."),
    Column("delegated_ms", _MS, "How long its subagent ran."),
)
CALL_TIMES = tuple(column.name for column in TIMES if column.name not in ("model_ms", "hook_ms"))
TURN_TIMES = ("wait_kind", "model_ms", "hook_ms", "total_ms")
# What a row claims of its session's time.
CLAIMS = ("request_timestamp_ms", "tool_start_ms", "tool_ms", "wait_kind", "wait_start_ms", "wait_ms")

# What `sequels.py` says of a failed call.
SEQUELS = (
    Column("is_retried", pl.Boolean(), "It failed, and its thread tried the same operation within 30 s."),
    Column(
        "recovery", pl.String(), "A failure and the calls after it: their targets and operations, as JSON."
    ),
    Column("recovery_ms", _MS, "From the failure's start to the end of the last of those calls."),
    Column("is_recovered", pl.Boolean(), "The last of those calls was the failed operation, and it worked."),
)
_STORED_TIMES = ("time_class", "gap_ms", "tool_start_ms", "wait_ms", "wait_start_ms", "wait_kind", "away_ms")
# What is stored beside the fields. Shares are kept as what was given up, since that is mostly nothing.
CLASSIFIED = (
    *(column for column in TIMES if column.name in (*_STORED_TIMES, "delegated_ms")),
    Column("is_measured", pl.Boolean(), "Its `duration_ms` is tool time."),
    Column("tool_shared_ms", _MS, "The part of its tool time that other calls own."),
    Column("wait_shared_ms", _MS, "The part of its wait that others own, or that is away."),
    Column("pause_ms", _MS, "The pause that it ended, unless its session had gone idle."),
    *SEQUELS,
)
STORED = (*(Column(field.name, field.dtype, field.description) for field in FIELDS), *CLASSIFIED)
STORED_SCHEMA = schema_of(STORED)
BY_NAME = {column.name: column for column in (*STORED, *TIMES)}


def receipt_columns(*names: str) -> list[Column]:
    """Columns that mean what the receipt's of that name means."""
    return [BY_NAME[name] for name in names]


LATE_CLAIMS = Column(
    "late_claims",
    pl.List(pl.Struct(schema_of(receipt_columns(*CLAIMS)))),
    "The times of the day's last calls and turns, with which the next day's share any overlap.",
)
