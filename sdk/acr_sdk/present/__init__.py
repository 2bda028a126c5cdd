"""One answer, worded once: a presenter turns an answer into blocks, and renderers know only blocks.

A presenter is a module in one of this package's folders, named after its route. It has a `TITLE` and
`present(body)`, whose annotation names the route's answer. It may set `SCOPE`, the window of whoever
names none (None: it takes no window), and `PUBLIC_ROUTE`, if the route is not an agent's.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints
from zoneinfo import ZoneInfo

from acr_sdk.errors import ACRError
from acr_sdk.present.blocks import Block, Headline, Note
from acr_sdk.present.tables import Column, Table, local_time

# An answer of any lens, as it came from the server.
Body = Mapping[str, Any]
SCOPE_WORDS = {"day": "today", "week": "last 7 days", "month": "last 30 days", "all": "all time"}


@cache
def presenter_modules() -> dict[str, str]:
    """By route. Nothing is imported, so a report pays only for its own presenter."""
    return {
        module.name.replace("_", "-"): f"{__name__}.{folder.name}.{module.name}"
        for folder in pkgutil.iter_modules(__path__)
        if folder.ispkg
        for module in pkgutil.iter_modules([str(Path(__file__).with_name(folder.name))])
    }


class Presenter:
    def __init__(self, name: str) -> None:
        if name not in presenter_modules():
            raise ACRError(f"Unknown lens {name!r}. Valid: {', '.join(sorted(presenter_modules()))}.")
        self.name, self._module = name, import_module(presenter_modules()[name])
        self.title: str = self._module.TITLE
        self.scope: str | None = getattr(self._module, "SCOPE", "month")
        self.public_route: str | None = getattr(self._module, "PUBLIC_ROUTE", None)

    @property
    def answer_type(self) -> Any:
        return get_type_hints(self._module.present)["body"]

    def query(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        """What to send the route: what was asked, in this lens's default window if that names none."""
        given = {name: value for name, value in asked.items() if value is not None}
        scope, dates = given.get("scope"), [name for name in ("since", "until") if name in given]
        if scope and dates:
            raise ACRError(f"scope and {dates[0]} each set the window. Give one of them.")
        if self.scope and given.keys().isdisjoint(("scope", *dates, "session", "window", "window_days")):
            given["scope"] = self.scope
        return given

    def blocks(self, body: Body) -> list[Block]:
        if body.get("state") == "insufficient" and body.get("missing"):
            return [*caveats(body)]  # Its action says the same.
        if body.get("state") == "insufficient":
            return [*caveats(body), Note("insufficient", "Not enough data", body["action"])]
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
    return " · ".join([*parts, *(f"{name} {value}" for name, value in body["filters"].items())])
