"""A request's checked calls or turns, and the frame that those of many requests make together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple

from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.vocabulary import MAX_DURATION_MS
from acr_warehouse.receipts.fields import CALL_FIELDS, SCHEMA, TURN_FIELDS, Field

# Where a client sends each field.
RECEIPT_PATHS = {field.wire: field for field in CALL_FIELDS if field.wire}
TURN_PATHS = {field.name.replace("receipt_id", "turn_id"): field for field in TURN_FIELDS if field.wire}
_WHOLE = frozenset(name for name, dtype in SCHEMA.items() if dtype == pl.Int64)
Columns = dict[str, Sequence[Any]]


@dataclass(frozen=True)
class Rows:
    """`items` are the structs of `wire`. Making columns of them costs much the same for one as for many."""

    items: Sequence[Any]
    agent_id: str
    is_turn: bool
    received_at_ms: int
    # Of turns, which no client can give one.
    source: str | None = None

    @property
    def count(self) -> int:
        return len(self.items)


def frame_of(batches: Sequence[Rows]) -> pl.DataFrame:
    """A column that no row has may be left out."""
    calls, turns = (
        [rows for rows in batches if rows.is_turn is kind and rows.items] for kind in (False, True)
    )
    parts = [_frame(make(some)) for make, some in ((_call_columns, calls), (_turn_columns, turns)) if some]
    return pl.concat(parts, how="diagonal") if len(parts) > 1 else parts[0]


def as_target(text: str) -> str | None:
    """Free text here could be a path or a URL, so what is not a target is dropped."""
    try:
        return normalize_target(text)
    except ValueError:
        return None


def _frame(columns: Columns) -> pl.DataFrame:
    # Any number is taken on the wire, as a float.
    return pl.DataFrame(
        [
            pl.Series(name, columns[name], pl.Float64).cast(dtype)
            if name in _WHOLE
            else pl.Series(name, columns[name], dtype)
            for name, dtype in SCHEMA.items()
            if name in columns
        ]
    )


def _call_columns(batches: Sequence[Rows]) -> Columns:
    columns = _shared_columns(batches, RECEIPT_PATHS)
    absent = [None] * len(columns["agent_id"])
    sources = [source or "agent" for source in columns.get("source", absent)]
    columns["source"] = columns["status_source"] = sources
    columns["category"] = [category or "tool_call" for category in columns.get("category", absent)]
    if durations := columns.get("duration_ms"):
        columns["duration_source"] = [
            None if d is None else s for d, s in zip(durations, sources, strict=True)
        ]
    for name in ("preceded_by", "substitution_of"):
        _convert(columns, name, as_target)
    return columns


def _turn_columns(batches: Sequence[Rows]) -> Columns:
    """A turn that gives only the parts of `tokens_used` gets their sum."""
    columns, names = (
        _shared_columns(batches, TURN_PATHS),
        ("input_tokens", "cache_write_tokens", "output_tokens"),
    )
    columns["source"] = _for_each_row(batches, "source")
    stated = columns.get("tokens_used", [None] * len(columns["source"]))
    if None in stated and (parts := [columns[name] for name in names if name in columns]):
        columns["tokens_used"] = [
            sum(map(int, filter(None, counts))) if used is None and counts.count(None) < len(counts) else used
            for used, *counts in zip(stated, *parts, strict=True)
        ]
    return columns


def _shared_columns(batches: Sequence[Rows], paths: dict[str, Field]) -> Columns:
    columns = _transposed(list(chain.from_iterable(rows.items for rows in batches)), paths)
    if ends := columns.get("response_timestamp_ms"):
        # A clock that was set during the call leaves its end unknown, not the call invalid.
        columns["response_timestamp_ms"] = [
            end if end is not None and 0 <= end - start <= MAX_DURATION_MS else None
            for start, end in zip(columns["request_timestamp_ms"], ends, strict=True)
        ]
    _convert(columns, "session_id", ids.session_id)
    _convert(columns, "subagent_id", ids.subagent_id)
    return columns | {
        name: _for_each_row(batches, name) for name in ("agent_id", "is_turn", "received_at_ms")
    }


def _for_each_row(batches: Sequence[Rows], name: str) -> list[Any]:
    return list(chain.from_iterable(repeat(getattr(rows, name), rows.count) for rows in batches))


def _transposed(items: Sequence[Any], paths: dict[str, Field], prefix: str = "") -> Columns:
    """The filled columns of some structs, and of those inside them. An item may be None."""
    names = next(filter(None, items)).__struct_fields__
    blank = (None,) * len(names)
    columns: Columns = {}
    tuples = [blank if item is None else astuple(item) for item in items]
    for name, values in zip(names, zip(*tuples, strict=True), strict=True):
        if values[0] is None and values.count(None) == len(values):
            continue
        if field := paths.get(prefix + name):
            columns[field.name] = values
        elif isinstance(next(filter(None, values), None), Struct):
            columns |= _transposed(values, paths, f"{prefix}{name}.")
    return columns


def _convert(columns: Columns, name: str, function: Callable[[str], str | None]) -> None:
    if values := columns.get(name):
        converted = {value: function(value) if value else None for value in set(values)}
        columns[name] = list(map(converted.__getitem__, values))
