"""The facts of any window: stored days as they are, and the same SQL over the rows of every other day.

A day is read from its rows if they are newer than its facts, or if the window's edge or a cut runs through
them. Each row of facts gets a `from_ms`: a moment that is on the same side of every cut as all its calls.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.files import ARCHIVED, LakeFile
from acr_warehouse.clock import DAY_MS, day_start_ms, utc_day
from acr_warehouse.receipts.columns import STARTED, STORED_SCHEMA
from acr_warehouse.receipts.times.moments import with_times
from acr_warehouse.receipts.window import Window, by_shard, days_of, started_between
from acr_warehouse.rollups import packs
from acr_warehouse.rollups.archived import read_archive
from acr_warehouse.rollups.cache import facts_of_days, rows_of_agent
from acr_warehouse.rollups.tables import FACTS, SESSIONS, SUMMARIES, FactTable, Wanted, facts_of, inputs_of
from acr_warehouse.storage.warehouse import Warehouse

# Beside the fact tables, what is read has the window's single calls and turns, if they were asked for.
ROWS = "stored_rows"
# And its archived calls: `agent_id`, `day`, `call_count`, `is_first_format`, and what can narrow them.
ARCHIVED_CALLS = "archived_calls"
_DAY_START = pl.col("day").cast(pl.Int64) * DAY_MS
_FROM = pl.col("from_ms")


@dataclass(frozen=True)
class Selection:
    """From `start_ms` up to but not including `end_ms`. None is open."""

    start_ms: int | None = None
    end_ms: int | None = None
    # Columns and the value that each must have. None: it must have none.
    filters: Mapping[str, str | None] = field(default_factory=dict)
    include_env: bool = False
    # Further moments that no row of facts may straddle.
    cuts: Collection[int] = ()
    # Where the present period starts, if the one before is read too. An archived day that it splits is in it.
    present_ms: int | None = None
    includes_archive: bool = True
    # Tables of which nothing before the first cut is needed.
    from_first_cut: Collection[str] = ()

    @property
    def edges(self) -> list[int]:
        return sorted({*self.cuts, *filter(None, (self.start_ms, self.present_ms, self.end_ms))})

    def test(self) -> pl.Expr:
        tests = [matching(self.filters)]
        if not self.include_env and "source" not in self.filters:
            tests.append(pl.col("source").ne_missing("environmental"))
        return pl.all_horizontal(tests)


class Found(dict[str, pl.DataFrame]):
    # It holds single rows, or facts that the pipeline has not stored.
    is_fresh = False


def matching(filters: Mapping[str, str | None]) -> pl.Expr:
    """Only turns have no source. They stay whichever calls are asked for."""
    tests = (
        pl.col(name).eq_missing(value)
        | (pl.col("source").is_null() if name in ("source", "transport_type") else False)
        for name, value in filters.items()
    )
    return pl.all_horizontal(True, *tests)


def read_facts(
    warehouse: Warehouse,
    agents: Iterable[Agent],
    tables: Collection[str],
    selection: Selection,
    columns: Collection[str] | None = None,
) -> Found:
    """The rows of some fact tables, or of ROWS, and ARCHIVED_CALLS. `columns` may name others too."""
    names = {"agent_id", "day", "source", *selection.filters, *(columns or ())}
    wanted = {
        table: [name for name in table.schema if columns is None or name in names]
        for table in (FACTS[name] for name in tables if name != ROWS)
    }
    row_columns = None if ROWS not in tables else STORED_SCHEMA.keys() if columns is None else names
    parts = [_Shard(warehouse, group, wanted, selection, row_columns).read() for group in by_shard(agents)]
    if len(parts) == 1:
        return parts[0]
    nothing = {table.name: table.no_rows([*names, "from_ms"]) for table, names in wanted.items()}
    nothing |= {ROWS: with_times(STORED_SCHEMA.to_frame())} if ROWS in tables else {}
    found = {name for part in parts for name in part}
    return Found(nothing | {name: pl.concat(part[name] for part in parts if name in part) for name in found})


def stored_facts(
    warehouse: Warehouse,
    table: FactTable,
    first: date,
    columns: Sequence[str] | None = None,
    shard: int | None = None,
) -> pl.DataFrame:
    """Every agent's own facts from a UTC day on, as the pipeline last built them."""
    files = [
        file for file in warehouse.live_files(table.name, shard=shard) if (file.last_day or file.day) >= first
    ]
    where = Selection().test() & (pl.col("day") >= first)
    return warehouse.read(files, table.schema, where=where, columns=columns)


