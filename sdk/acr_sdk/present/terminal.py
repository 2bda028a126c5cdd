"""Lays blocks out as paragraphs and grids of text, which never carry an escape code."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from acr_sdk.contracts.formatting import aligned, counted, plain
from acr_sdk.present.blocks import Actions, Block, Chart, Code, Facts, Headline, Note
from acr_sdk.present.tables import Column, Row, Table

BAR_WIDTH = 12


class Span(NamedTuple):
    text: str
    # A tone, a chart's colour, or "strong".
    style: str = ""
    # In place of text: a bar that fills this share of its width.
    bar: float | None = None


class Paragraph(NamedTuple):
    spans: Sequence[Span]
    indent: int = 0
    is_verbatim: bool = False


class Grid(NamedTuple):
    rows: Sequence[Sequence[Span]]
    # An `l` or an `r` for each column.
    align: str
    # The columns to drop, first to last, until it fits.
    spare: Sequence[int] = ()


def as_text(parts: Sequence[Paragraph | Grid]) -> str:
    """For a pipe or a file: nothing is wrapped or cut, so that a line can be searched for."""
    lines = []
    for part in parts:
        if isinstance(part, Grid):
            cells = [[s.text or "#" * round((s.bar or 0) * BAR_WIDTH) for s in row] for row in part.rows]
            lines += aligned(cells, part.align)
        else:
            lines.append((" " * part.indent + "".join(span.text for span in part.spans)).rstrip())
    return "\n".join(lines)


def lay_out(title: str, subtitle: str, blocks: Sequence[Block], zone: ZoneInfo) -> list[Paragraph | Grid]:
    parts: list[Paragraph | Grid] = [Paragraph([_span(title, "strong"), _span(f"  {subtitle}", "quiet")])]
    for block in blocks:
        parts += [Paragraph([]), *_block(block, zone)]
    return parts


def _span(text: str, style: str = "") -> Span:
    return Span(plain(text), style)


def _line(text: str, style: str = "", indent: int = 0) -> list[Paragraph]:
    return [Paragraph([_span(line, style)], indent) for line in text.splitlines()]


def _block(block: Block, zone: ZoneInfo) -> Iterator[Paragraph | Grid]:
    match block:
        case Headline():
            rows = [
                [_span(f.label), _span(f.text(zone), f.tone or "strong"), _span(f.caption, "quiet")]
                for f in block.figures
            ]
            yield Grid(rows, "lrl")
        case Facts() if all(f.kind == "money" for f in block.figures):
            yield from _line(block.title, "strong")
            yield Grid(
                [[_span(f.label), _span(f.text(zone)), _span(f.caption)] for f in block.figures], "lrr"
            )
        case Facts():
            yield from _line(block.title, "strong")
            texts = [f"{f.text(zone)}  {f.caption}".rstrip() for f in block.figures]
            pairs = zip(block.figures, texts, strict=True)
            yield Grid(
                [[_span(f.label), _span(text, "quiet" * (f.value is None))] for f, text in pairs], "ll"
            )
        case Note():
            yield from _line(block.instead_of[0] if block.instead_of else "", "strong")
            text = ". ".join(filter(None, (block.title, block.text)))
            style = {"warning": "warn", "degraded": "bad"}.get(block.state, "")
            yield Paragraph([_span(text, style)], 2 if block.instead_of else 0)
        case Code():
            yield from [*_line(block.title, "strong"), *_line(block.note, "quiet")]
            yield from (line._replace(is_verbatim=True) for line in _line(block.text))
        case _:
            table = block if isinstance(block, Table) else block.table
            yield from _line(table.title, "strong")
            if not table.rows:
                yield from _line(table.empty, indent=2)
            elif isinstance(block, Actions):
                yield from _actions(block, zone)
            else:
                yield from _table(table, block if isinstance(block, Chart) else None, zone)
            yield from _line(_left_out(table), "quiet", 2)
            yield from _line(table.note, "quiet", 2)


def _actions(block: Actions, zone: ZoneInfo) -> Iterator[Paragraph]:
    for place, row in enumerate(block.table.rows, 1):
        title, paragraphs, small_print = block.parts(row, zone)
        yield from [Paragraph([])] * (place > 1)
        yield Paragraph([_span(f"{place}. {title}", "strong")])
        for text in paragraphs:
            yield from _line(text, indent=3)
        yield from _line(small_print, "quiet", 3)


def _table(table: Table, chart: Chart | None, zone: ZoneInfo) -> Iterator[Paragraph | Grid]:
    rows = [row for row in table.lines(table.operations_shown) if not row.get("is_filler")]
    columns, series = table.columns_for(rows), dict(chart.series) if chart else {}
    drawn: list[tuple[Column, list[Span]]] = []
    for column in columns:
        drawn.append((column, [_span(column.title, "quiet"), *(_cell(column, row, zone) for row in rows)]))
        is_series = column.key in series and series[column.key] != "failed"
        if is_series or column.kind == "share":
            most = max(row.get(key) or 0 for row in rows for key in series) if is_series else 1
            colour = series.get(column.key) or ("failed" if column.key == "failure_rate" else "tools")
            bars = [
                Span("", row.get("colour", colour), min(1, (row.get(column.key) or 0) / (most or 1)))
                for row in rows
            ]
            drawn.append((Column("", "", is_minor=True), [Span(""), *bars]))
    align = "".join("r" if column.is_figure else "l" for column, _ in drawn)
    kept = table.order and table.order[0]
    spare = [n for n, (column, _) in enumerate(drawn) if column.is_minor and column.key != kept]
    yield Grid(list(zip(*(cells for _, cells in drawn), strict=True)), align, spare[::-1])
    for reason in table.reasons(rows, columns):
        yield from _line(reason, "quiet", 2)


def _left_out(table: Table) -> str:
    parts = []
    if (hidden := table.total - len(table.rows)) > 0:
        way = f"--cursor {table.cursor}" if table.cursor else "--limit shows more"
        parts.append(f"{counted(hidden, 'more target' if table.is_tree else 'more row')} ({way})")
    held = (row.get("operation_count", len(row["operations"])) for row in table.rows if table.is_tree)
    if hidden := sum(max(0, count - table.operations_shown) for count in held):
        parts.append(f"{counted(hidden, 'more operation')} (--csv {table.name})")
    return f"Not shown: {', '.join(parts)}." if parts else ""


def _cell(column: Column, row: Row, zone: ZoneInfo) -> Span:
    tone = "quiet" if row.get(column.key) is None else column.tone(row) if column.tone else ""
    return _span(column.text(row, zone), tone)
