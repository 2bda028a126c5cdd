"""The fact tables. Each is one file in `facts/`, and is found by being there.

A file's first line says what one row is. Its SQL reads whole UTC days of `calls`, `turns`, or both as
`stored_rows`, with their times. It selects `$cell`, and then one column on each line: the bare name of a
receipt's column, or `EXPRESSION::TYPE as NAME, -- What it means.` Every measure must be mergeable, since
readers add up rows of any days and facets. The comment `-- Needs turns.` skips it for rows without one.
"""

import re
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import polars as pl

from acr_warehouse.catalog.files import DAILY_SESSIONS, DAILY_SUMMARIES
from acr_warehouse.receipts.columns import BY_NAME, receipt_columns
from acr_warehouse.storage.columns import Column, schema_of
from acr_warehouse.storage.engine import Engine, Query, hash_of, relations_in, sql_text, sql_words

# What every table can be filtered and split by.
FACETS = ("host", "project", "label", "model", "source", "transport_type")
CELL = ("agent_id", "day", *FACETS)
_CELL_AND_CUT = (*CELL, "from_ms")
# From here, grouping by one number in place of those columns saves more than it costs.
_MANY_ROWS = 5000
_TYPES: dict[str, pl.DataType] = {
    "bigint": pl.Int64(),
    "double": pl.Float64(),
    "varchar": pl.String(),
    "boolean": pl.Boolean(),
}
_DECLARED = re.compile(
    rf"^    (?:(?P<bare>\w+),|"
    rf".*::(?P<type>{'|'.join(_TYPES)})(?P<list>\[\])? as (?P<name>\w+), -- (?P<text>.+))$",
    re.MULTILINE,
)
_MEASURE = re.compile(r"\b(?:count|count_if|sum|min|max|avg|list)\(")
_SOURCES = ("calls as (from stored_rows where not is_turn)", "turns as (from stored_rows where is_turn)")


@dataclass(frozen=True)
class FactTable:
    name: str

    @cached_property
    def description(self) -> str:
        return sql_text(self.name).partition("\n")[0].removeprefix("-- ")

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        columns = receipt_columns(*CELL)
        for line in _DECLARED.finditer(sql_text(self.name).rpartition("$cell,")[2]):
            if line["bare"]:
                columns += receipt_columns(line["bare"])
            else:
                dtype = _TYPES[line["type"]]
                columns.append(Column(line["name"], pl.List(dtype) if line["list"] else dtype, line["text"]))
        return tuple(columns)

    @cached_property
    def schema(self) -> pl.Schema:
        return schema_of(self.columns)

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The receipt's columns that it reads."""
        return frozenset({*CELL, *sql_words(self.name)} & BY_NAME.keys())

    @cached_property
    def version(self) -> str:
        """Changes with the SQL, so that the stored days are built again."""
        code = re.sub(r"--.*|\s", "", self.query(self.schema))
        return f"{zlib.crc32(code.encode()):08x}"

    @property
    def archived_name(self) -> str:
        return self.name.replace("daily_", "archived_")

    @cached_property
    def needs_turns(self) -> bool:
        """Without a turn it has no row, and is not worth planning."""
        return "-- Needs turns." in sql_text(self.name) or relations_in(self.name) == {"turns"}

    @cached_property
    def _no_rows(self) -> pl.DataFrame:
        return pl.DataFrame(schema={**self.schema, "from_ms": pl.Int64()})

    def no_rows(self, columns: Collection[str]) -> pl.DataFrame:
        return self._no_rows[list(columns)]

    @cached_property
    def looks_into_cell(self) -> bool:
        """Otherwise it only groups by `$cell`, and a number can stand in for that."""
        return not sql_words(self.name).isdisjoint(_CELL_AND_CUT)

    def query(self, columns: Collection[str], cell: tuple[str, ...] = _CELL_AND_CUT) -> str:
        """Without the measures that are not wanted, which a kept plan would compute."""
        return self._query(tuple(columns), cell)

    @lru_cache(1024)  # noqa: B019  # The tables live as long as the process.
    def _query(self, columns: tuple[str, ...], cell: tuple[str, ...]) -> str:
        head, mark, declared = sql_text(self.name).rpartition("$cell,")
        needed, lines = set(columns), []
        # From the last line up, since one may use a column that is named above it.
        for line in reversed(declared.split("\n")):
            code, found = line.partition("--")[0], _DECLARED.match(line)
            if not (found and found["name"] and found["name"] not in needed and _MEASURE.search(code)):
                needed.update(re.findall(r"\w+", code))
                lines.append(code)
        text = (head + mark + "\n".join(reversed(lines))).replace("$cell", ", ".join(cell))
        return f"with {', '.join(_SOURCES)} select {', '.join(columns)} from (\n{text}\n)"


FACTS = {path.stem: FactTable(path.stem) for path in sorted((Path(__file__).parent / "facts").glob("*.sql"))}
SUMMARIES, SESSIONS = FACTS[DAILY_SUMMARIES], FACTS[DAILY_SESSIONS]
# Some tables, each with the columns that are wanted of it.
Wanted = Mapping[FactTable, Collection[str]]


def inputs_of(tables: Collection[FactTable]) -> set[str]:
    return set[str]().union(*(table.inputs for table in tables))


def facts_of(engine: Engine, rows: pl.DataFrame, wanted: Wanted) -> dict[FactTable, pl.DataFrame]:
    """The facts of rows that have their times. Rows of one cell stay apart if their `from_ms` differs."""
    if "from_ms" not in rows.columns:
        rows = rows.with_columns(from_ms=0)
    has_turns, cells = rows["is_turn"].any(), None
    if rows.height > _MANY_ROWS:
        rows = rows.with_columns(cell=hash_of(_CELL_AND_CUT))
        cells = rows["cell", *_CELL_AND_CUT].filter(rows["cell"].is_first_distinct())

    def facts(table: FactTable, columns: Collection[str]) -> pl.DataFrame:
        if table.needs_turns and not has_turns:
            return table.no_rows(columns)
        if cells is None or table.looks_into_cell:
            return engine.frame(Query(table.query(columns), {"stored_rows": rows}))
        text = table.query(["cell", *(name for name in columns if name not in _CELL_AND_CUT)], ("cell",))
        found = engine.frame(Query(text, {"stored_rows": rows}))
        return found.join(cells, on="cell", maintain_order="left")[list(columns)]

    return {table: facts(table, columns) for table, columns in wanted.items()}
