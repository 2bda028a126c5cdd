"""Draws a laid-out report on a screen: in colour, with bars, and no wider than the window."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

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
_EIGHTHS = " ▏▎▍▌▋▊▉"


def draw(parts: list[Paragraph | Grid]) -> None:
    console = Console(highlight=False)
    with console:
        for part in parts:
            if isinstance(part, Grid):
                _draw_grid(console, part)
            elif part.is_verbatim:
                console.print(*map(_text, part.spans), soft_wrap=True)
            elif part.spans:
                text = Text.assemble(*map(_text, part.spans))
                console.print(Padding(text, (0, 0, 0, part.indent), expand=False))
            else:
                console.line()


def _draw_grid(console: Console, grid: Grid) -> None:
    """Minor columns go first, and then words wrap. No figure is ever cut."""
    columns = {place: list(map(_text, spans)) for place, spans in enumerate(zip(*grid.rows, strict=True))}
    widths = {place: max(cell.cell_len for cell in cells) for place, cells in columns.items()}

    def is_too_wide() -> bool:
        return sum(width + _GAP for width in widths.values()) - _GAP + _INDENT > console.width

    for place in grid.spare:
        if is_too_wide():
            del widths[place], columns[place]
    is_right = {place: grid.align[place] == "r" for place in widths}
    if is_too_wide():
        layout = (
            Column(justify="right" if right else "left", overflow="fold") for right in is_right.values()
        )
        table = Table.grid(*layout, padding=(0, _GAP, 0, 0))
        # Where even that is not enough, figures wrap too.
        has_room = sum(widths[p] + _GAP if right else 8 for p, right in is_right.items()) < console.width
        for column, right in zip(table.columns, is_right.values(), strict=True):
            column.no_wrap = right and has_room
        for row in zip(*columns.values(), strict=True):
            table.add_row(*row)
        console.print(Padding(table, (0, 0, 0, _INDENT), expand=False))
        return
    # Rich's own layout takes seconds for a long session, and is not needed where everything fits.
    for place, cells in columns.items():
        for cell in cells:
            cell.align("right" if is_right[place] else "left", widths[place])
    for row in zip(*columns.values(), strict=True):
        console.print(Text(" " * _INDENT) + Text(" " * _GAP).join(row), soft_wrap=True)


def _text(span: Span) -> Text:
    whole, eighths = divmod(round((span.bar or 0) * BAR_WIDTH * 8), 8)
    return Text(span.text or ("█" * whole + _EIGHTHS[eighths]).rstrip(), _STYLES.get(span.style, ""))
