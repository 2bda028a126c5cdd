"""Sums of many agents' facts, as their own lenses would find them.

A lens's reading opens each shard by itself, and works out the facts of every day that a window's edge or a
new call touches. That takes seconds for a fleet. So all that is settled is read in one scan: of facts by
the quarter of an hour where those can answer, or else of facts by day and the receipts of the edges' days.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import NamedTuple, cast

import polars as pl

from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.catalog.files import ARCHIVED, LANDING, RECEIPTS, STAGED, LakeFile
from acr_warehouse.clock import DAY_MS, ONE_DAY, QUARTER_MS, day_start_ms, utc_day
from acr_warehouse.network.copies import copied_calls
from acr_warehouse.receipts.columns import STARTED, STARTED_DAY, STORED_SCHEMA
from acr_warehouse.receipts.cost import PRICED_SUMS
from acr_warehouse.receipts.current import is_classified, last_end_ms
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.times.moments import with_times
from acr_warehouse.receipts.window import by_shard, days_of, read_rows, started_between
from acr_warehouse.rollups import packs
from acr_warehouse.rollups.reading import Selection, read_facts
from acr_warehouse.rollups.tables import FACETS, FactTable
from acr_warehouse.storage.warehouse import Warehouse

_CELL = ["agent_id", "day"]
_DAY = pl.col("day")
# All that any `Sums.of_rows` reads, so that rows which have just landed are classified only once.
_ROW_COLUMNS = {
    *(*FACETS, "receipt_id", "session_id", "target_system_id", "operation", "status"),
    *(*PRICED_SUMS, "turn_kind", "is_fast", "tokens_used"),
}
_SHARDS_AT_ONCE = 4


@dataclass(frozen=True)
class Sums:
    """What to add up of a fact table."""

    table: FactTable
    # The table's columns that it reads.
    columns: tuple[str, ...]
    # Gives single calls or turns those columns, and drops the other rows.
    of_rows: Callable[[pl.LazyFrame], pl.LazyFrame]
    # Without any, the `columns` of each row are kept as they are.
    measures: Mapping[str, pl.Expr]
    # Gives the table's rows the columns that the measures read.
    of_facts: Callable[[pl.LazyFrame], pl.LazyFrame] = lambda facts: facts
    # A table that has those columns already, and a `quarter_ms`.
    quarters: FactTable | None = None


class _Unsettled(NamedTuple):
    """Agents of one shard, whose stored facts do not hold from a day on."""

    since: date
    agents: list[Agent]
    # The shard has days that are archived, not summarised, or cut by the window's loose end.
    is_whole_shard: bool


def known_sum(values: pl.Expr | str) -> pl.Expr:
    """Null where no row has a value."""
    values = pl.col(values) if isinstance(values, str) else values
    return pl.when(values.count() > 0).then(values.sum())


class FleetReader:
    """Evicted agents are the caller's to leave out. A call that two identities sent counts once."""

    def __init__(self, warehouse: Warehouse, agents: Sequence[Agent], selection: Selection) -> None:
        self._warehouse, self._agents, self._selection = warehouse, agents, selection
        self._first, self._last = days_of(selection.start_ms, selection.end_ms)
        # An open window ends a little after now. Hardly any shard has a call that late, so it cuts nothing.
        self._loose_end = selection.end_ms if (selection.end_ms or 0) % QUARTER_MS else None
        self._shards: dict[int | None, list[LakeFile]] = defaultdict(list)
        for file in warehouse.live_files():
            self._shards[file.shard].append(file)
        self._is_asked = pl.col("agent_id").is_in([agent.agent_id for agent in agents])
        self._landed = self._first_landed_days()
        self._landed_rows: dict[int, pl.DataFrame] = {}
        self.copies = copied_calls(warehouse).filter(self._is_asked, _DAY.is_between(self._first, self._last))

    def read(self, sums: Sums, *by: str) -> pl.DataFrame:
        """Rows by agent, UTC day, `is_present` and some more columns. Several can share those."""
        selection, quarters = self._selection, sums.quarters
        cuts = [edge for edge in selection.edges if edge != self._loose_end]
        if quarters and (any(cut % QUARTER_MS for cut in cuts) or not {*by} <= quarters.schema.keys()):
            quarters = None
        edges = set() if quarters else {utc_day(cut) for cut in cuts if cut % DAY_MS}
        stored, ragged, unsettled = self._plan(quarters or sums.table, edges)
        parts = [self._of_rows(sums, by, with_times(STORED_SCHEMA.to_frame()).lazy())]
        if stored:
            with self._warehouse.opened(stored) as paths:
                facts = _scan(paths, (quarters or sums.table).schema)
                if quarters:
                    at = pl.col("quarter_ms")
                    is_inside = at.is_between(selection.start_ms or 0, selection.end_ms or 2**62, "left")
                else:
                    facts, at = sums.of_facts(facts), _DAY.cast(pl.Int64) * DAY_MS
                    is_inside = _DAY.is_between(self._first, self._last) & ~_DAY.is_in(list(edges))
                parts.append(self._summed(sums, by, facts.filter(is_inside), at))
        if ragged:
            with self._warehouse.opened(ragged) as paths:
                rows = with_times(cast(pl.DataFrame, _scan(paths, STORED_SCHEMA)))
                parts.append(self._of_rows(sums, by, cast(pl.LazyFrame, rows)))
        found = _together(parts).filter(self._is_asked)
        if unsettled:
            since = {agent.agent_id: some.since for some in unsettled for agent in some.agents}
            found = found.filter(pl.col("agent_id").replace_strict(since, default=date.max) > _DAY)
            with ThreadPoolExecutor(_SHARDS_AT_ONCE) as pool:
                found = _together([found, *pool.map(partial(self._as_it_is_now, sums, by), unsettled)])
        if self.copies.is_empty():
            return found
        own = self._of_rows(sums, by, self._without_copies().lazy())
        return _together([found.join(self.copies, _CELL, "anti"), own])

    def _summed(self, sums: Sums, by: Sequence[str], facts: pl.LazyFrame, at: pl.Expr) -> pl.DataFrame:
        selection, keys = self._selection, [*_CELL, "is_present", *by]
        facts = facts.filter(selection.test()).with_columns(is_present=at >= (selection.present_ms or 0))
        if not sums.measures:
            return facts.select(list(dict.fromkeys([*keys, *sums.columns]))).collect()
        return facts.group_by(keys).agg(**sums.measures).collect()

    def _of_rows(self, sums: Sums, by: Sequence[str], rows: pl.LazyFrame) -> pl.DataFrame:
        within = rows.filter(started_between(self._selection.start_ms, self._selection.end_ms))
        return self._summed(sums, by, sums.of_facts(sums.of_rows(within)), STARTED)

    def _as_it_is_now(self, sums: Sums, by: Sequence[str], some: _Unsettled) -> pl.DataFrame:
        selection, shard = self._selection, some.agents[0].shard
        start = max(day_start_ms(some.since), selection.start_ms or 0)
        if some.is_whole_shard:
            name, since = sums.table.name, replace(selection, start_ms=start)
            facts = read_facts(self._warehouse, some.agents, [name], since, {*by, *sums.columns})[name]
            return self._summed(sums, by, sums.of_facts(facts.lazy()), pl.col("from_ms"))
        if shard not in self._landed_rows:
            rows = read_rows(self._warehouse, some.agents, start, selection.end_ms, _ROW_COLUMNS)
            self._landed_rows[shard] = rows
        return self._of_rows(sums, by, self._landed_rows[shard].lazy())

    def _first_landed_days(self) -> dict[str, date]:
        """For each agent with rows that the pipeline has not merged, the first day that they can change."""
        pending = [f for files in self._shards.values() for f in files if f.dataset in (LANDING, STAGED)]
        is_near = day_start_ms(self._first) - DAY_MS <= STARTED
        columns = ["agent_id", "request_timestamp_ms"]
        rows = self._warehouse.read(pending, SCHEMA, where=is_near, columns=columns)
        first_days = rows.group_by("agent_id").agg(STARTED_DAY.min())
        return {agent_id: day - ONE_DAY for agent_id, day in first_days.rows()}

    def _plan(
        self, table: FactTable, edges: set[date]
    ) -> tuple[list[LakeFile], list[LakeFile], list[_Unsettled]]:
        """The files of facts to scan, those of receipts, and what neither can answer for."""
        stored: set[LakeFile] = set()
        ragged, unsettled = [], []
        for agents in by_shard(self._agents):
            files = self._shards[agents[0].shard]
            current, stale = packs.current_files(table, files)
            stale |= {
                file.day
                for file in files
                if file.dataset in ARCHIVED
                or (file.dataset == RECEIPTS and (not is_classified(file) or self._reaches_the_end(file)))
            }
            until = min(filter(self._is_within, stale), default=date.max)
            days = {day for day in current if self._is_within(day) and day < until}
            stored |= {current[day] for day in days - edges}
            ragged += [file for file in files if file.dataset == RECEIPTS and file.day in days & edges]
            since = {
                agent.agent_id: min(until, self._landed.get(agent.agent_id, date.max)) for agent in agents
            }
            last = min(self._last, date.max - ONE_DAY)
            if theirs := [agent for agent in agents if since[agent.agent_id] <= last]:
                unsettled.append(_Unsettled(min(since.values()), theirs, until < date.max))
        return list(stored), ragged, unsettled

    def _reaches_the_end(self, receipts: LakeFile) -> bool:
        return (
            self._loose_end is not None
            and receipts.day == self._last
            and last_end_ms(receipts) >= self._loose_end
        )

    def _is_within(self, day: date) -> bool:
        return self._first <= day <= self._last

    def _without_copies(self) -> pl.DataFrame:
        """The days on which an agent sent copies, less those and the turns that came with them."""
        copies = self.copies
        involved = {*copies["agent_id"], *copies["counted_for"]}
        with self._warehouse.catalog.read() as connection:
            agents = [agent for agent in list_agents(connection) if agent.agent_id in involved]
        first, last = (day_start_ms(day) for day in copies.select(_DAY.min(), last=_DAY.max()).row(0))
        rows = read_rows(self._warehouse, agents, first, last + DAY_MS, _ROW_COLUMNS)
        same = ["agent_id", "receipt_id", "session_id", "is_turn"]
        turns = rows.filter("is_turn").select(*same[1:], counted_for="agent_id")
        copied_turns = turns.join(copies.select("agent_id", "counted_for").unique(), "counted_for")
        return (
            rows.join(copies, _CELL, "semi")
            .join(copies.with_columns(is_turn=False), ["agent_id", "receipt_id", "is_turn"], "anti")
            .join(copied_turns, same, "anti", nulls_equal=True)
        )


def _together(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts, how="vertical_relaxed")


def _scan(paths: list[str], schema: pl.Schema) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths, schema=schema, missing_columns="insert", glob=False, hive_partitioning=False
    )
