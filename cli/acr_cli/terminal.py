"""Text for a terminal: styled on a screen, plain in a pipe, and never able to carry an escape code."""

import os
import sys
from collections.abc import Sequence

from acr_sdk.contracts.formatting import aligned
from acr_sdk.contracts.formatting import plain as plain

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}


def is_coloured() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")


def style(text: object, name: str) -> str:
    return f"\x1b[{_STYLES[name]}m{plain(text)}\x1b[0m" if is_coloured() else plain(text)


def table(
    rows: Sequence[Sequence[object]], align: str, header: Sequence[str] = (), indent: str = "  "
) -> list[str]:
    """Aligned lines. `align` has an `l` or an `r` for each column."""
    lines = aligned([list(map(plain, row)) for row in ([header, *rows] if header else rows)], align, indent)
    return [style(lines[0], "dim"), *lines[1:]] if header else lines
