"""Runs lenses over the facts of one window. Their SQL can read:

- each fact table of `rollups/facts`, narrowed to the window and the filters, with `from_ms`;
- `cost_usd` and its parts, in each of those that has a price `tier`;
- `all_` and a fact table's name: the same with the period before, for a lens that looks back;
- each SQL file of `shared`, as a view;
- `cuts`: the moments at which `comparisons` tells before (from `since_ms`) from after (from `cut_ms`);
- `calls` and `turns`: single rows with their times, whose cost grows with the window;
- `$zone`, `$start_ms`, and the lens's `values`.

Each group of a split takes part as an agent of its own, so the SQL runs once for all of them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.compositions import Snapshot, composition_history
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.definition import Body, Evidence, Lens, grouped
from acr_warehouse.lenses.query import LensQuery, Window, compared_periods
from acr_warehouse.lenses.shared.declarations import host_of, latest_change
from acr_warehouse.lenses.shared.money import with_costs, with_pricing
from acr_warehouse.rollups.reading import ARCHIVED_CALLS, ROWS, Selection, matching, read_facts
from acr_warehouse.rollups.tables import FACTS, SUMMARIES
from acr_warehouse.storage.engine import Query, Row, relations_in, sql_text, sql_words
from acr_warehouse.storage.warehouse import Warehouse

Frames = Mapping[str, pl.DataFrame]
_MOST_GROUPS = 20
_SHARED = frozenset(path.stem for path in (Path(__file__).parent / "shared").glob("*.sql"))
_SINGLE = frozenset({"calls", "turns"})
_RELATIONS = _SINGLE | {"cuts", *FACTS, *(f"all_{name}" for name in FACTS)}
_CUTS = pl.Schema({"agent_id": pl.String, "comparison": pl.String, "since_ms": pl.Int64, "cut_ms": pl.Int64})


@cache
def _views_behind(query: str) -> tuple[str, ...]:
    """The shared files that a file reads, each after those that it reads in turn."""
    direct = sorted(relations_in(query) & _SHARED - {query})
    return tuple(dict.fromkeys(view for name in direct for view in (*_views_behind(name), name)))


@cache
def words_behind(query: str) -> frozenset[str]:
    """Words that include every table and column that a file reads, directly or through a view."""
    return sql_words(query).union(*map(sql_words, _views_behind(query)))


@cache
def tables_behind(query: str) -> frozenset[str]:
    """The fact tables that a file reads, and ROWS if it reads single rows."""
    named = relations_in(query).union(*map(relations_in, _views_behind(query)))
    tables = frozenset(name for name in FACTS if named & {name, f"all_{name}"})
    return tables | {ROWS} if named & _SINGLE else tables


def _only_compared(queries: Iterable[str]) -> set[str]:
    """The tables that only comparisons read. The summaries also tell which groups a split has."""
    others = (name for name in queries if "cuts" not in relations_in(name))
    return FACTS.keys() - {SUMMARIES.name}.union(*map(tables_behind, others))


def tables_of(lenses: Iterable[Lens]) -> set[str]:
    return {table for lens in lenses for query in lens.queries for table in tables_behind(query)}


def compute(
    warehouse: Warehouse, lenses: Sequence[Lens], agent: Agent, query: LensQuery, window: Window
) -> dict[str, Body]:
    """Each lens's figures. They share one reading, and a query that several name runs once."""
    compositions: list[Snapshot] = []
    if any(lens.uses_compositions for lens in lenses):
        with warehouse.catalog.read() as connection:
            compositions = composition_history(connection, [agent.agent_id]).get(agent.agent_id, [])
    focus, looks_back = lenses[0].focus, any(lens.looks_back for lens in lenses)
    cuts = {cut for lens in lenses for cut in lens.cuts(window)}
    if looks_back:
        hosts = [{"host": host_of(snapshot)} for snapshot in compositions if query.split == "host"]
        for filters in (query.filters, *hosts, *([{"host": None}] if hosts else [])):
            cuts.update(at for _, *ends in _comparisons(_under(filters, compositions), window) for at in ends)
    queries = {name for lens in lenses for name in lens.queries}
    selection = Selection(
        compared_periods(window)[0] if looks_back and window.start_ms is not None else window.start_ms,
        window.until_ms,
        {**query.filters, **({"session_id": window.session_id} if window.session_id else {})},
        query.include_env,
        cuts,
        window.start_ms,
        from_first_cut=_only_compared(queries) if cuts else (),
    )
    columns = {"call_count", *filter(None, (query.split, focus))}
    columns.update(*(words_behind(name) for name in queries))
    found = read_facts(warehouse, [agent], tables_of(lenses), selection, with_pricing(columns))
    frames: Frames = with_costs(warehouse, found)
    if focus and focus not in query.filters and (busiest := _busiest(frames, focus, window)):
        query = replace(query, filters={**query.filters, focus: busiest[0]})
        frames = {name: rows.filter(matching({focus: busiest[0]})) for name, rows in frames.items()}
    groups = {agent.agent_id: query}
    if split := query.split:
        values = _busiest(found, split, window)
        shown = dict(zip(map(str, range(_MOST_GROUPS)), values, strict=False))
        groups |= {
            key: replace(query, filters={**query.filters, split: value}) for key, value in shown.items()
        }
        frames = {name: _with_groups(rows, split, shown) for name, rows in frames.items()}
    whole, *parts = answers(warehouse, lenses, agent, groups, window, frames, compositions)
    for name, body in whole.items():
        body["served_from"] = "fresh" if found.is_fresh else "table"
        if split:
            listed = [{"value": value, **part[name]} for value, part in zip(values, parts, strict=False)]
            body["split"] = {"by": split, "group_count": len(values), "groups": listed}
    return whole


