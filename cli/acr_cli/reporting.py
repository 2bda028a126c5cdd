"""Fetches a lens and words it for a terminal."""

import importlib
import pkgutil
import sys
from collections.abc import Mapping
from datetime import datetime
from types import ModuleType
from typing import Any
from zoneinfo import ZoneInfo

from acr_cli import outline, views
from acr_cli.terminal import plain, style
from acr_hook.shipping.shipper import flush
from acr_sdk.connection import Connection
from acr_sdk.errors import ACRError

Body = dict[str, Any]
_SCOPE_WORDS = {"day": "today", "week": "last 7 days", "month": "last 30 days", "all": "all time"}


def view_names() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(views.__path__))
    return [name.replace("_", "-") for name in names if not name.startswith("_")]


def view_of(name: str) -> ModuleType:
    """A lens without a view of its own is shown as an outline of its body."""
    if name in view_names():
        return importlib.import_module(f"{views.__name__}.{name.replace('-', '_')}")
    return outline


def ship_spool(connection: Connection) -> None:
    """Before a read. What is stored can still be shown if the newest calls cannot be sent."""
    try:
        flush(connection)
    except ACRError as error:
        print(f"acr: the newest calls are still in the spool. {plain(error)}", file=sys.stderr)


def fetch(connection: Connection, name: str, query: Mapping[str, Any]) -> Body:
    """The route's body, counting whatever was still in the spool."""
    view = view_of(name)
    if view is outline:
        served = [lens["name"] for lens in connection.public("GET", "/api/v1/lenses")["lenses"]]
        if name not in served:
            raise ACRError(f"Unknown lens {name!r}. Valid: {', '.join(sorted({*served, *view_names()}))}.")
    ship_spool(connection)
    if route := getattr(view, "PUBLIC_ROUTE", None):
        return dict(connection.public("GET", route, query=query))
    scope = query.get("scope") or getattr(view, "DEFAULT_SCOPE", None)
    if query.get("session") or query.get("since") or query.get("until"):
        scope = query.get("scope")
    return dict(connection.agent_request("GET", name, query={**query, "scope": scope}))


def render(name: str, body: Body) -> str:
    lines = [_heading(name, body), "", *_content(name, body)]
    split = body.get("split") or {}
    for group in split.get("groups", []):
        title = f"{split['by']}: {'(none)' if group['value'] is None else group['value']}"
        lines += ["", style(f"── {title} ──", "bold"), "", *_content(name, {**body, **group})]
    return "\n".join(lines)


def _content(name: str, body: Body) -> list[str]:
    if body.get("state") == "insufficient":
        lines = [f"Not enough data. {plain(body['action'])}"]
    else:
        lines = view_of(name).render(body)
    if archive := body.get("archive"):
        lines += ["", style(archive["note"], "dim")]
    return lines


def _heading(name: str, body: Body) -> str:
    parts = []
    zone, scope = ZoneInfo(body.get("timezone") or "UTC"), body.get("scope")
    if scope == "session":
        parts.append(f"session {body['session_id']}" if body.get("session_id") else "the last hour")
    elif scope and scope != "custom":
        parts.append(_SCOPE_WORDS.get(scope) or scope)
    start, end = (
        body.get(key) and f"{datetime.fromisoformat(body[key]).astimezone(zone):%Y-%m-%d %H:%M}"
        for key in ("period_start", "period_end")
    )
    if end:
        parts.append(f"{start} to {end} {zone.key}" if start else f"up to {end} {zone.key}")
    parts += [f"{key} {value}" for key, value in (body.get("filters") or {}).items()]
    title = style(name.replace("-", " ").replace("whats", "what's").capitalize(), "bold")
    return f"{title}  {style(' · '.join(parts), 'dim')}".rstrip()
