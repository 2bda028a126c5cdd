"""An answer, built once as text and as structured content. A client may show the model either alone."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from acr_mcp.agent import Body
from acr_sdk.contracts.zone import local_zone
from acr_sdk.present import tables
from acr_sdk.present.blocks import Actions, Block, Chart, Code, Facts, Figure, Headline, Note

# In characters, for each of the two forms.
BUDGET = 2490
Row = tuple[str, Body]
_OPERATIONS_SHOWN, _LONGEST_OPERATION = 3, 40
_FOR_THE_USER = "Pass on the advice that is for the user. Do not change permissions or settings yourself."


@dataclass
class _List:
    key: str
    title: str
    rows: list[Row]
    total: int
    header: str = ""
    # Days run from the oldest, and the latest matter most.
    keeps_last: bool = False
    # Why cells are "n/a", for the rows that are kept.
    reasons: Callable[[slice], list[str]] = lambda kept: []
    kept: slice = field(default_factory=lambda: slice(None))

    @property
    def shown(self) -> list[Row]:
        return self.rows[self.kept]

    def shorten(self, length: int) -> None:
        self.kept = slice(-length, None) if self.keeps_last else slice(length)

    def lines(self) -> list[str]:
        length = len(self.shown)
        part = f" ({'last ' * self.keeps_last}{length} of {self.total:,})" if self.total > length else ""
        head = f"{self.title}{part}: {self.header}".rstrip()
        return [head, *(f"- {line}" for line, _ in self.shown)] if self.total else []


class Answer:
    def __init__(self, line: str, /, **fields: Any) -> None:
        self._parts: list[str | _List] = [line]
        self._fields = fields
        self._notes: list[str] = []
        self._zone = ZoneInfo(local_zone())
        # False when the caller chose the length, or a cursor continues after the last row.
        self.may_shorten = True

    def say(self, line: str, /, **fields: Any) -> None:
        """A line of the text, with the fields that carry the same facts."""
        self._parts.append(line)
        self._fields.update(fields)

    def note(self, *lines: str) -> None:
        """Words that both forms carry: how to read the answer, or what to do next."""
        self._notes += [line for line in lines if line and line not in self._notes]

    def add_list(
        self, key: str, title: str, items: Sequence[Any], row: Callable[[Any], Row], total: int | None = None
    ) -> None:
        """`items` come most important first, since a long answer loses its last ones."""
        self._parts.append(_List(key, title, list(map(row, items)), total or len(items)))

    def show(self, blocks: Iterable[Block]) -> "Answer":
        """Says what a presenter made, without its minor parts."""
        for block in blocks:
            match block:
                case Headline():
                    self._figures("", block.figures)
                case Facts():
                    self._figures(f"{block.title}. ", [] if block.is_minor else block.figures)
                case Note(state="insufficient", instead_of=None):
                    self.say(f"{block.title}. {block.text}", action=block.text)
                case Note():
                    self.note(f"{block.title}. {block.text}")
                case Code():
                    self._code(block)
                case Chart(style="split"):
                    self._split(block.table)
                case Actions() | Chart():
                    self._table(block.table, block if isinstance(block, Actions) else None)
                case _:
                    self._table(block, None)
        return self

    def _figures(self, title: str, figures: Sequence[Figure]) -> None:
        texts = []
        for figure in figures:
            caption = figure.caption and f" ({figure.caption.strip('()')})"
            texts.append(
                f"{_of_the_user(figure.label)}: {figure.text(self._zone)}{caption}".removesuffix(".")
            )
            self._fields |= {**figure.row, **figure.data}
        self._parts += [f"{title}{'. '.join(texts)}."] if texts else []

    def _code(self, block: Code) -> None:
        lines = block.text.splitlines()
        self._parts += [f"For the user: {block.title}. {block.note}".rstrip(), "```", *lines, "```"]
        self._fields.setdefault("to_paste", []).append({"where": block.title, "lines": lines})
        self.note(_FOR_THE_USER)

    def _split(self, table: tables.Table) -> None:
        """The parts of a whole take one line."""
        name, amount, share = table.columns
        parts = (
            f"{row[name.key].lower()} {amount.text(row, self._zone)}"
            + (f" ({share.text(row, self._zone)})" if row[share.key] is not None else "")
            for row in table.rows
        )
        amounts = {row[name.key].lower().replace(" ", "_"): row[amount.key] for row in table.rows}
        self.say(_of_the_user(f"{table.title}: {', '.join(parts)}."), **{f"{table.name}_ms": amounts})
        self.note(table.note, *table.reasons(table.rows, [amount]))

    def _table(self, table: tables.Table, actions: Actions | None) -> None:
        rows = [row for row in table.rows if not row.get("is_filler")]
        kept = table.order and table.order[0]
        columns = [c for c in table.columns_for(rows) if not c.is_minor or c.key == kept]

        def cells(row: tables.Row) -> str:
            return " | ".join(c.text(row, self._zone).replace("|", "¦") for c in columns)

        def listed(row: tables.Row) -> Row:
            fields = {c.key: row.get(c.key) for c in columns if c.why or row.get(c.key) not in tables.BLANK}
            fields |= {c.bound: True for c in columns if isinstance(c.bound, str) and c.is_bound(row)}
            fields |= {key: row[key] for key in table.also if row.get(key) is not None}
            if actions:
                title, paragraphs, rest = actions.parts(row, self._zone)
                line = " ".join([f"{title}.", *paragraphs, *([f"({rest})"] if rest else [])])
                return "For the user: " * (row.get("for") == "user") + line, fields
            if not (table.is_tree and row["operations"]):
                return _of_the_user(cells(row)), fields
            first = columns[1]
            inner = {
                clipped(o["operation"], _LONGEST_OPERATION): o for o in row["operations"][:_OPERATIONS_SHOWN]
            }
            parts = ", ".join(f"{name} {first.text(one, self._zone)}" for name, one in inner.items())
            fields[f"operations_{first.key}"] = {name: one[first.key] for name, one in inner.items()}
            return f"{cells(row)} ({first.title.lower()} by operation: {parts})", fields

        def reasons(kept: slice) -> list[str]:
            return table.reasons(rows[kept], [] if actions else columns)

        header = "" if actions else _of_the_user(" | ".join(column.title.lower() for column in columns))
        total, is_by_day = max(table.total, len(rows)), table.columns[0].key == "day" and not table.order
        self._parts.append(
            _List(table.name, table.title, list(map(listed, rows)), total, header, is_by_day, reasons)
        )
        if table.cursor:
            self.say(f"next_cursor: {table.cursor}", next_cursor=table.cursor)
        self.note(table.note if rows else table.empty)
        self.note(_FOR_THE_USER * any(row.get("for") == "user" for row in rows))

    def render(self) -> tuple[str, Body]:
        lists = [part for part in self._parts if isinstance(part, _List)]
        for one in lists if self.may_shorten else ():
            one.shorten(BUDGET // 20)  # No row is shorter than that.
        while True:
            notes = list(
                dict.fromkeys([*self._notes, *(why for one in lists for why in one.reasons(one.kept))])
            )
            text, content = self._text(notes), self._content(lists, notes)
            # Of lists that are equally long, the later says less.
            longest = max(reversed(lists), key=lambda one: len(one.shown), default=None)
            fits = max(len(text), len(json.dumps(content, ensure_ascii=False))) <= BUDGET
            if fits or not self.may_shorten or longest is None or len(longest.shown) < 2:
                return text, content
            longest.shorten(len(longest.shown) - 1)

    def _text(self, notes: list[str]) -> str:
        lines = [line for part in self._parts for line in ([part] if isinstance(part, str) else part.lines())]
        return "\n".join(map(printable, [*lines, *notes]))

    def _content(self, lists: list[_List], notes: list[str]) -> Body:
        content = dict(self._fields)
        for one in lists:
            content[one.key] = [fields for _, fields in one.shown]
            if one.total > len(one.shown):
                content[f"{one.key}_total"] = one.total
        return dict(_tidy({**content, "notes": notes} if notes else content))


def printable(text: str) -> str:
    """On one line and with nothing invisible, so that no name can pass for a line of ACR's own."""
    return str(text) if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def clipped(text: str | None, longest: int = 80) -> str | None:
    return text if text is None or len(text) <= longest else f"{text[: longest - 1]}…"


def _of_the_user(text: str) -> str:
    """The reader is the agent, so "you" would be the wrong one."""
    return re.sub(r"\b([Oo]n) you\b", r"\1 the user", text)


def _tidy(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {printable(name): _tidy(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_tidy(item) for item in value]
    if isinstance(value, float):
        return round(value, 4) if abs(value) < 100 else round(value, 2 if key.endswith("_usd") else None)
    return printable(value) if isinstance(value, str) else value
