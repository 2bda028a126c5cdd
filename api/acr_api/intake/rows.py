"""A request's checked calls or turns, and the table that those of many requests make together."""

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from itertools import chain, repeat
from operator import iconcat
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct
from msgspec.structs import astuple

from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.vocabulary import MAX_DURATION_MS
from acr_warehouse.receipts.fields import CALL_FIELDS, SCHEMA, TURN_FIELDS, Field

# Where a client sends each field.
RECEIPT_PATHS = {field.wire: field for field in CALL_FIELDS if field.wire}
TURN_PATHS = {field.name.replace("receipt_id", "turn_id"): field for field in TURN_FIELDS if field.wire}
# Any number is taken on the wire, as a float.
_WIRE_TYPES = {
    name: pa.float64() if dtype.is_numeric() else pa.bool_() if dtype == pl.Boolean else pa.string()
    for name, dtype in SCHEMA.items()
}
_WHOLE = frozenset(name for name, dtype in SCHEMA.items() if dtype == pl.Int64)
_TRUNCATED = pc.CastOptions(pa.int64(), allow_float_truncate=True)
_ZERO, _LONGEST, _UNKNOWN = (pa.scalar(number, pa.float64()) for number in (0, MAX_DURATION_MS, None))
_NO_TEXT = pa.scalar(None, pa.string())
_ROWS_WORTH_A_TABLE = 300
# Arrow arrays, by the name of their field.
Columns = dict[str, Any]


class Rows(Struct, frozen=True):
    # The structs of `wire`, or the columns of `bulk`.
    items: Sequence[Any] | Columns
    ids: Sequence[str]
    targets: Collection[str]
    agent_id: str
    is_turn: bool
    received_at_ms: int
    # Of turns, which no client can give one.
    source: str | None = None

    @property
    def count(self) -> int:
        return len(self.ids)


class Gathered:
    """The rows of one file.

    Making columns of structs costs much the same for one as for dozens, so they wait for each other. But
    each is many objects, which cost several times as much from another core or once out of the cache.
    """

    def __init__(self) -> None:
        self.count = self._struct_count = 0
        self._structs: list[Rows] = []
        self._calls: list[pa.Table] = []
        self._turns: list[pa.Table] = []

    def add(self, rows: Rows) -> None:
        if isinstance(rows.items, dict):
            self.convert()
            own = {name: pa.repeat(getattr(rows, name), rows.count) for name in _of_request(rows.is_turn)}
            self._keep(rows.is_turn, rows.items | own)
        elif rows.items:
            self._structs.append(rows)
            self._struct_count += rows.count
            if self._struct_count >= _ROWS_WORTH_A_TABLE:
                self.convert()
        self.count += rows.count

    def convert(self) -> None:
        """For the thread that decoded the structs, before another calls `table`."""
        for is_turn, paths in ((False, RECEIPT_PATHS), (True, TURN_PATHS)):
            if batches := [rows for rows in self._structs if rows.is_turn is is_turn]:
                columns = _transposed(list(chain.from_iterable(rows.items for rows in batches)), paths)
                for name in _of_request(is_turn):
                    values = chain.from_iterable(repeat(getattr(rows, name), rows.count) for rows in batches)
                    columns[name] = pa.array(list(values))
                self._keep(is_turn, columns)
        # Only now, so that a failure fails the file too, and no request is acknowledged without its rows.
        self._structs, self._struct_count = [], 0

    def table(self) -> pa.Table:
        """As it is stored. A column that no row has may be left out."""
        kinds = ((self._calls, _complete_calls), (self._turns, _complete_turns))
        return _joined([_completed(_joined(parts), complete) for parts, complete in kinds if parts])

    def _keep(self, is_turn: bool, columns: Columns) -> None:
        (self._turns if is_turn else self._calls).append(pa.table(columns))


def as_target(text: str) -> str | None:
    """Free text here could be a path or a URL, so what is not a target is dropped."""
    try:
        return normalize_target(text)
    except ValueError:
        return None


def mapped(column: Any, function: Callable[[str], str | None]) -> Any:
    """Calls the function once for each distinct text. An empty one becomes null."""
    distinct = column.unique()
    given = distinct.to_pylist()
    made = [function(text) if text else None for text in given]
    return column if made == given else pa.array(made, pa.string()).take(pc.index_in(column, distinct))


def _of_request(is_turn: bool) -> tuple[str, ...]:
    return ("agent_id", "is_turn", "received_at_ms", *(["source"] if is_turn else []))


def _transposed(items: Sequence[Any], paths: dict[str, Field], prefix: str = "") -> Columns:
    """The filled columns of some structs, and of those inside them. An item may be None."""
    names = next(filter(None, items)).__struct_fields__
    blank = (None,) * len(names)
    columns: Columns = {}
    # Slices of one long list take less than `zip` does.
    cells: list[Any] = reduce(iconcat, (blank if item is None else astuple(item) for item in items), [])
    for place, name in enumerate(names):
        values = cells[place :: len(names)]
        if values[0] is None and values.count(None) == len(values):
            continue
        if field := paths.get(prefix + name):
            columns[field.name] = pa.array(values, _WIRE_TYPES[field.name])
        elif isinstance(next(filter(None, values), None), Struct):
            columns |= _transposed(values, paths, f"{prefix}{name}.")
    return columns


def _joined(parts: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(parts, promote_options="default") if len(parts) > 1 else parts[0]


def _completed(sent: pa.Table, complete: Callable[[Columns], None]) -> pa.Table:
    columns = dict(zip(sent.column_names, sent.columns, strict=True))
    if (ends := columns.get("response_timestamp_ms")) is not None:
        # A clock that was set during the call leaves its end unknown, not the call invalid.
        gaps = pc.subtract(ends, columns["request_timestamp_ms"])
        is_possible = pc.and_(pc.greater_equal(gaps, _ZERO), pc.less_equal(gaps, _LONGEST))
        columns["response_timestamp_ms"] = pc.if_else(is_possible, ends, _UNKNOWN)
    for name in _WHOLE.intersection(columns):
        columns[name] = columns[name].cast(options=_TRUNCATED)
    for name, function in _CONVERSIONS.items():
        if name in columns:
            columns[name] = mapped(columns[name], function)
    complete(columns)
    filled = (name for name in _WIRE_TYPES if name in columns and columns[name].null_count < len(sent))
    return pa.table({name: columns[name] for name in filled})


def _complete_calls(columns: Columns) -> None:
    for name, default in (("source", "agent"), ("category", "tool_call")):
        if name not in columns:
            columns[name] = pa.repeat(default, len(columns["agent_id"]))
        elif columns[name].null_count:
            columns[name] = columns[name].fill_null(default)
    columns["status_source"] = sources = columns["source"]
    if (durations := columns.get("duration_ms")) is not None:
        is_each_timed = not durations.null_count
        columns["duration_source"] = (
            sources if is_each_timed else pc.if_else(durations.is_valid(), sources, _NO_TEXT)
        )


def _complete_turns(columns: Columns) -> None:
    """A turn that gives only the parts of `tokens_used` gets their sum."""
    names = ("input_tokens", "cache_write_tokens", "output_tokens")
    if parts := [columns[name] for name in names if name in columns]:
        added = reduce(lambda one, other: pc.coalesce(pc.add(one, other), one, other), parts)
        columns["tokens_used"] = pc.coalesce(columns.get("tokens_used", added), added)


_CONVERSIONS: dict[str, Callable[[str], str | None]] = {
    "session_id": ids.session_id,
    "subagent_id": ids.subagent_id,
    "preceded_by": as_target,
    "substitution_of": as_target,
}
