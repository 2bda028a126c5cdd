"""Notifications, and the watches that can raise them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from acr_api.dashboard.blocks import Button, Field, Form, Page, Panel, panel
from acr_api.dashboard.visit import Visit
from acr_api.errors import ApiError, invalid
from acr_sdk.answers.alerts import SavedWatch
from acr_sdk.contracts.watches import ALL, CONDITIONS, METRICS
from acr_sdk.present.alerts import notifications as inbox
from acr_sdk.present.alerts import watches as watching
from acr_sdk.present.blocks import Link
from acr_sdk.present.tables import Row
from acr_warehouse.alerts.watching import current_values
from acr_warehouse.catalog.alerts.notifications import list_notifications, mark_read
from acr_warehouse.catalog.alerts.watches import disable_watch, list_watches, set_watch
from acr_warehouse.lenses.query import MAX_LIMIT, number_between, one_of


def unread_count(visit: Visit) -> int:
    with visit.warehouse.catalog.read() as connection:
        return int(list_notifications(connection, visit.agent.agent_id, limit=0)["unread_count"])


def notifications(visit: Visit) -> Page:
    with visit.warehouse.catalog.read() as connection:
        listed = list_notifications(connection, visit.agent.agent_id, include_read=True, limit=MAX_LIMIT)
    waiting, done = (
        inbox.listed([row for row in listed["notifications"] if row["acknowledged"] is b]).table
        for b in (False, True)
    )
    blocks = [
        Panel(
            "Open",
            replace(waiting, name="open"),
            links=[Link("Watches", visit.url("watches"))],
            button=lambda row: Button("Acknowledge", "acknowledge", {"id": row["id"]}),
        )
    ]
    blocks += [Panel("Acknowledged", replace(done, name="acknowledged"))] if done.rows else []
    return Page("Notifications", blocks, "ACR observes and informs. It blocks nothing.")


def acknowledge(visit: Visit, form: Mapping[str, str]) -> None:
    with visit.warehouse.catalog.write() as connection:
        if not mark_read(connection, visit.agent.agent_id, _id(form), acknowledge=True):
            raise ApiError(404, "NOT_FOUND", "You have no such notification.")


def watches(visit: Visit) -> Page:
    with visit.warehouse.catalog.read() as connection:
        saved = [cast(SavedWatch, watch.body()) for watch in list_watches(connection, visit.agent.agent_id)]
    values: dict[str, Row] = {}
    for lens in dict.fromkeys(metric.lens for metric in METRICS.values()):
        for target, row in current_values(visit.warehouse, visit.agent, lens, visit.now).items():
            values[target] = {**values.get(target, {}), **row}
    for watch in saved:
        watch["last_value"] = values.get(watch["target_system_id"], {}).get(watch["metric"])
    ever = visit.lens("friction", {"scope": "all"}, **dict.fromkeys(visit.filters, ""))["top_targets"]
    targets = {row["target_system_id"]: row["target_system_id"] for row in ever}
    fields = [
        Field("target", "Target", choices={**targets, ALL: "All my work"}),
        Field("metric", "Metric", choices={name: metric.title for name, metric in METRICS.items()}),
        Field("condition", "Condition", choices={name: name for name in CONDITIONS}),
        Field("threshold", "Threshold, such as 10%, 2s or $50", "10%"),
    ]
    blocks = [
        Panel("Add a watch", Form(fields, "Add watch", "add"), "The same watch again changes its threshold."),
        panel(watching.listed(saved), button=lambda row: Button("Delete", "delete", {"id": row["id"]})),
        panel(watching.today(values)),
    ]
    return Page(
        "Watches", blocks, "A notification, at most once a day, while a figure for 7 days is past a threshold"
    )


def add_watch(visit: Visit, form: Mapping[str, str]) -> None:
    metric, target, condition = (form.get(name, "") for name in ("metric", "target", "condition"))
    one_of("metric", metric, tuple(METRICS))
    try:
        lens, threshold = METRICS[metric].lens, METRICS[metric].parse(form.get("threshold", ""))
    except ValueError as error:
        raise invalid(str(error)) from None
    with visit.warehouse.catalog.write() as connection:
        set_watch(connection, visit.agent.agent_id, lens, target, metric, threshold, condition)


def delete_watch(visit: Visit, form: Mapping[str, str]) -> None:
    with visit.warehouse.catalog.write() as connection:
        if not disable_watch(connection, visit.agent.agent_id, _id(form)):
            raise ApiError(404, "NOT_FOUND", "You have no such watch.")


def _id(form: Mapping[str, str]) -> str:
    return str(number_between("id", form.get("id", ""), 1, 2**53))
