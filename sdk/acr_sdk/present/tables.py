"""A table is declared once, and yields its cells on every surface, its order and its CSV."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from acr_sdk.contracts import formatting

Row = Mapping[str, Any]
# `about` is a count of the network's, which is rounded so that no one agent's calls show in it.
Amount = Literal["number", "about", "duration", "percent", "share", "change", "points", "money", "tokens"]
# A `title` is short prose. A `tree` is a target, whose row's `operations` are listed below it.
Kind = Literal["text", "title", "prose", "tree", "badge", "time", "instant", "clock"] | Amount
Tone = Literal["", "good", "warn", "bad", "quiet"]
_AMOUNTS = get_args(Amount)
_TIMES = ("time", "instant", "clock")
BLANK: tuple[object, ...] = (None, "", [], {})


class Ref(NamedTuple):
    """A page of the dashboard. Other surfaces show no links."""

    page: str
    query: Mapping[str, str | None] = {}
    # A table's name or, in a session, a call's receipt id.
    anchor: str = ""


@dataclass(repr=False, eq=False)
class Column:
    title: str
    # The row's field, and the column's name in a CSV.
    key: str
    kind: Kind = "text"
    # Why a value can be missing. Without one, a missing value is merely blank.
    why: str = ""
    # The field that is true when a figure is only an upper bound, or True if it always is.
    bound: str | bool = False
    link: Callable[[Row], Ref | str | None] | None = None
    tone: Callable[[Row], Tone] | None = None
    # Left out where room is short: in a narrow terminal, and in an answer to an agent.
    is_minor: bool = False
    # An id that a command needs. On a page, a link does its work.
    is_to_copy: bool = False

    @property
    def is_figure(self) -> bool:
        return self.kind in _AMOUNTS

    @property
    def starts_descending(self) -> bool:
        """The largest and the latest are what people sort to find."""
        return self.is_figure or self.kind in _TIMES

    def is_bound(self, row: Row) -> bool:
        return self.bound is True or bool(row.get(self.bound or ""))

    def text(self, row: Row, zone: ZoneInfo) -> str:
        value = row.get(self.key)
        if value is None:
            return formatting.NOT_AVAILABLE if self.why else ""
        match self.kind:
            case "number":
                return formatting.number(value)
            case "about":
                return formatting.about(value)
            case "money":
                return formatting.money(value)
            case "tokens":
                return formatting.tokens(value)
            case "duration":
                return formatting.duration(value, self.is_bound(row))
            case "percent" | "share":
                return formatting.percent(value, self.is_bound(row))
            case "change":
                return f"{100 * value:+z,.0f}%"
            case "points":
                return f"{100 * value:+z.1f} pts"
            case "time":
                return local_time(value, zone)
            case "instant":
                return f"{local_time(value, zone)}:{local_moment(value, zone):%S}"
            case "clock":
                return f"{local_moment(value, zone):%H:%M:%S}"
            case "tree" if row.get("operation") is not None:
                return f"  {row['operation']}"
        return _joined(value)


@dataclass(repr=False, eq=False)
class Table:
    # Unique in its answer: the name of its CSV, and of its list in an answer to an agent.
    name: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    empty: str = "Nothing in this window."
    # How many rows a page shows. The CSV has them all.
    shown: int = 200
    _: KW_ONLY
    # It may end in its order, as ", newest first", which sorting drops.
    title: str = ""
    note: str = ""
    # How many rows there are, if the answer holds only some; and where the rest begin, if it is paged.
    total: int = 0
    cursor: str | None = None
    operations_shown: int = 4
    # Fields that programs get, and people are not shown.
    also: Sequence[str] = ()
    # Of the twelve columns of a wide page.
    width: Literal[5, 7, 12] = 12
    # The key that `sorted_by` ordered it by, and whether downwards.
    order: tuple[str, bool] | None = None

    @property
    def is_tree(self) -> bool:
        return self.columns[0].kind == "tree"

    def lines(self, most_operations: int | None = None) -> list[Row]:
        """Its rows, each followed by its operations if it is a tree."""
        if not self.is_tree:
            return list(self.rows)
        key = self.columns[0].key
        return [
            {**line, key: row[key], "operation": line.get("operation")}
            for row in self.rows
            for line in (row, *row["operations"][:most_operations])
        ]

    def columns_for(self, rows: Sequence[Row]) -> list[Column]:
        """A column that would be blank throughout is left to the CSV."""
        return [c for c in self.columns if c.why or any(row.get(c.key) not in BLANK for row in rows)]

    def reasons(self, rows: Sequence[Row], columns: Sequence[Column]) -> list[str]:
        """Why each "n/a" among these cells is one."""
        titles: dict[str, list[str]] = {}
        for column in columns:
            if column.why and any(row.get(column.key) is None for row in rows):
                titles.setdefault(column.why, []).append(column.title)
        return [f"n/a under {', '.join(names)}: {why}" for why, names in titles.items()]

    def sorted_by(self, column: Column, is_descending: bool) -> "Table":
        """What was not measured comes last either way. Operations stay below their target."""

        def ordered(rows: Sequence[Row], key: str) -> list[Row]:
            known = [row for row in rows if row.get(key) not in BLANK]
            known.sort(key=lambda row: _rank(row[key]), reverse=is_descending)
            return known + [row for row in rows if row.get(key) in BLANK]

        rows = ordered(self.rows, column.key)
        if self.is_tree:
            inner = "operation" if column.kind == "tree" else column.key
            rows = [{**row, "operations": ordered(row["operations"], inner)} for row in rows]
        title = re.sub(r", \w+ first$", "", self.title)
        return replace(self, rows=rows, title=title, order=(column.key, is_descending), cursor=None)

    def csv(self) -> str:
        """Figures are unrounded and times are UTC, so that a spreadsheet can compute with them."""
        pairs = ((c.key, "operation" if c.kind == "tree" else c.bound) for c in self.columns)
        keys = list(
            dict.fromkeys([*(key for pair in pairs for key in pair if isinstance(key, str)), *self.also])
        )
        output = io.StringIO()
        writer = csv.writer(output)
        writer.writerow(keys)
        for row in self.lines():
            values = (row.get(key) for key in keys)
            writer.writerow(
                formatting.spreadsheet_cell(_joined(v) if isinstance(v, list | dict) else v) for v in values
            )
        return output.getvalue()


def local_moment(moment: str | int, zone: ZoneInfo) -> datetime:
    """From an ISO time, or from milliseconds since the epoch."""
    if isinstance(moment, str):
        return datetime.fromisoformat(moment).astimezone(zone)
    return datetime.fromtimestamp(moment / 1000, UTC).astimezone(zone)


def local_time(moment: str | int, zone: ZoneInfo) -> str:
    local = local_moment(moment, zone)
    return f"{local.day} {local:%b %Y, %H:%M}"


class Ranked(str):
    """Words that sort by something other than their letters, as severities and ranges do."""

    rank: float

    def __new__(cls, text: str, rank: float) -> "Ranked":
        ranked = super().__new__(cls, text)
        ranked.rank = rank
        return ranked


def _rank(value: object) -> tuple[float, str]:
    if isinstance(value, Ranked):
        return value.rank, value
    return (value, "") if isinstance(value, int | float) else (0, _joined(value).casefold())


def _joined(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} ×{count:,}" for name, count in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
