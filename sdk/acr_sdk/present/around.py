"""Whether a marked change helped."""

from collections.abc import Callable

from acr_sdk.answers.marks import Around, Measure
from acr_sdk.contracts.formatting import NOT_AVAILABLE, duration, money
from acr_sdk.present.tables import Column, Row, Table, Tone

_MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "approval_ms": ("Approval wait", duration),
    "tools_ms": ("Tool time", duration),
    "model_ms": ("Model time", duration),
    "failure_count": ("Failures", "{:.1f}".format),
    "cost_usd": ("Cost", money),
}
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "lower": ("lower", "good"),
    "higher": ("higher", "bad"),
    "unclear": ("no clear change", "quiet"),
    "too_few": ("needs 5 sessions a side", "quiet"),
}
_COLUMNS = [
    Column("For each 100 calls", "measure"),
    Column("Before → after", "sides"),
    Column("Change", "change", "badge", tone=lambda row: _VERDICTS[row["verdict"]][1]),
    Column("Interval", "interval"),
    Column("Sessions", "sessions", is_minor=True),
]
_MOST_NAMED = 3


def table(around: Around, when: str) -> Table:
    note = "A change is beyond chance, but the work may have changed too."
    if others := [repr(mark["name"]) for mark in around["other_marks"]]:
        more = f" and {len(others) - _MOST_NAMED:,} more" * (len(others) > _MOST_NAMED)
        note += f" Also marked in these periods: {', '.join(others[:_MOST_NAMED])}{more}."
    rows, title = list(map(_row, around["measures"])), f"Around {around['mark']['name']!r}, {when}"
    return Table("around", _COLUMNS, rows, title=title, note=note, also=["before", "after", "low", "high"])


def _row(measure: Measure) -> Row:
    label, shown = _MEASURES[measure["name"]]
    sides = (NOT_AVAILABLE if side is None else shown(side) for side in (measure["before"], measure["after"]))
    ends = (
        f"{'-' if end < 0 else '+'}{shown(abs(end))}"
        for end in (measure["low"], measure["high"])
        if end is not None
    )
    is_unseen = measure["before"] is None and measure["after"] is None
    return {
        **measure,
        "measure": label,
        "sides": " → ".join(sides),
        "change": "not seen" if is_unseen else _VERDICTS[measure["verdict"]][0],
        "interval": " to ".join(ends),
        "sessions": f"{measure['before_sessions']:,} and {measure['after_sessions']:,}",
    }