def answers(
    warehouse: Warehouse,
    lenses: Sequence[Lens],
    agent: Agent,
    groups: Mapping[str, LensQuery],
    window: Window,
    frames: Frames,
    compositions: Sequence[Snapshot],
) -> Iterator[dict[str, Body]]:
    """For each group, by its `agent_id` in the frames: each lens's figures."""
    snapshots = {key: _under(query.filters, compositions) for key, query in groups.items()}
    values = sql_values(lenses, next(iter(groups.values())), window)
    cuts = [(key, *cut) for key in groups for cut in _comparisons(snapshots[key], window)]
    relations = Relations(frames, window, cuts)
    # Running a query costs nearly as much when its tables are empty.
    filled = {name for name, rows in frames.items() if rows.height}
    results: dict[str, dict[str, list[Row]]] = {}
    for name in dict.fromkeys(name for lens in lenses for name in lens.queries):
        with query_errors():
            found = (
                warehouse.engine.rows(relations.query(name, values)) if tables_behind(name) & filled else []
            )
        results[name] = grouped(found, "agent_id")
    for row in (row for result in results.values() for rows in result.values() for row in rows):
        del row["agent_id"]
    for key, query in groups.items():
        bodies = {}
        for lens in lenses:
            archive, left_out = _archive(lens, frames, key, window)
            rows = {name: results[name][key] for name in lens.queries}
            evidence = Evidence(warehouse, agent, query, window, rows, snapshots[key], left_out)
            bodies[lens.name] = {**lens.assemble(evidence), "archive": archive}
        yield bodies


def sql_values(lenses: Sequence[Lens], query: LensQuery, window: Window) -> dict[str, Any]:
    values: dict[str, Any] = {"zone": window.zone.key, "start_ms": window.start_ms or 0}
    for lens in lenses:
        values |= lens.values(query, window)
    return values


