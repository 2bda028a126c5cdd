"""Draws a laid-out report on a screen: in colour, with bars, and no wider than the window."""

from rich.bar import Bar
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from acr_sdk.formatting import width_of
from acr_sdk.present.terminal import BAR_WIDTH, Grid, Paragraph, Span

_STYLES = {
    "strong": "bold",
    "quiet": "dim",
    "good": "green",
    "warn": "yellow",
    "bad": "red",
    "tools": "blue",
    "model": "magenta",
    "human": "yellow",
    "failed": "red",
    "other": "bright_black",
}
_INDENT = _GAP = 2
# A column of words that is wider than this may wrap. Figures and short names never do.
_NARROWEST_WRAPPED = 20


def draw(parts: list[Paragraph | Grid]) -> None:
    console = Console(highlight=False)
    with console:
        for part in parts:
            if isinstance(part, Grid):
                content, indent = _table(part, console.width - _INDENT), _INDENT
            else:
                content, indent = Text.assemble(*map(_text, part.spans)), part.indent
            console.print(Padding(content, (0, 0, 0, indent), expand=False))


def _table(grid: Grid, room: int) -> RenderableType:
    widths = {
        place: max(width_of(span.text) if span.bar is None else BAR_WIDTH for span in column)
        for place, column in enumerate(zip(*grid.rows, strict=True))
    }
    for place in grid.spare:
        if sum(widths.values()) + _GAP * (len(widths) - 1) > room:
            del widths[place]
    table = Table.grid(padding=(0, _GAP, 0, 0))
    for place, width in widths.items():
        side = "right" if grid.align[place] == "r" else "left"
        table.add_column(justify=side, no_wrap=width <= _NARROWEST_WRAPPED, overflow="fold")  # type: ignore[arg-type]
    for row in grid.rows:
        table.add_row(*(_cell(row[place]) for place in widths))
    return table


def _cell(span: Span) -> RenderableType:
    if span.bar is None:
        return _text(span)
    return Bar(1, 0, span.bar, width=BAR_WIDTH, color=_STYLES[span.style])


def _text(span: Span) -> Text:
    return Text(span.text, _STYLES.get(span.style, ""))
