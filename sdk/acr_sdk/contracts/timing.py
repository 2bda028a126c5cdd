"""Whose time it is: the rule for one call, and the order that settles a moment which several claim."""

from functools import cache
from pathlib import Path
from string import Template
from typing import Final

from acr_sdk.contracts import vocabulary

# The stored fields that the rule reads.
FACTS: Final = (
    *("is_turn", "turn_kind", "host", "target_system_id", "operation", "status", "duration_ms"),
    *("request_timestamp_ms", "response_timestamp_ms", "ready_timestamp_ms", "timeout_ms"),
    *("can_prompt", "is_prompted", "is_background"),
)

# What holds a session up besides messages and calls. All but the user's hooks is the model's time.
DELAYS: Final = ("backoff", "compaction", "hook")
OF_MODEL: Final = ("model", "backoff", "compaction")

# A moment goes to the claims of the lowest rank, in equal shares. What is known outranks what is inferred.
RANKS: Final = {
    "tool": 0,
    **dict.fromkeys(("question", "refusal", "approval"), 1),
    **dict.fromkeys(DELAYS, 2),
    "model": 3,
    "probable_approval": 4,
    "overhead": 5,
    # A subagent's run owns only what its own calls and turns leave open.
    "subagent": 6,
    "measured_subagent": 7,
}
ON_YOU: Final = ("question", "refusal", "approval", "probable_approval")
# An unbroken stretch of one of these counts up to LONGEST_WAIT_MS, and the rest of it is away.
STRETCHES: Final = {**dict.fromkeys((*ON_YOU, "overhead"), 1), "subagent": 2}


@cache
def call_time_sql() -> str:
    """The rule, as a query over a relation `stored_rows` that has the FACTS."""
    text = Path(__file__).with_name("call_time.sql").read_text("utf-8")
    return Template(text).substitute(vars(vocabulary))
