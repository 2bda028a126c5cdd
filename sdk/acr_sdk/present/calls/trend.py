"""The changes that the data supports, then each target before and now."""

from acr_sdk.answers.trouble import Change, Compared, TrendReport
from acr_sdk.contracts.formatting import counted, duration, percent
from acr_sdk.present import around, words
from acr_sdk.present.blocks import Block, Headline
from acr_sdk.present.tables import Column, Row, Table, Tone

TITLE = "Trend"
_UNCOMPARED = "Each period needs 5 calls to a target, and for a median 5 measured ones."
_GOOD_NEWS = ("faster", "fewer_failures")


def _tone(row: Row) -> Tone:
    return "good" if row.get("is_better") else "bad"


_VERDICT = Column("Change", "change", "badge", tone=_tone)
_CHANGES = [
    words.TARGET,
    words.OPERATION,
    _VERDICT,
    Column("Before → now", "sides"),
    Column("Interval", "interval"),
]
_TARGETS = [
    words.TREE,
    Column("Calls", "receipt_count", "number"),
    Column("Before", "previous_receipt_count", "number", _UNCOMPARED, tone=words.quiet),
    Column("Median", "latency_change_ratio", "change", _UNCOMPARED),
    Column("Failures", "failure_rate_delta", "points", _UNCOMPARED),
    _VERDICT,
]


def present(body: TrendReport) -> list[Block]:
    summary = body["summary"]
    now, before = summary["current"], summary["previous"]
    assert now and before, "A real trend has both periods."
    since = words.when(body["comparison_period"]["start"], body)
    figures = [
        words.tool_calls(
            now["receipt_count"], f"against {before['receipt_count']:,} in the period from {since}"
        ),
        words.count(
            "Visible failures", now["failure_count"], "total_failures", f"against {before['failure_count']:,}"
        ),
        words.count("Targets that changed", summary["changed_count"], "changed_count", "beyond chance"),
    ]
    unchanged = "Too few calls to tell a change from chance."
    if compared := summary["compared_count"]:
        unchanged = (
            f"No clear change in the {counted(compared, 'operation')} with enough calls in both periods."
        )
    changes = Table(
        "changes",
        _CHANGES,
        list(map(_change, body["changes"])),
        unchanged,
        title="Changes",
        also=["metric", "verdict", "before", "after"],
    )
    rows = [
        {
            **_row(target, [c for c in body["changes"] if c["target"] == target["target"]]),
            "operations": [
                _row(
                    one,
                    [
                        c
                        for c in body["changes"]
                        if (c["target"], c["operation"]) == (target["target"], one["operation"])
                    ],
                )
                for one in target["operations"]
            ],
        }
        for target in body["per_target"]
    ]
    began = words.when(body["current_period"]["start"], body)
    note = f"Now is from {began}, and before from {since}."
    note += " Only a labelled change is beyond chance." * bool(body["changes"])
    empty, title = "No target has 5 calls in this period.", "Now against before"
    marked = body["around"]
    return [
        *([around.table(marked, words.when(marked["mark"]["at"], body))] if marked else []),
        *(Headline(figures), changes, Table("trend", _TARGETS, rows, empty, title=title, note=note)),
    ]


def _row(compared: Compared, changes: list[Change]) -> Row:
    verdicts, previous = dict.fromkeys(change["verdict"] for change in changes), compared["previous"]
    return {
        **compared,
        "receipt_count": compared["current"]["receipt_count"],
        "previous_receipt_count": previous and previous["receipt_count"],
        "change": ", ".join(verdicts).replace("_", " ") or None,
        "is_better": all(verdict in _GOOD_NEWS for verdict in verdicts),
    }


def _change(change: Change) -> Row:
    if change["metric"] == "latency":
        sides = f"{duration(change['before'])} → {duration(change['after'])}"
        interval = f"{change['low']:.2f} to {change['high']:.2f} times as long"
    else:
        sides = f"{percent(change['before'])} → {percent(change['after'])}"
        interval = f"{100 * change['low']:+.0f} to {100 * change['high']:+.0f} points"
    verdict = {"change": change["verdict"].replace("_", " "), "is_better": change["verdict"] in _GOOD_NEWS}
    return {**change, **verdict, "sides": sides, "interval": interval}
