"""What a page has besides a presenter's blocks. `templates/blocks.html` has a macro for each `kind`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from acr_sdk.present import blocks
from acr_sdk.present.blocks import (
    Actions,
    Chart,
    Code,
    Facts,
    Headline,
    Link,
    Note,
    sort_table,
    table_of,
    with_table,
)
from acr_sdk.present.tables import Row, Table


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    type: Literal["text", "search", "number", "password", "hidden"] = "text"
    # Values with their labels, if it is a closed list.
    choices: Mapping[str, str] = field(default_factory=dict)
    is_required: bool = True


@dataclass(frozen=True)
class Form:
    """With an `action` it posts a change. Without one it puts its fields in the URL."""

    kind: ClassVar[str] = "form"
    fields: Sequence[Field]
    submit: str
    action: str | None = None


@dataclass(frozen=True)
class Button:
    """Posts `fields` to the page's action of that name."""

    label: str
    action: str
    fields: Mapping[str, object]


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    is_wrapped: bool = False


@dataclass(frozen=True)
class Panel:
    kind: ClassVar[str] = "panel"
    title: str
    content: Table | Chart | Actions | Facts | Note | Form | Text
    note: str = ""
    # Of the twelve columns of a wide screen.
    width: Literal[5, 7, 12] = 12
    # It stands beside two panels.
    is_tall: bool = False
    links: Sequence[Link] = ()
    # For each row of its table.
    button: Callable[[Row], Button] | None = None

    @property
    def table(self) -> Table | None:
        return table_of(self.content)


Block = Note | Headline | Panel | Form


def placed(block: blocks.Block | Block) -> Block:
    """A presenter's block, as a page holds it. Actions are a table there, which can be sorted."""
    match block:
        case Facts():
            return Panel(block.title, block)
        case Code():
            return Panel(block.title, Text(block.text), block.note)
        case Note(instead_of=(title, width)):
            return Panel(title, block, width=width)
        case Table() | Chart() | Actions():
            return panel(block.table if isinstance(block, Actions) else block)
    return block


def panel(content: Table | Chart | Actions, **changes: Any) -> Panel:
    table = content if isinstance(content, Table) else content.table
    return replace(Panel(table.title, content, table.note, table.width), **changes)


@dataclass(frozen=True)
class Page:
    title: str
    content: Sequence[blocks.Block | Block]
    subtitle: str = ""
    # A table's name, a dot, and the column to sort it by.
    sort: str = ""

    @property
    def blocks(self) -> list[Block]:
        return [
            self._sorted(block) if isinstance(block, Panel) else block for block in map(placed, self.content)
        ]

    def _sorted(self, panel: Panel) -> Panel:
        name, _, order = self.sort.partition(".")
        table = sort_table(panel.table, order) if panel.table and panel.table.name == name else None
        if table is None:
            return panel
        return replace(panel, content=with_table(panel.content, table))
