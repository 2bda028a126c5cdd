"""Answers a request for a lens: from the stored table while that is current, else afresh."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import msgspec
import polars as pl

from acr_sdk import __version__
from acr_sdk.contracts import ids
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.files import LANDING, RECEIPTS, STAGED
from acr_warehouse.clock import DAY_MS, HOUR_MS, day_start_ms, floor_hour, iso, now_ms, utc_day
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.compute import compute, narrowed, read_for
from acr_warehouse.lenses.definition import STORED_SCOPE, Body, Lens
from acr_warehouse.lenses.query import LensQuery, Window, calendar_window, parse_query
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.recovery.gaps import missing
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.rollups.reading import STARTED, History, list_files, of_agents
from acr_warehouse.storage.warehouse import Warehouse

_MOST_GROUPS = 20


def answer(
    warehouse: Warehouse, lens: Lens, agent: Agent, parameters: Mapping[str, str], now: int | None = None
) -> Body:
    """`agent` must have just been read from the catalog: its revision decides what is current."""
    return answer_many(warehouse, [lens], agent, parameters, now)[lens.name]


def answer_many(
    warehouse: Warehouse,
    lenses: Sequence[Lens],
    agent: Agent,
    parameters: Mapping[str, str],
    now: int | None = None,
) -> dict[str, Body]:
    """Lenses that come to the same window and filters share one reading and their common queries."""
    return recovering(warehouse, lambda: _answers(warehouse, lenses, agent, parameters, now or now_ms()))


def _answers(
    warehouse: Warehouse, lenses: Sequence[Lens], agent: Agent, parameters: Mapping[str, str], now: int
) -> dict[str, Body]:
    alike: dict[str, tuple[LensQuery, Window, list[Lens]]] = {}
    for lens in lenses:
        query = lens.prepare(parse_query(parameters, tuple(lens.parameters)))
        window = _window(warehouse, lens, agent, query, now)
        alike.setdefault(repr((query, window, lens.focus)), (query, window, []))[2].append(lens)
    answers = {}
    for query, window, group in alike.values():
        stored = {lens.name: _stored(warehouse, lens, agent, query, window) for lens in group}
        unstored = [lens for lens in group if stored[lens.name] is None]
        fresh = _fresh(warehouse, unstored, agent, query, window) if unstored else {}
        days = utc_day(window.start_ms or 0), utc_day(window.until_ms - 1) if window.until_ms else date.max
        lost = missing(warehouse, agent.agent_id, *days)
        for lens in group:
            body = stored[lens.name] or fresh[lens.name]
            for part in (body, *body.get("split", {}).get("groups", ())):
                _shorten(lens, query, part)
                if lens.enrich:
                    lens.enrich(warehouse, agent, window, part)
            head = {**_head(agent, query, window, body["archive"]), "missing": lost}
            if lost and body["state"] == "insufficient":
                body["action"] = f"{lost['note']} {lost['action']}"
            answers[lens.name] = {**head, "served_from": "fresh" if lens in unstored else "table", **body}
    return answers


def _window(warehouse: Warehouse, lens: Lens, agent: Agent, query: LensQuery, now: int) -> Window:
    window = calendar_window(query, lens.default_scope, now)
    if not query.session and window.scope != "session":
        return window
    files = [file for file in list_files(warehouse, [agent]) if file.dataset in (LANDING, STAGED, RECEIPTS)]
    columns = ["session_id", "request_timestamp_ms", "is_turn", "source", *query.filters]
    rows = warehouse.read(files, SCHEMA, where=of_agents([agent]), columns=list(dict.fromkeys(columns)))
    if query.session:
        session_id = ids.session_id(query.session)
    else:
        calls = narrowed(History(rows), query, window).rows.filter(~pl.col("is_turn"))
        latest = calls.top_k(1, by=[STARTED, "session_id"])["session_id"]
        if latest.is_empty() or latest[0] is None:
            return Window("session", now, query.zone, now - HOUR_MS)
        session_id = latest[0]
    first, last = (
        rows.filter(pl.col("session_id") == session_id).select(first=STARTED.min(), last=STARTED.max()).row(0)
    )
    if first is None:
        return Window("session", now, query.zone, now, session_id=session_id)
    return Window("session", now, query.zone, first, last + 1, session_id)


def _stored(warehouse: Warehouse, lens: Lens, agent: Agent, query: LensQuery, window: Window) -> Body | None:
    is_plain = not (query.filters or query.extra or query.split or query.include_env)
    is_same_days = not lens.uses_zone or window.zone.key == "UTC"
    if not (lens.is_stored and is_plain and is_same_days and window.scope == STORED_SCOPE):
        return None
    for file in warehouse.live_files(lens.table, shard=agent.shard):
        if file.built_from != stored_version(window.now_ms):
            continue
        try:
            table = warehouse.read_cached(file)
        except StorageError:
            return None  # It was only derived from the receipts, which can still answer.
        at = table["agent_id"].index_of(agent.agent_id)
        if at is not None and table["revision"][at] == agent.revision:
            body: Body = msgspec.json.decode(table["body"][at])
            return body
    return None


def stored_version(now: int) -> str:
    """Stored answers hold for the hour on which their window starts, and for the release that gave them."""
    return f"{__version__}/{iso(floor_hour(now))}"


def _fresh(
    warehouse: Warehouse, lenses: Sequence[Lens], agent: Agent, query: LensQuery, window: Window
) -> dict[str, Body]:
    history = narrowed(read_for(warehouse, lenses, [agent], query, window), query, window)

    def bodies_with(filters: Mapping[str, str | None]) -> dict[str, Body]:
        asked = replace(query, filters={**query.filters, **filters})
        computed = compute(warehouse, lenses, [agent], history, asked, window)
        return {name: by_agent[agent.agent_id] for name, by_agent in computed.bodies.items()}

    focus = lenses[0].focus(query, history)
    bodies = bodies_with(focus)
    if query.split:
        values = history.between(window.start_ms, None).busiest(query.split)
        groups = [(value, bodies_with({**focus, query.split: value})) for value in values[:_MOST_GROUPS]]
        for lens in lenses:
            parts = [{"value": value, **group[lens.name]} for value, group in groups]
            bodies[lens.name]["split"] = {"by": query.split, "group_count": len(values), "groups": parts}
    return bodies


def _shorten(lens: Lens, query: LensQuery, body: Body) -> None:
    for path, default in lens.limits.items():
        outer, _, inner = path.rpartition(".")
        for holder in (body.get(outer) or ()) if outer else [body]:
            if holder.get(inner):
                # `limit` does not lengthen an inner list: the reply would grow with its square.
                holder[inner] = holder[inner][: default if outer else query.limit or default]


def _head(agent: Agent, query: LensQuery, window: Window, archive: Body | None) -> Body:
    start, end = window.start_ms, window.end_ms
    if archive and archive["is_included"]:
        first, last = (day_start_ms(date.fromisoformat(archive[key])) for key in ("first_day", "last_day"))
        start, end = start and min(start, first), end and max(end, last + DAY_MS)
    return {
        "agent_id": agent.agent_id,
        "name": agent.name,
        "scope": window.scope,
        "session_id": window.session_id,
        "period_start": iso(start),
        "period_end": iso(end or window.now_ms),
        "timezone": window.zone.key,
        "as_of": iso(window.now_ms),
        "filters": dict(query.filters),
    }
