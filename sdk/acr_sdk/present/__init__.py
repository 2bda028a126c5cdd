"""One answer, worded once: a presenter turns an answer into blocks, and renderers know only blocks.

A presenter is a module in one of this package's folders, named after its route. It has a `TITLE` and
`present(body)`, whose annotation names the route's answer. This file has only what a request needs, so that
a command can send it first, and load the rest while the server works.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from acr_sdk.errors import ACRError

# An answer of any lens, as it came from the server.
Body = Mapping[str, Any]
# A list is sorted whole, so it is asked for with the largest limit that a lens takes, and cut afterwards.
WHOLE_ANSWER, SORTED_ROWS = 10_000, 20
PUBLIC_ROUTES = {"network": "/api/v1/network/status"}
_OTHER_SCOPES: dict[str, str | None] = {
    **dict.fromkeys(("trend", "compensation"), "week"),
    **dict.fromkeys(("coverage", "profile", "receipts"), "all"),
    "timeline": "session",
    "marks": None,
}


@cache
def presenter_modules() -> dict[str, str]:
    """By route. Nothing is imported, so a report pays only for its own presenter."""
    return {
        module.name.replace("_", "-"): f"{__name__}.{folder.name}.{module.name}"
        for folder in pkgutil.iter_modules(__path__)
        if folder.ispkg
        for module in pkgutil.iter_modules([str(Path(__file__).with_name(folder.name))])
    }


def module_of(name: str) -> str:
    if name not in presenter_modules():
        raise ACRError(f"Unknown lens {name!r}. Valid: {', '.join(sorted(presenter_modules()))}.")
    return presenter_modules()[name]


def default_scope(name: str) -> str | None:
    """The window of a person or an agent who names none. Alerts take no window."""
    return None if ".alerts." in module_of(name) else _OTHER_SCOPES.get(name, "month")


def query_for(name: str, asked: Mapping[str, Any]) -> dict[str, Any]:
    """What to send a route: what was asked, in its default window if that names none."""
    given = {key: value for key, value in asked.items() if value is not None}
    dates, scope = [key for key in ("since", "until") if key in given], default_scope(name)
    if dates and "scope" in given:
        raise ACRError(f"scope and {dates[0]} each set the window. Give one of them.")
    if scope and given.keys().isdisjoint(("scope", *dates, "session", "around", "window", "window_days")):
        given["scope"] = scope
    return given
