"""Each threshold beside its latest value."""

from acr_sdk.answers.alerts import SavedWatch, Watches
from acr_sdk.contracts.formatting import percent
from acr_sdk.present import words
from acr_sdk.present.blocks import Block
from acr_sdk.present.tables import Column, Table

TITLE = "Watches"
METRICS = {
    "failure_rate": "Failure rate",
    "proportion_of_wait": "Share of tool time",
    "failure_rate_delta": "Change in failure rate",
}
_COLUMNS = [
    words.TARGET,
    Column("Notifies", "rule"),
    Column("Latest", "last_value", "percent", "It is not checked yet, or the week has no such figure."),
    Column("Last checked", "last_evaluated_at", "time", is_minor=True),
    Column("Last matched", "last_matched_at", "time"),
]


def present(body: Watches) -> list[Block]:
    return [listed(body["watches"])]


def listed(watches: list[SavedWatch]) -> Table:
    rows = [
        {
            **watch,
            "target": watch["target_system_id"],
            "rule": f"{METRICS[watch['metric']]} {watch['condition']} {percent(watch['threshold'])}"
            + " (disabled)" * (not watch["enabled"]),
        }
        for watch in watches
    ]
    empty = "No watches yet. Add one in the dashboard, or with the MCP tool set_watch."
    also = ["id", "metric", "condition", "threshold", "enabled"]
    return Table("watches", _COLUMNS, rows, empty, title="Your watches", also=also)
