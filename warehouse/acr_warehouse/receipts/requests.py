"""Pairs a model request that telemetry reported with the turn that a transcript or an SDK has of it.

They share no id. But the size of a request all but names it within its session, and so does its moment.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

PAIRED_BY = ("turn_kind", "model", "input_tokens", "cache_write_tokens", "cache_read_tokens", "tokens_used")
_SAME_SIZE_MS, _SAME_MOMENT_MS = 300_000, 3_000
# Keeps the cost linear. A turn is compared with this many of the other witness's before it.
_MOST_COMPARED = 256


class _Turn(NamedTuple):
    end: int
    id: str
    call: int
    is_telemetry: bool
    session: str | None
    kind: str | None
    model: str | None
    # Its input that was not read from the cache, that with its output, and what was read. 0 if unknown.
    fresh: int
    used: int
    cached: int


def same_requests(sightings: pl.DataFrame) -> dict[int, int]:
    """The turns (`_call`) to renumber. The likeliest pairs go first, and a turn is in one at most."""
    is_telemetry = pl.col("source").is_not_null()
    turns = sightings.filter("is_turn").filter(
        is_telemetry.any().over("agent_id"), pl.col("_call").is_unique()
    )
    turns = (
        turns.select(
            "agent_id",
            pl.coalesce("response_timestamp_ms", "request_timestamp_ms").alias("end"),
            *("receipt_id", "_call", is_telemetry, "session_id"),
            pl.col("turn_kind").replace("rate_limit", "api_error"),
            "model",
            fresh=pl.when(pl.col("input_tokens").is_not_null())
            .then(pl.sum_horizontal("input_tokens", "cache_write_tokens"))
            .otherwise(0),
            used=pl.col("tokens_used").fill_null(0),
            cached=pl.col("cache_read_tokens").fill_null(0),
        )
        .drop_nulls("end")
        .sort("end", "receipt_id")
    )
    renumbered, taken = {}, set[int]()
    for of_agent in turns.partition_by("agent_id", include_key=False):
        for _, first, second in sorted(_pairs(map(_Turn._make, of_agent.iter_rows()))):
            if taken.isdisjoint((first.call, second.call)):
                taken |= {first.call, second.call}
                renumbered[second.call] = first.call
    return renumbered


def _pairs(turns: Iterator[_Turn]) -> Iterator[tuple[tuple[int, int], _Turn, _Turn]]:
    earlier = {witness: deque[_Turn](maxlen=_MOST_COMPARED) for witness in (False, True)}
    for turn in turns:
        for other in reversed(earlier[not turn.is_telemetry]):
            if (gap := turn.end - other.end) > _SAME_SIZE_MS:
                break
            if doubt := _doubt(turn, other, gap):
                yield (doubt, gap), other, turn
        earlier[turn.is_telemetry].append(turn)


def _doubt(one: _Turn, other: _Turn, gap: int) -> int | None:
    """The lower the surer. None if they are two requests."""
    is_one_session = one.session == other.session
    if one.used and (one.used, one.cached) == (other.used, other.cached):
        # A subagent or a resumed session can bear another id in each, and a user's own span none.
        return 1 if is_one_session else 2 if gap <= 10 * _SAME_MOMENT_MS else None
    if not is_one_session:
        return None
    # A transcript may have been written before the output was counted.
    if one.fresh and (one.fresh, one.cached) == (other.fresh, other.cached):
        return 3
    # It may also lack the counts, or divide a request among its models.
    is_one_model = None in (one.model, other.model) or _family(one.model) == _family(other.model)
    return 4 if gap <= _SAME_MOMENT_MS and one.kind == other.kind and (one.kind or is_one_model) else None


def _family(model: str | None) -> str:
    """Without the date or the `[1m]` that only one of them may add."""
    return (model or "").partition("[")[0].partition("-20")[0]
