"""How a table's columns are declared, and frames without their empty ones."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl


class Column(NamedTuple):
    name: str
    dtype: pl.DataType
    description: str


def schema_of(columns: Iterable[Column]) -> pl.Schema:
    return pl.Schema({column.name: column.dtype for column in columns})


def filled(rows: pl.DataFrame, *kept: str) -> pl.DataFrame:
    """Without the empty columns. They are most of a receipt's, and cost as much to move as full ones."""
    return rows[[column.name for column in rows if column.name in kept or column.null_count() < rows.height]]


def with_columns_of(schema: pl.Schema, rows: pl.DataFrame) -> pl.DataFrame:
    """Puts back what `filled` left out."""
    present = set(rows.columns)
    empty = {name: pl.lit(None, dtype) for name, dtype in schema.items() if name not in present}
    return (rows.with_columns(**empty) if empty else rows)[schema.names()]