class Relations(dict[str, pl.DataFrame]):
    """What lens SQL can read. Each is made once, and only if a file names it."""

    def __init__(
        self, frames: Frames, window: Window, cuts: Sequence[tuple[str, str, int, int]] = ()
    ) -> None:
        self.frames, self.window, self.cuts = frames, window, cuts

    def __missing__(self, name: str) -> pl.DataFrame:
        if name == "cuts":
            self[name] = pl.DataFrame(self.cuts, _CUTS, orient="row")
        elif name in _SINGLE:
            self[name] = _present(self.frames[ROWS], self.window).filter(is_turn=name == "turns")
        elif name in FACTS:
            self[name] = _present(self.frames[name], self.window)
        else:
            self[name] = self.frames[name.removeprefix("all_")]
        return self[name]

    def query(self, name: str, values: Mapping[str, Any]) -> Query:
        views = _views_behind(name)
        named = _RELATIONS & relations_in(name).union(*map(relations_in, views))
        return Query(sql_text(name), {relation: self[relation] for relation in sorted(named)}, views, values)


@contextmanager
def query_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise StorageError(f"A lens query failed: {error}") from error


def _present(rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    """Without the period before."""
    moments = rows["from_ms" if "from_ms" in rows.columns else "request_timestamp_ms"]
    is_present = moments >= (window.start_ms or 0)
    return rows if is_present.all() else rows.filter(is_present)


def _busiest(frames: Frames, column: str, window: Window) -> list[str | None]:
    """The values that the window's calls have in a column, the most common first."""
    present = [
        _present(rows, window)
        for name, rows in sorted(frames.items(), reverse=True)
        if name != ARCHIVED_CALLS
    ]
    rows = next((rows for rows in present if "call_count" in rows.columns), present[0])
    weight = pl.col("call_count") if "call_count" in rows.columns else pl.len()
    rows = rows.filter(~pl.col("is_turn")) if "is_turn" in rows.columns else rows
    counts = rows.group_by(column).agg(weight=weight.sum())
    return counts.sort("weight", column, descending=[True, False])[column].to_list()


def _with_groups(rows: pl.DataFrame, column: str, values: Mapping[str, str | None]) -> pl.DataFrame:
    parts = (
        rows.filter(matching({column: value})).with_columns(agent_id=pl.lit(key))
        for key, value in values.items()
    )
    return pl.concat([rows, *parts], rechunk=True)


def _under(filters: Mapping[str, str | None], compositions: Sequence[Snapshot]) -> Sequence[Snapshot]:
    """Under a filter by host, what was found in another host's configuration is left out."""
    if "host" not in filters:
        return compositions
    return [snapshot for snapshot in compositions if host_of(snapshot) in (None, filters["host"])]


def _comparisons(compositions: Sequence[Snapshot], window: Window) -> Iterator[tuple[str, int, int]]:
    yield "period", *compared_periods(window)
    if change := latest_change(compositions, window.start_ms, window.end_ms):
        yield "composition", change.from_ms, change.at_ms


def _archive(lens: Lens, frames: Frames, key: str, window: Window) -> tuple[Body | None, int]:
    """What an answer says of the archived days in its window, and how many of their calls it leaves out."""
    if ARCHIVED_CALLS not in frames:
        return None, 0
    rows = frames[ARCHIVED_CALLS].filter(agent_id=key)
    if (rows := rows if lens.looks_back else _present(rows, window)).is_empty():
        return None, 0
    first, last = (str(day) for day in (rows["day"].min(), rows["day"].max()))
    count, old = (int(part["call_count"].sum()) for part in (rows, rows.filter("is_first_format")))
    note, left_out = f"{count:,} calls from {first} to {last} are archived", 0
    if ROWS in tables_of([lens]) or not rows["is_counted"].all():
        note, left_out = f"{note}. This needs single calls, and leaves them out.", count
    elif old and lens.first_format_note is None:
        note, left_out = f"{note}. This lens leaves out the {old:,} that version 0.1.0 archived.", old
    else:
        note += " and come from summaries of whole UTC days."
        if old:
            note += f" Version 0.1.0 archived {old:,} of them. {lens.first_format_note}"
    archive = {"first_day": first, "last_day": last, "call_count": count, "is_included": left_out < count}
    return {**archive, "note": note.strip()}, left_out
