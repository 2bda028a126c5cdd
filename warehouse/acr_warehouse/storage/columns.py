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
    """In one piece, and without the empty columns, which are most of a receipt's.

    Those that are `kept` become constants, which cost nothing to move.
    """
    nulls = zip(rows.columns, rows.null_count().row(0), strict=True)
    if not (names := [name for name, count in nulls if count < rows.height]):
        return rows[[name for name in rows.columns if name in kept]]
    empty = {
        name: pl.lit(None, dtype) for name, dtype in rows.schema.items() if name in kept and name not in names
    }
    return rows[names].rechunk().with_columns(**empty)


def with_columns_of(schema: pl.Schema, rows: pl.DataFrame) -> pl.DataFrame:
    """Puts back what `filled` left out."""
    present = set(rows.columns)
    empty = {name: pl.lit(None, dtype) for name, dtype in schema.items() if name not in present}
    return (rows.with_columns(**empty) if empty else rows)[schema.names()]
