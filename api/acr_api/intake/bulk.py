"""Parses a large batch straight into columns, with no object for each field and without the GIL.

It only ever accepts. Whatever it doubts is left to `wire`'s decoder, which also words every refusal.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import GenericAlias
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.inspect import BoolType, FloatType, type_info
from pyarrow import json

_ARROW_TYPES = {BoolType: pa.bool_(), FloatType: pa.float64()}


class BulkDecoder:
    def __init__(self, rules: Mapping[str, tuple[Any, bool]]) -> None:
        """`rules` has dotted paths, each with what it accepts and whether it is required."""
        kinds = {path: kind for path, (kind, _) in rules.items()}
        self._lists = {path: GenericAlias(list, kind | None) for path, kind in kinds.items()}
        self._types = {
            path: _ARROW_TYPES.get(type(type_info(kind)), pa.string()) for path, kind in kinds.items()
        }
        self._required = frozenset(path for path, (_, is_required) in rules.items() if is_required)
        # An absent column costs as much as a filled one, so the first try has only those ever sent.
        self._sent = self._required
        self._options = lru_cache(2)(self._parse_options)

    def decode(self, items: Sequence[msgspec.Raw]) -> dict[str, Any]:
        """The filled columns, by path. Raises ValueError in case of any doubt."""
        if not items:
            return {}
        lines = b"\n".join(items)
        at_once = json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
        try:
            table = json.read_json(pa.BufferReader(lines), at_once, self._options(self._sent)).flatten()
        except pa.ArrowInvalid:
            table = json.read_json(
                pa.BufferReader(lines), at_once, self._options(frozenset(self._types))
            ).flatten()
        named = zip(table.column_names, table.columns, strict=True)
        columns = {path: column for path, column in named if column.null_count < len(table)}
        if len(table) != len(items) or any(table[path].null_count for path in self._required):
            raise ValueError
        for path, column in columns.items():
            # Every rule for numbers is a range.
            is_number = column.type == pa.float64()
            values = [*pc.min_max(column).as_py().values()] if is_number else column.unique().to_pylist()
            msgspec.convert(values, self._lists[path])
        self._sent = self._sent.union(columns)
        return columns

    def _parse_options(self, paths: frozenset[str]) -> json.ParseOptions:
        members = _nested({path: kind for path, kind in self._types.items() if path in paths})
        return json.ParseOptions(explicit_schema=pa.schema(members), unexpected_field_behavior="error")


def _nested(types: Mapping[str, pa.DataType]) -> pa.StructType:
    members = {}
    for head in dict.fromkeys(path.partition(".")[0] for path in types):
        inner = {path.partition(".")[2]: kind for path, kind in types.items() if path.startswith(f"{head}.")}
        members[head] = _nested(inner) if inner else types[head]
    return pa.struct(members)
