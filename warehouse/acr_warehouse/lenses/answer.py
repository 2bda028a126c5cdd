"""Answers a request for a lens."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from acr_sdk.contracts import ids
from acr_sdk.contracts.formatting import counted
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.clock import DAY_MS, HOUR_MS, day_start_ms, iso, now_ms
from acr_warehouse.lenses.compute import compute
from acr_warehouse.lenses.definition import Body, Lens
from acr_warehouse.lenses.query import (
    SPLITS,
    LensQuery,
    Window,
    calendar_window,
    compared_periods,
    parse_query,
)
from acr_warehouse.lenses.shared.delays import failed_requests
from acr_warehouse.receipts.window import days_of
from acr_warehouse.recovery.gaps import missing
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.rollups.reading import Selection, read_facts
from acr_warehouse.rollups.tables import SESSIONS
from acr_warehouse.storage.warehouse import Warehouse


def answer(
    warehouse: Warehouse, lens: Lens, agent: Agent, parameters: Mapping[str, str], now: int | None = None
) -> Body:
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
        window = lens.window(warehouse, agent, query, now) or _window(warehouse, lens, agent, query, now)
        alike.setdefault(repr((query, window, lens.focus)), (query, window, []))[2].append(lens)
    answers = {}
    for query, window, group in alike.values():
        bodies = compute(warehouse, group, agent, query, window)
        for lens in group:
            body = bodies[lens.name]
            for part in (body, *body.get("split", {}).get("groups", ())):
                _shorten(lens, query, part)
                if lens.enrich:
                    lens.enrich(warehouse, agent, window, part)
            lost = missing(warehouse, agent.agent_id, *_days_that_matter(lens, query, window))
            if lost and body["state"] == "insufficient":
                body["action"] = f"{lost['note']} {lost['action']}"
            elif body["state"] == "insufficient":
                body |= _only_turns(warehouse, agent, query, window)
            answers[lens.name] = {**_head(agent, query, window, body["archive"]), "missing": lost, **body}
    return answers


def _only_turns(warehouse: Warehouse, agent: Agent, query: LensQuery, window: Window) -> Body:
    """What happened instead, if the window has sessions and none called a tool."""
    if not query.filters.keys() <= set(SPLITS):
        return {}
    filters = {**query.filters, **({"session_id": window.session_id} if window.session_id else {})}
    selection = Selection(window.start_ms, window.until_ms, filters, query.include_env)
    columns = {"session_id", "call_count", "turn_kind", "operation", "error_code", "delay_count"}
    found = read_facts(warehouse, [agent], [SESSIONS.name, "daily_delays"], selection, columns)
    sessions = found[SESSIONS.name]
    if sessions.is_empty() or sessions["call_count"].sum():
        return {}
    who = "This session" if window.session_id else counted(sessions["session_id"].n_unique(), "session")
    failed = failed_requests(found["daily_delays"].iter_rows(named=True))
    action = f"{who} called no tool{failed and f', with {failed}'}. See the lenses `friction` and `cost`."
    return {"action": action, "has_only_turns": True}


def _days_that_matter(lens: Lens, query: LensQuery, window: Window) -> tuple[date, date]:
    """A lost file of any day may have held the latest session, or one that was not found."""
    if window.scope == "session" and not (query.session and window.end_ms):
        return days_of(None, None)
    looks_back = lens.looks_back and window.start_ms is not None
    return days_of(compared_periods(window)[0] if looks_back else window.start_ms, window.until_ms)


def _window(warehouse: Warehouse, lens: Lens, agent: Agent, query: LensQuery, now: int) -> Window:
    window = calendar_window(query, lens.default_scope, now)
    if not query.session and window.scope != "session":
        return window

    def sessions(selection: Selection) -> pl.DataFrame:
        columns = {"session_id", "call_count", "first_ms", "last_ms"}
        return read_facts(warehouse, [agent], [SESSIONS.name], selection, columns)[SESSIONS.name]

    rows = sessions(Selection(include_env=True, includes_archive=bool(query.session)))
    if query.session:
        session_id = ids.session_id(query.session)
    else:
        asked = Selection(filters=query.filters, include_env=query.include_env, includes_archive=False)
        calls = sessions(asked) if query.filters else rows.filter(asked.test())
        # Turns pass a filter that only calls can have, and so cannot choose the session.
        is_by_turns = pl.col("session_id").is_not_null() & (query.filters.keys() <= set(SPLITS))
        calls = calls.filter((pl.col("call_count") > 0) | is_by_turns)
        latest = calls.top_k(1, by=["last_ms", "session_id"])["session_id"]
        if latest.is_empty() or latest[0] is None:
            return Window("session", now, query.zone, now - HOUR_MS)
        session_id = latest[0]
    first, last = rows.filter(session_id=session_id).select(pl.min("first_ms"), pl.max("last_ms")).row(0)
    if first is None:
        return Window("session", now, query.zone, now, session_id=session_id)
    return Window("session", now, query.zone, first, last + 1, session_id)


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