class _Shard:
    def __init__(
        self,
        warehouse: Warehouse,
        agents: Sequence[Agent],
        wanted: Wanted,
        selection: Selection,
        row_columns: Collection[str] | None,
    ) -> None:
        self.warehouse, self.agents, self.wanted, self.selection = warehouse, agents, wanted, selection
        self.has_rows = row_columns is not None
        # A table that lacks a filter's column can only be computed from the rows that pass.
        self.is_by_rows = any(selection.filters.keys() - table.schema.keys() for table in wanted)
        columns = {*inputs_of(wanted), "source", *selection.filters, *(row_columns or ())}
        derived = {SESSIONS.name, *(table.name for table in wanted)}
        self.window = Window(warehouse, agents, selection.start_ms, selection.end_ms, columns, derived)
        self.files = {
            table: packs.current_files(table, self.window.listed)[0] for table in {*wanted, SESSIONS}
        }

    def read(self) -> Found:
        selection, test = self.selection, self.selection.test()
        stored = {} if self.is_by_rows else self._whole_days()
        raw_days = self.window.days - stored.keys()
        found = Found()
        found.is_fresh = self.is_by_rows or self.has_rows or self._current_days() != self.window.days
        parts: dict[FactTable, list[pl.DataFrame]] = defaultdict(list)
        if self.has_rows:
            rows = self.window.rows(self.window.days)
            found[ROWS] = rows.filter(test, started_between(selection.start_ms, selection.end_ms))
            computed = [self._of_rows(rows.filter(pl.col("day").is_in(list(raw_days))))]
        else:
            changed = raw_days & self.window.changed
            computed = [self._of_cut_days(raw_days - changed), self._of_days(changed)]
        for facts_by_name in computed:
            for name, facts in facts_by_name.items():
                parts[FACTS[name]].append(facts)
        within = {day: at for day, at in stored.items() if self._is_within(at)}
        for table, facts in self._stored(within):
            parts[table].append(facts)
        if archived := self._archived():
            for table in () if self.is_by_rows else self.wanted:
                parts[table].append(archived[table][[*self.wanted[table], "from_ms"]])
            found |= self._archived_calls(archived)
        is_inside = _FROM.is_between(selection.start_ms or 0, selection.end_ms or 2**62, closed="left")
        is_asked = is_inside if self.is_by_rows else is_inside & test
        for table, columns in self.wanted.items():
            if filled := [part for part in parts[table] if part.height]:
                found[table.name] = pl.concat(filled, rechunk=True).filter(is_asked)
            else:
                found[table.name] = table.no_rows([*columns, "from_ms"])
        return found

    def _is_within(self, at: int) -> bool:
        return (self.selection.start_ms or 0) <= at < (self.selection.end_ms or at + 1)

    def _current_days(self) -> set[date]:
        return (self.window.stored.keys() - self.window.changed).intersection(*self.files.values())

    def _whole_days(self) -> dict[date, int]:
        """The days that stored facts can answer for, each with its `from_ms`."""
        days = {day: day_start_ms(day) for day in self._current_days()}
        cuts = [cut for cut in self.selection.edges if cut % DAY_MS and utc_day(cut) in days]
        if cuts:
            cut_days = {utc_day(cut) for cut in cuts}
            spans: dict[date, tuple[int, int]] = {}
            for part in self._read(SESSIONS, ["agent_id", "day", "first_ms", "last_ms"], cut_days):
                for _, day, first, last in part.iter_rows():
                    earliest, latest = spans.get(day, (first, last))
                    spans[day] = min(first, earliest), max(last, latest)
            for cut in cuts:
                if (day := utc_day(cut)) in days and day in spans:
                    first, last = spans[day]
                    if cut <= first:
                        days[day] = cut
                    elif cut <= last:
                        del days[day]
        return days

    def _read(self, table: FactTable, columns: list[str], days: Collection[date]) -> list[pl.DataFrame]:
        files: dict[LakeFile, list[date]] = defaultdict(list)
        for day in sorted(days):
            if (file := self.files[table][day]).row_count:
                files[file].append(day)
        if len(self.agents) > 1:
            where = self.window.theirs & pl.col("day").is_in(list(days))
            return [self.warehouse.read(list(files), table.schema, where=where, columns=columns)]
        parts = []
        for file, theirs in files.items():
            rows = rows_of_agent(self.warehouse, file, table.schema, columns, self.agents[0].agent_id)
            is_whole = len(theirs) == len(packs.origins(file))
            if rows.height:
                parts.append(rows if is_whole else rows.filter(pl.col("day").is_in(theirs)))
        return parts

    def _stored(self, days: Mapping[date, int]) -> Iterator[tuple[FactTable, pl.DataFrame]]:
        from_ms = _DAY_START
        for day, at in days.items():
            if at % DAY_MS:
                from_ms = pl.when(day_start_ms(day) == _DAY_START).then(at).otherwise(from_ms)
        for table, columns in self.wanted.items() if days else ():
            since = min(self.selection.cuts) if table.name in self.selection.from_first_cut else 0
            if parts := self._read(table, list(columns), [day for day, at in days.items() if at >= since]):
                yield table, pl.concat(parts, rechunk=True).with_columns(from_ms=from_ms)

    def _of_cut_days(self, days: Collection[date]) -> dict[str, pl.DataFrame]:
        """Of days that are as their files have them. A week's edge stays where it is for an hour."""
        if not days:
            return {}
        key = (
            frozenset(self.window.stored[day].name for day in days),
            frozenset(agent.agent_id for agent in self.agents),
            tuple(edge for edge in self.selection.edges if utc_day(edge) in days),
            frozenset((table, *columns) for table, columns in self.wanted.items()),
            (*self.selection.filters.items(), self.selection.include_env) if self.is_by_rows else None,
        )
        return facts_of_days(self.warehouse, key, lambda: self._of_days(days))

    def _of_days(self, days: Collection[date]) -> dict[str, pl.DataFrame]:
        return self._of_rows(self.window.rows(days)) if days and self.wanted else {}

    def _of_rows(self, rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
        rows = rows.filter(self.selection.test()) if self.is_by_rows else rows
        if rows.is_empty() or not self.wanted:
            return {}
        edges = pl.Series([0, *self.selection.edges], dtype=pl.Int64)
        last_edge = edges.gather(edges.search_sorted(rows["request_timestamp_ms"], "right") - 1)
        rows = rows.with_columns(from_ms=pl.max_horizontal(STARTED // DAY_MS * DAY_MS, last_edge))
        wanted = {table: [*columns, "from_ms"] for table, columns in self.wanted.items()}
        return {table.name: facts for table, facts in facts_of(self.warehouse.engine, rows, wanted).items()}

    def _archived(self) -> dict[FactTable, pl.DataFrame]:
        """An archived day cannot be split, so it counts whole if the window touches it."""
        selection = self.selection
        first, last = days_of(selection.start_ms, selection.end_ms)
        files = [f for f in self.window.listed if f.dataset in ARCHIVED and first <= f.day <= last]
        if not files or not selection.includes_archive:
            return {}
        at = _DAY_START + DAY_MS // 2
        for start in filter(None, (selection.start_ms, selection.present_ms)):
            at = pl.when(pl.col("day") == utc_day(start)).then(at.clip(start)).otherwise(at)
        at = at.clip(None, selection.end_ms - 1) if selection.end_ms else at
        found = read_archive(self.warehouse, files, self.window.theirs, self.wanted)
        return {table: rows.with_columns(from_ms=at) for table, rows in found.items()}

    def _archived_calls(self, archived: Mapping[FactTable, pl.DataFrame]) -> dict[str, pl.DataFrame]:
        for table, new_column in ((SUMMARIES, "retried_count"), (SESSIONS, "first_ms")):
            if self.selection.filters.keys() <= table.schema.keys():
                rows = archived[table].filter(self.selection.test(), pl.col("call_count") > 0)
                flags = {"is_first_format": pl.col(new_column).is_null(), "is_counted": not self.is_by_rows}
                return {ARCHIVED_CALLS: rows.with_columns(**flags)}
        return {}
