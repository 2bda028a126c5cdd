"""What an answer is made of: a headline, facts, tables, charts, notes and actions.

Each method that a dataclass gets is compiled at every report's start, so these have only `__init__`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from acr_sdk.contracts.formatting import NOT_AVAILABLE
from acr_sdk.errors import ACRError
from acr_sdk.present.tables import Column, Kind, Ref, Row, Table, Tone


class Link(NamedTuple):
    label: str
    href: Ref | str


@dataclass(repr=False, eq=False)
class Figure:
    label: str
    value: object
    # What qualifies the figure, and what is said in its place when there is no figure.
    note: str = ""
    why: str = ""
    tone: Tone = ""
    _: KW_ONLY
    kind: Kind = "text"
    is_bound: bool = False
    # Its evidence.
    link: Ref | None = None
    # For programs: the value's name, and the figures that its words hold.
    key: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)

    @property
    def column(self) -> Column:
        key = self.key or self.label.lower().replace(" ", "_")
        bound = f"{key}_is_upper_bound" if self.kind in ("duration", "percent") else False
        return Column(self.label, key, self.kind, self.why or "It was not measured.", bound)

    @property
    def row(self) -> dict[str, Any]:
        column = self.column
        return {column.key: self.value, **({str(column.bound): True} if self.is_bound else {})}

    @property
    def caption(self) -> str:
        return self.why if self.value in (None, NOT_AVAILABLE) else self.note

    def text(self, zone: ZoneInfo) -> str:
        return self.column.text(self.row, zone)


@dataclass(repr=False, eq=False)
class Headline:
    """The few figures that answer the question."""

    figures: Sequence[Figure]
    # More columns for a split, in which each group's headline is a row.
    in_split: Sequence[Figure] = ()
    kind: ClassVar[str] = "headline"

    @property
    def compared(self) -> list[Figure]:
        return [*self.figures, *self.in_split]


@dataclass(repr=False, eq=False)
class Facts:
    title: str
    figures: Sequence[Figure]
    # Left out of an answer to an agent.
    is_minor: bool = False
    kind: ClassVar[str] = "facts"


@dataclass(repr=False, eq=False)
class Note:
    """An answer's state when it is not `real`, or something to know about it."""

    state: Literal["info", "warning", "insufficient", "degraded"]
    title: str
    text: str = ""
    links: Sequence[Link] = ()
    # The title and the width of the table or chart that it stands in for.
    instead_of: tuple[str, Literal[5, 7, 12]] | None = None
    kind: ClassVar[str] = "note"


@dataclass(repr=False, eq=False)
class Chart:
    """A table that can be drawn. A `split` is one bar, whose rows have a `share` and a `colour`."""

    table: Table
    style: Literal["split", "overlaid", "grouped", "lines", "timeline"]
    # The keys of the columns to draw against the first, each with its colour.
    series: Mapping[str, str] = field(default_factory=dict)
    # Short forms of the first column, and named places between them.
    labels: Sequence[str] = ()
    marks: Mapping[str, float] = field(default_factory=dict)
    # What is drawn, which keeps its order when the table is sorted. A timeline's also has turns.
    points: Sequence[Row] = ()
    kind: ClassVar[str] = "chart"

    def __post_init__(self) -> None:
        self.points = self.points or self.table.rows


@dataclass(repr=False, eq=False)
class Actions:
    """Things to act on: a table whose rows are too wordy for columns.

    Each has a `title` column and `prose` ones. A row whose `for` is "user" is not an agent's to act on.
    """

    table: Table
    kind: ClassVar[str] = "actions"

    def parts(self, row: Row, zone: ZoneInfo) -> tuple[str, list[str], str]:
        """A row's first line, its paragraphs, and its small print."""
        title, paragraphs, rest = "", [], []
        for column in self.table.columns:
            if row.get(column.key) is None or not (text := column.text(row, zone)):
                continue
            if column.kind == "prose":
                paragraphs.append(f"→ {text}" if column.key == "action" else text)
            elif column.kind == "title" or column.key == "severity":
                title += text if column.kind == "title" else f"[{text.upper()}] "
            else:
                rest.append(f"{column.title.lower()} {text}")
        return title, paragraphs, " · ".join(rest)


@dataclass(repr=False, eq=False)
class Code:
    """Text for the user to paste, which no renderer wraps, indents or cuts."""

    title: str
    text: str
    note: str = ""
    kind: ClassVar[str] = "code"


Block = Headline | Facts | Table | Chart | Note | Actions | Code
B = TypeVar("B")


def table_of(block: object) -> Table | None:
    return block if isinstance(block, Table) else getattr(block, "table", None)


def with_table(block: B, table: Table) -> B:
    changed: Any = table if isinstance(block, Table) else replace(block, table=table)  # type: ignore[type-var]
    return changed  # type: ignore[no-any-return]


def tables_in(blocks: Iterable[object]) -> dict[str, Table]:
    return {table.name: table for table in map(table_of, blocks) if table}


def sort_table(table: Table, order: str) -> Table | None:
    """`order` is a column's title or key, and perhaps `:asc` or `:desc`. None if it has no such column."""
    name, _, direction = order.casefold().partition(":")
    if direction not in ("", "asc", "desc"):
        raise ACRError(f"Cannot sort {direction!r}. Valid after a column's name: :asc, :desc.")
    for column in table.columns:
        if name.replace("-", " ").replace("_", " ") == column.title.casefold() or name == column.key:
            return table.sorted_by(column, direction == "desc" if direction else column.starts_descending)
    return None


def sort_blocks(blocks: Sequence[Block], order: str, limit: int) -> list[Block]:
    """Sorts each table that has the column, and then cuts every list: the answer must be a whole one."""
    tables = tables_in(blocks)
    ordered = {name: found for name, table in tables.items() if (found := sort_table(table, order))}
    if tables and not ordered:
        titles = dict.fromkeys(c.title.lower().replace(" ", "-") for t in tables.values() for c in t.columns)
        raise ACRError(f"No column {order.partition(':')[0]!r} to sort by. Valid: {', '.join(titles)}.")

    def arranged(block: Block) -> Block:
        if (table := table_of(block)) is None or (isinstance(block, Chart) and table.name not in ordered):
            return block
        table, held = ordered.get(table.name, table), len(table.rows)
        among = f" Only the first {held:,} were sorted: narrow the window." * (table.total > held)
        changes: dict[str, Any] = {"total": max(table.total, held), "note": (table.note + among).strip()}
        return with_table(block, replace(table, rows=table.rows[:limit], cursor=None, **changes))

    return list(map(arranged, blocks))
