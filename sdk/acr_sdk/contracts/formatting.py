"""How figures read, the same in the card, the terminal, the dashboard and the MCP tools."""

import re
import unicodedata
from collections.abc import Sequence

from acr_sdk.contracts.vocabulary import MIN_ACTIVE_MS

NOT_AVAILABLE = "n/a"
GAP_NOTE = "≤ is an upper bound: the gap between two timestamps, which can include an approval prompt."
_CONTROL = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_FORMULA_STARTS = ("=", "+", "-", "@")


def duration(ms: float | None, is_upper_bound: bool = False) -> str:
    """340ms, 4.2s, 38s, 17m 05s, 3h 20m; with "≤" in front for a gap."""
    if ms is None:
        return NOT_AVAILABLE
    seconds = round(ms / 1000)
    if ms < 999.5:
        text = f"{ms:.0f}ms" if ms >= 1 or ms == 0 else f"{ms:.2g}ms"
    elif ms < 9950:
        text = f"{ms / 1000:.1f}s"
    elif seconds < 60:
        text = f"{seconds}s"
    elif seconds < 3600:
        text = f"{seconds // 60}m {seconds % 60:02}s"
    else:
        minutes = round(seconds / 60)
        text = f"{minutes // 60:,}h {minutes % 60:02}m"
    return f"≤{text}" if is_upper_bound else text


def percent(share: float | None, is_upper_bound: bool = False) -> str:
    return NOT_AVAILABLE if share is None else f"{'≤' * is_upper_bound}{100 * share:.1f}%"


def of_active_time(tools_ms: float | None, active_ms: float | None, is_upper_bound: bool = False) -> str:
    """≤38.2% of active time; or, where that is too short for a share to mean much, 4.2s of 12s active."""
    if tools_ms is None or not active_ms:
        return ""
    if active_ms < MIN_ACTIVE_MS:
        return f"{duration(tools_ms, is_upper_bound)} of {duration(active_ms)} active"
    return f"{percent(tools_ms / active_ms, is_upper_bound)} of active time"


def waits(
    questions_ms: float | None = None,
    approval_ms: float | None = None,
    probable_approval_ms: float | None = None,
    refusals_ms: float | None = None,
) -> str:
    """The parts of waiting on you: questions 12s, probably approval 3m 05s."""
    parts = {
        "questions": questions_ms,
        "approval": approval_ms,
        "probably approval": probable_approval_ms,
        "refusals": refusals_ms,
    }
    return ", ".join(f"{name} {duration(ms)}" for name, ms in parts.items() if ms)


def number(value: float | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:,.0f}"


def about(value: float | None) -> str:
    """For the network's counts, which are rounded."""
    return f"about {number(value)}" if value else number(value)


def money(usd: float | None) -> str:
    """$1,204.50, $0.07, <$0.01."""
    if usd is None:
        return NOT_AVAILABLE
    return "<$0.01" if 0 < usd < 0.005 else f"{'-' * (usd <= -0.005)}${abs(usd):,.2f}"


def tokens(count: float | None) -> str:
    """840, 12.4k, 102.2M."""
    for size, mark in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count and count >= size * 0.99995:
            return f"{count / size:.1f}{mark}"
    return number(count)


def counted(count: int, noun: str) -> str:
    """1 call, 1,417 calls, 2 retries."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") and noun[-2] not in "aeiou" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def spreadsheet_cell(value: object) -> object:
    """A CSV cell that a spreadsheet shows and does not run."""
    is_risky = isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if is_risky else value


def plain(text: object) -> str:
    """Anything that came from a receipt or a server goes through here."""
    return re.sub(_CONTROL, "\ufffd", str(text))


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def aligned(rows: Sequence[Sequence[str]], align: str, indent: str = "  ") -> list[str]:
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        space = " " * (width - width_of(cell))
        return space + cell if side == "r" else cell + space

    return [(indent + "  ".join(map(padded, row, widths, align))).rstrip() for row in rows]
