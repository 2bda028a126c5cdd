"""Notifications, and the watches that can raise them."""

from collections.abc import Mapping

from acr_api.dashboard import columns
from acr_api.dashboard.blocks import Field, Form, Link, Page, Panel
from acr_api.dashboard.tables import Button, Column, Row, Table
from acr_api.dashboard.visit import Visit
from acr_api.errors import ApiError, invalid
from acr_warehouse.catalog.alerts.notifications import list_notifications, mark_read
from acr_warehouse.catalog.alerts.watches import CONDITIONS, METRICS, disable_watch, list_watches, set_watch
from acr_warehouse.lenses.query import MAX_LIMIT, number_between, one_of

_METRIC_NAMES = {
    "failure_rate": "Failure rate",
    "proportion_of_wait": "Share of tool time",
    "failure_rate_delta": "Change in failure rate",
}
_LENS_OF_METRIC = {metric: lens for lens, metrics in METRICS.items() for metric in metrics}
_NONE_YET = (
    "Nothing needs your attention. You are told when other agents report or measure trouble with a "
    "component that you declare, when one of yours gets worse, and when a watch matches."
)


def unread_count(visit: Visit) -> int:
    with visit.warehouse.catalog.read() as connection:
        return int(list_notifications(connection, visit.agent.agent_id, limit=0)["unread_count"])


def notifications(visit: Visit) -> Page:
    with visit.warehouse.catalog.read() as connection:
        listed = list_notifications(connection, visit.agent.agent_id, include_read=True, limit=MAX_LIMIT)
    parts = [
        columns.SEVERITY,
        Column("Notification", "title", "title", link=visit.target_url),
        Column("Details", "message", "prose"),
        Column("Rests on", "basis", "badge", tone=lambda _: "quiet"),
        Column("When", "created_at", "time"),
    ]
    waiting, done = (
        [row for row in listed["notifications"] if row["acknowledged"] is b] for b in (False, True)
    )
    table = Table(
        "open",
        parts,
        waiting,
        _NONE_YET,
        button=lambda row: Button("Acknowledge", "acknowledge", {"id": row["id"]}),
    )
    blocks = [Panel("Open", table, links=[Link("Watches", visit.url("watches"))])]
    blocks += [Panel("Acknowledged", Table("acknowledged", parts, done))] if done else []
    return Page("Notifications", blocks, "ACR observes and informs. It blocks nothing.")


def acknowledge(visit: Visit, form: Mapping[str, str]) -> None:
    with visit.warehouse.catalog.write() as connection:
        if not mark_read(connection, visit.agent.agent_id, _id(form), acknowledge=True):
            raise ApiError(404, "NOT_FOUND", "You have no such notification.")


def watches(visit: Visit) -> Page:
    with visit.warehouse.catalog.read() as connection:
        bodies = [watch.body() for watch in list_watches(connection, visit.agent.agent_id)]
    parts = [
        Column("Target", "target_system_id", link=visit.target_url),
        Column("Metric", "metric"),
        Column("Condition", "condition"),
        Column("Threshold", "threshold", "percent"),
        Column("Latest", "last_value", "percent", "It is not checked yet, or the week has no such figure."),
        Column("Last checked", "last_evaluated_at", "time"),
        Column("Last matched", "last_matched_at", "time"),
    ]
    rows = [{**body, "metric": _METRIC_NAMES[body["metric"]]} for body in bodies]
    table = Table("watches", parts, rows, "No watches yet.", button=_delete_button)
    used = visit.lens("friction", {"scope": "week"})["top_targets"]
    suggestions = {row["target_system_id"]: "" for row in used}
    fields = [
        Field("target", "Target, such as mcp:github", visit.given.get("target", ""), "search", suggestions),
        Field("metric", "Metric", choices=_METRIC_NAMES),
        Field("condition", "Condition", choices={name: name for name in CONDITIONS}),
        Field("percent", "Threshold (%)", "10", "number"),
    ]
    note = "Adding the same watch again changes its threshold."
    blocks = [Panel("Your watches", table), Panel("Add a watch", Form(fields, "Add watch", "add"), note)]
    return Page(
        "Watches", blocks, "A notification, at most once a day, while a figure for 7 days is past a threshold"
    )


def _delete_button(row: Row) -> Button:
    return Button("Delete", "delete", {"id": row["id"]})


def add_watch(visit: Visit, form: Mapping[str, str]) -> None:
    metric, target, condition = (form.get(name, "") for name in ("metric", "target", "condition"))
    one_of("metric", metric, tuple(_LENS_OF_METRIC))
    lens = _LENS_OF_METRIC[metric]
    try:
        threshold = round(float(form.get("percent", "")) / 100, 9)
    except ValueError:
        raise invalid("The threshold must be a number.") from None
    if not METRICS[lens][metric] <= threshold <= 1:
        raise invalid(f"The threshold must be from {METRICS[lens][metric]:.0%} to 100%.")
    with visit.warehouse.catalog.write() as connection:
        set_watch(connection, visit.agent.agent_id, lens, target, metric, threshold, condition)


def delete_watch(visit: Visit, form: Mapping[str, str]) -> None:
    with visit.warehouse.catalog.write() as connection:
        if not disable_watch(connection, visit.agent.agent_id, _id(form)):
            raise ApiError(404, "NOT_FOUND", "You have no such watch.")


def _id(form: Mapping[str, str]) -> str:
    return str(number_between("id", form.get("id", ""), 1, 2**53))
