"""Runs a presenter, and adds what every answer has: its state, its caveats, its window and its split."""

from importlib import import_module
from typing import Any, get_type_hints
from zoneinfo import ZoneInfo

from acr_sdk.present import Body, default_scope, module_of
from acr_sdk.present.blocks import Block, Headline, Note
from acr_sdk.present.tables import Column, Table, local_time

SCOPE_WORDS = {"day": "today", "week": "last 7 days", "month": "last 30 days", "all": "all time"}


class Presenter:
    def __init__(self, name: str) -> None:
        self._module = import_module(module_of(name))
        self.title: str = self._module.TITLE
        self.scope = default_scope(name)

    @property
    def answer_type(self) -> Any:
        return get_type_hints(self._module.present)["body"]

    def blocks(self, body: Body) -> list[Block]:
        if body.get("state") == "insufficient" and body.get("missing"):
            return [*caveats(body)]  # Its action says the same.
        if body.get("state") == "insufficient":
            title = "No tool calls" if body.get("has_only_turns") else "Not enough data"
            return [*caveats(body), Note("insufficient", title, body["action"])]
        return [*caveats(body), *self.figures(body)]

    def figures(self, body: Body) -> list[Block]:
        """The blocks of an answer whose state is `real`."""
        blocks: list[Block] = self._module.present(body)
        if split := body.get("split"):
            return [*(block for block in blocks if isinstance(block, Headline)), self._compared(body, split)]
        return blocks

    def _compared(self, body: Body, split: Body) -> Table:
        """Each group's headline is a row."""
        columns, rows = {split["by"]: Column(split["by"].capitalize(), split["by"])}, []
        for group in split["groups"]:
            row = {split["by"]: "(none)" if group["value"] is None else group["value"]}
            blocks = self._module.present({**body, **group}) if group["state"] == "real" else []
            for figure in (f for block in blocks if isinstance(block, Headline) for f in block.compared):
                row |= figure.row
                columns.setdefault(figure.column.key, figure.column)
            rows.append(row)
        title = f"By {split['by']}"
        return Table("split", list(columns.values()), rows, title=title, total=split["group_count"])


def caveats(body: Body) -> list[Note]:
    """What to know before reading any figure."""
    missing, archive = body.get("missing"), body.get("archive")
    lost = [Note("warning", "Data is missing", f"{missing['note']} {missing['action']}")] if missing else []
    return lost + ([Note("info", "Archived days", archive["note"])] if archive else [])


def period(body: Body, zone: ZoneInfo) -> str:
    start, end = body["period_start"], local_time(body["period_end"], zone)
    return f"{local_time(start, zone)} to {end}" if start else f"up to {end}"


def window(body: Body) -> str:
    """What an answer covers, in words. Empty for one that takes no window."""
    if "period_end" not in body:
        return ""
    scope, zone = body["scope"], ZoneInfo(body["timezone"])
    if scope == "session":
        scope = f"session {body['session_id']}" if body["session_id"] else "the last hour"
    parts = [] if scope == "custom" else [SCOPE_WORDS.get(scope) or scope]
    parts += [f"{period(body, zone)} {zone.key}"]
    filters = (f"{name.removesuffix('_system_id')} {value}" for name, value in body["filters"].items())
    return " · ".join([*parts, *filters])
