"""Each threshold beside its latest value."""

from collections.abc import Mapping
from dataclasses import replace

from acr_sdk.answers.alerts import SavedWatch, Watches
from acr_sdk.contracts.watches import ALL, METRICS, Unit
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Note
from acr_sdk.present.tables import Column, Kind, Ranked, Ref, Row, Table

TITLE = "Watches"
_KINDS: dict[Unit, Kind] = {"share": "percent", "ms": "duration", "usd": "money"}
_TARGET = replace(
    words.TARGET,
    link=lambda row: (
        None if row["target"] == ALL else Ref("target", {"target": row["target"], "within": "week"})
    ),
)
_COLUMNS = [
    Column("Id", "id", is_to_copy=True),
    _TARGET,
    Column("Notifies", "rule"),
    Column("Latest", "latest", why="It is not checked yet, or the week has no such figure."),
    Column("Last checked", "last_evaluated_at", "time", is_minor=True),
    Column("Last matched", "last_matched_at", "time"),
]


def present(body: Watches) -> list[Block]:
    blocks: list[Block] = [listed(body["watches"])]
    if webhook := body.get("webhook"):
        title, failure = f"Matches are posted to {webhook['host']}", webhook["failure"]
        trouble = f"The last one was not delivered: {failure}. It is tried again for a day."
        blocks.append(Note("warning", title, trouble) if failure else Note("info", title))
    return blocks


def listed(watches: list[SavedWatch]) -> Table:
    empty = "No watches yet. Add one with `acr watch set`, in the dashboard, or with the MCP tool set_watch."
    also = ["metric", "condition", "threshold", "last_value", "enabled"]
    return Table("watches", _COLUMNS, list(map(_row, watches)), empty, title="Your watches", also=also)


def today(values: Mapping[str, Row]) -> Table:
    """What there is to watch: each target's figures, as a watch would read them now."""
    metrics = [
        Column(metric.title, name, _KINDS[metric.unit], bound=f"{name}_is_upper_bound")
        for name, metric in METRICS.items()
    ]
    rows = [{**row, "target": target} for target, row in values.items() if len(values) > 1]
    empty, title = "No call in the last 7 days.", "Your figures for the last 7 days"
    return Table("today", [_TARGET, *metrics], rows, empty, shown=30, title=title)


def _row(watch: SavedWatch) -> Row:
    metric, value = METRICS[watch["metric"]], watch["last_value"]
    rule = f"{metric.title} {watch['condition']} {metric.text(watch['threshold'])}"
    return {
        **watch,
        "target": watch["target_system_id"],
        "rule": rule + " (disabled)" * (not watch["enabled"]),
        "latest": None if value is None else Ranked(metric.text(value), value),
    }
