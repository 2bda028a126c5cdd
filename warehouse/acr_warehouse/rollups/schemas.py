"""The columns of the derived tables. Archived days keep those of the daily ones for good."""

from typing import NamedTuple

import polars as pl

from acr_sdk.contracts.timing import RANKS
from acr_warehouse.receipts.fields import FIELDS


class Column(NamedTuple):
    name: str
    dtype: pl.DataType
    description: str


def receipt_columns(*names: str) -> list[Column]:
    """Columns that mean what the receipt's field of that name means."""
    fields = {field.name: field for field in FIELDS}
    return [Column(name, fields[name].dtype, fields[name].description) for name in names]


def schema_of(columns: tuple[Column, ...]) -> pl.Schema:
    return pl.Schema({column.name: column.dtype for column in columns})


_DAY = Column("day", pl.Date(), "The UTC day on which the calls started.")
_COUNT, _MS = pl.Int64(), pl.Float64()
_HISTOGRAM = pl.List(pl.Struct({"bucket": pl.Int16, "calls": pl.Int64}))

_CLASS = Column(
    "time_class", pl.String(), "The kind of call: tool, unfinished, question, refusal or delegation."
)

# What `moments.py` adds to each call and turn.
TIMES = (
    _DAY,
    Column("is_failure", pl.Boolean(), "It failed, timed out or partly failed."),
    Column("is_completed", pl.Boolean(), "It succeeded or failed."),
    _CLASS,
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
    Column("total_ms", _MS, "All that it adds to its session's time, with the pause before it."),
    Column("away_ms", _MS, "Its share of what a wait lasted beyond 10 minutes. It is in no total."),
    Column("delegated_ms", _MS, "How long its subagent ran."),
)
CALL_TIMES = tuple(column.name for column in TIMES if column.name != "model_ms")
TURN_TIMES = ("model_ms", "total_ms")
# What a row claims of its session's time.
CLAIMS = ("request_timestamp_ms", "tool_start_ms", "tool_ms", "wait_kind", "wait_start_ms", "wait_ms")
_TYPES = schema_of((*receipt_columns("request_timestamp_ms"), *TIMES))

SUMMARIES = (
    *receipt_columns("agent_id"),
    _DAY,
    *receipt_columns("host", "project", "label", "source", "category", "target_system_id", "operation"),
    *receipt_columns("status", "error_code"),
    _CLASS,
    Column("call_count", _COUNT, "Calls."),
    Column("anomaly_count", _COUNT, "Calls flagged as anomalous."),
    Column("piped_count", _COUNT, "Shell calls whose exit status a filter hid."),
    Column("measured_count", _COUNT, "Calls with a measured duration."),
    Column("measured_ms", _MS, "Sum of measured tool time."),
    Column("gap_count", _COUNT, "Calls timed only by the gap between two timestamps."),
    Column("gap_ms", _MS, "Sum of tool time known only as an upper bound."),
    Column("wall_ms", _MS, "Their share of the time in which tools ran."),
    Column("human_ms", _MS, "Their share of the time waiting on the user."),
    Column("probable_approval_ms", _MS, "The part of `human_ms` for which the host named no prompt."),
    Column("overhead_ms", _MS, "Their share of host overhead."),
    Column("away_ms", _MS, "What their waits lasted beyond 10 minutes."),
    Column("delegated_ms", _MS, "Sum of the time for which subagents ran."),
    Column("tokens_used", _COUNT, "Sum of the tokens that calls reported."),
    Column("attributed_tokens", _COUNT, "Sum of `tokens_used`, or else `decision_tokens`."),
    Column("retry_count", _COUNT, "Sum of reported retries."),
    Column("retry_ms", _MS, "Sum of reported retries, each costing its call's tool time."),
    Column("queue_wait_ms", _MS, "Sum of reported queue wait."),
    Column("chain_queue_ms", _MS, "The part of `queue_wait_ms` in chained calls."),
    Column("first_call_ms", _COUNT, "When the first call started."),
    Column("last_call_ms", _COUNT, "When the last call started."),
    Column("measured_histogram", _HISTOGRAM, "Measured durations; bucket b spans 1.02^(b-1) to 1.02^b ms."),
    Column("gap_histogram", _HISTOGRAM, "Upper bounds, in the same buckets."),
)

SESSIONS = (
    *receipt_columns("agent_id"),
    _DAY,
    *receipt_columns("session_id", "host", "project", "label", "source"),
    Column("call_count", _COUNT, "Calls."),
    Column("turn_count", _COUNT, "Model messages."),
    Column("tokens_used", _COUNT, "Tokens of those messages: input, cache writes and output."),
    Column("cache_read_tokens", _COUNT, "Tokens that they read from the prompt cache."),
    Column("tools_ms", _MS, "Waiting time: during which at least one tool ran."),
    Column("waiting_on_you_ms", _MS, "Time waiting on the user while no tool ran."),
    Column("model_ms", _MS, "Time in which only the model worked."),
    Column("overhead_ms", _MS, "Time in waits that were no prompt."),
    Column("total_ms", _MS, "Length of the bursts of work. Less `waiting_on_you_ms`, it is active time."),
    Column("away_ms", _MS, "What waits lasted beyond 10 minutes. It is in no total."),
    Column(
        "late_claims",
        pl.List(pl.Struct({name: _TYPES[name] for name in CLAIMS})),
        "The times of the day's last calls and turns, with which the next day's share any overlap.",
    ),
)

SUMMARIES_SCHEMA = schema_of(SUMMARIES)
SESSIONS_SCHEMA = schema_of(SESSIONS)

LENS = (
    *receipt_columns("agent_id"),
    Column("revision", _COUNT, "The agent's ingest counter when the row was computed."),
    Column("scope", pl.String(), "The window that the row answers."),
    Column("state", pl.String(), "real, or insufficient."),
    Column("body", pl.String(), "The answer, as the JSON that the route serves."),
)
LENS_SCHEMA = schema_of(LENS)
