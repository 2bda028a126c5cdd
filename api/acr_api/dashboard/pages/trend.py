"""One period against the one before, and the marks around which that can be asked."""

from collections.abc import Mapping
from dataclasses import replace

from acr_api.dashboard.blocks import Button, Field, Form, Page, Panel, panel
from acr_api.dashboard.pages.lenses import page_of
from acr_api.dashboard.visit import Visit
from acr_api.errors import ApiError, invalid
from acr_sdk.present.blocks import tables_in
from acr_sdk.present.presenter import Presenter
from acr_warehouse.catalog import change_marks
from acr_warehouse.lenses.query import parse_moment

_LONGEST_NAME = 128
_FIELDS = [
    Field("name", "What changed"),
    Field("at", "When, such as 2026-03-01 or 2d. Empty is now", is_required=False),
]


def trend(visit: Visit) -> Page:
    page = page_of("trend")(visit)
    with visit.warehouse.catalog.read() as connection:
        marks = change_marks.list_marks(connection, visit.agent.agent_id)
    table = tables_in(Presenter("marks").figures({"marks": marks}))["marks"]
    table = replace(table, note="Follow a mark to compare before with after." * bool(marks), width=7)
    blocks = [
        panel(table, button=lambda row: Button("Remove", "remove", {"id": row["id"]})),
        Panel("Mark a change", Form(_FIELDS, "Add mark", "add"), width=5),
    ]
    return replace(page, content=[*page.content, *blocks])


def add_mark(visit: Visit, form: Mapping[str, str]) -> None:
    name = form.get("name", "").strip()
    if not 0 < len(name) <= _LONGEST_NAME:
        raise invalid(f"Say what changed, in up to {_LONGEST_NAME} characters.")
    at_ms = parse_moment("when", form["at"].strip(), visit.zone) if "at" in form else visit.now
    if at_ms > visit.now:
        raise invalid("That is in the future. Mark a change once you have made it.")
    with visit.warehouse.catalog.write() as connection:
        change_marks.add_mark(connection, visit.agent.agent_id, name, "user", at_ms)


def remove_mark(visit: Visit, form: Mapping[str, str]) -> None:
    with visit.warehouse.catalog.write() as connection:
        if not change_marks.remove_mark(connection, visit.agent.agent_id, form.get("id", "")):
            raise ApiError(404, "NOT_FOUND", "You have no such mark.")
