"""Runs lens definitions over a history: for one agent in a request, or for many in the pipeline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
import polars as pl

from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.compositions import Snapshot, composition_history
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.declarations import host_of, latest_change
from acr_warehouse.lenses.definition import Body, Evidence, Lens
from acr_warehouse.lenses.query import LensQuery, Window, compared_periods
from acr_warehouse.lenses.relations import SHARED, Cut, columns_for, offer_relations
from acr_warehouse.rollups.reading import History, filtered, read_history
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse


@dataclass(frozen=True)
class Computed:
    # Each lens's answer for each agent.
    bodies: dict[str, dict[str, Body]]
    # The rows of the queries that are published as tables.
    tables: dict[str, pl.DataFrame]


def read_for(
    warehouse: Warehouse, lenses: Sequence[Lens], agents: Sequence[Agent], query: LensQuery, window: Window
) -> History:
    """The days and the columns that these lenses need."""
    start = window.start_ms
    if start is not None and any(lens.looks_back for lens in lenses):
        start, _ = compared_periods(window)
    columns = columns_for(name for lens in lenses for name in lens.queries)
    columns |= {"source", *_wanted(query, window), *filter(None, [query.split])}
    return read_history(warehouse, agents, start, window.until_ms, columns)


def compute(
    warehouse: Warehouse,
    lenses: Sequence[Lens],
    agents: Sequence[Agent],
    history: History,
    query: LensQuery,
    window: Window,
) -> Computed:
    """`history` is from `read_for`. A query that several lenses name runs once."""
    history = narrowed(history, query, window)
    snapshots = _compositions(warehouse, lenses, agents, query)
    previous_ms, current_ms = compared_periods(window)
    cuts = [Cut(agent.agent_id, "period", previous_ms, current_ms) for agent in agents]
    for agent_id, theirs in snapshots.items():
        if change := latest_change(theirs, window.start_ms, window.end_ms):
            cuts.append(Cut(agent_id, "composition", change.from_ms, change.at_ms))
    values: dict[str, Any] = {"zone": window.zone.key, "start_ms": window.start_ms or 0}
    for lens in lenses:
        values |= lens.values(query, window)
    published = {table.name for lens in lenses for table in lens.published}
    queries = dict.fromkeys(name for lens in lenses for name in lens.queries)
    results, tables = {}, {}
    try:
        with warehouse.engine.session() as session:
            offer_relations(session, history, window, cuts)
            # Shared queries go last: by then another query may have had their rows kept.
            for name in sorted(queries, key=SHARED.__contains__):
                if name in published:
                    tables[name] = session.frame(name, **values)
                rows = tables[name].to_dicts() if name in tables else session.rows(name, **values)
                results[name] = _by_agent(rows)
    except duckdb.Error as error:
        raise StorageError(f"A lens query failed: {error}") from error
    archives = {True: _archived_days(history, None), False: _archived_days(history, window.start_ms)}

    def answer(lens: Lens, agent: Agent) -> Body:
        rows = {name: results[name].get(agent.agent_id, []) for name in lens.queries}
        archive = archives[lens.looks_back].get(agent.agent_id)
        left_out = archive["call_count"] if archive and lens.archive_note is None else 0
        evidence = Evidence(agent, query, window, rows, snapshots.get(agent.agent_id, []), left_out)
        return {
            **lens.assemble(evidence),
            "archive": archive and _archive_note(lens, archive),
        }

    return Computed({lens.name: {a.agent_id: answer(lens, a) for a in agents} for lens in lenses}, tables)


def narrowed(history: History, query: LensQuery, window: Window) -> History:
    """Applies a request's filters. A summary that lacks a filter's column cannot answer, and is left out."""
    wanted = _wanted(query, window)
    hides_env = not query.include_env and "source" not in wanted

    def narrow(frame: pl.DataFrame) -> pl.DataFrame:
        if frame.is_empty():
            return frame
        if not wanted.keys() <= set(frame.columns):
            return frame.clear()
        # Only turns have no source. They stay whichever calls are asked for.
        is_turn = pl.col("source").is_null()
        tests = [
            pl.col(name).eq_missing(value) | (is_turn if name in ("source", "transport_type") else False)
            for name, value in wanted.items()
        ]
        tests += [pl.col("source").ne_missing("environmental")] if hides_env else []
        return filtered(frame, pl.all_horizontal(tests)) if tests else frame

    summaries = narrow(history.archived_summaries)
    sessions = narrow(history.archived_sessions) if summaries.height else history.archived_sessions.clear()
    return History(narrow(history.rows), summaries, sessions)


def _wanted(query: LensQuery, window: Window) -> dict[str, str | None]:
    return {**query.filters, **({"session_id": window.session_id} if window.session_id else {})}


def _compositions(
    warehouse: Warehouse, lenses: Sequence[Lens], agents: Sequence[Agent], query: LensQuery
) -> dict[str, list[Snapshot]]:
    """Under a filter by host, what was found in another host's configuration is left out."""
    if not any(lens.uses_compositions for lens in lenses):
        return {}
    with warehouse.catalog.read() as connection:
        history = composition_history(connection, [agent.agent_id for agent in agents])
    if "host" not in query.filters:
        return history
    hosts = (None, query.filters["host"])
    return {agent_id: [s for s in theirs if host_of(s) in hosts] for agent_id, theirs in history.items()}


def _by_agent(rows: list[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        grouped[row.pop("agent_id")].append(row)
    return grouped


def _archived_days(history: History, start_ms: int | None) -> dict[str, Row]:
    if history.archived_summaries.is_empty():
        return {}
    summaries = (
        History(history.rows.clear(), history.archived_summaries).between(start_ms, None).archived_summaries
    )
    days = summaries.group_by("agent_id").agg(
        first_day=pl.col("day").min().cast(pl.String),
        last_day=pl.col("day").max().cast(pl.String),
        call_count=pl.col("call_count").sum(),
    )
    return {row.pop("agent_id"): row for row in days.to_dicts()}


def _archive_note(lens: Lens, archive: Row) -> Body:
    days = (
        f"{archive['call_count']:,} calls from {archive['first_day']} to {archive['last_day']} are archived"
    )
    if lens.archive_note is None:
        return {
            **archive,
            "is_included": False,
            "note": f"{days}. This lens needs single calls, and leaves them out.",
        }
    note = f"{days} and come from summaries of whole UTC days. {lens.archive_note}".strip()
    return {**archive, "is_included": True, "note": note}
