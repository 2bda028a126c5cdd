"""Sums of many agents' facts, as their own lenses would find them.

A lens's reading opens each shard by itself, and classifies whole days again wherever something has landed.
That takes seconds for a fleet. So it gets only the days of an agent that are not settled, and the rest is
one scan of the stored facts and one of the receipts that the window's edges run through.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import cast

import polars as pl

from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.catalog.files import ARCHIVED, LANDING, RECEIPTS, STAGED, LakeFile
from acr_warehouse.clock import DAY_MS, ONE_DAY, day_start_ms, utc_day
from acr_warehouse.network.copies import copied_calls
from acr_warehouse.receipts.columns import STARTED, STARTED_DAY, STORED_SCHEMA
from acr_warehouse.receipts.current import days_of, is_classified, read_rows, started_between
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.moments import with_times
from acr_warehouse.rollups import packs
from acr_warehouse.rollups.reading import Selection, read_facts
from acr_warehouse.rollups.tables import FactTable
from acr_warehouse.storage.warehouse import Warehouse

_CELL = ["agent_id", "day"]
_DAY = pl.col("day")


@dataclass(frozen=True)
class Sums:
    """What to add up of a fact table."""

    table: FactTable
    # The table's columns that the measures and `keys` read.
    columns: tuple[str, ...]
    measures: Mapping[str, pl.Expr]
    # Gives single calls or turns those columns, and drops the other rows.
    of_rows: Callable[[pl.LazyFrame], pl.LazyFrame]
    keys: tuple[str, ...] = ()


def known_sum(values: pl.Expr | str) -> pl.Expr:
    """Null where no row has a value."""
    values = pl.col(values) if isinstance(values, str) else values
    return pl.when(values.count() > 0).then(values.sum())


class FleetReader:
    """Evicted agents are the caller's to leave out. A call that two identities sent counts once."""

    def __init__(self, warehouse: Warehouse, agents: Sequence[Agent], selection: Selection) -> None:
        self._warehouse, self._agents, self._selection = warehouse, agents, selection
        self._first, self._last = days_of(selection.start_ms, selection.end_ms)
        self._shards: dict[int | None, list[LakeFile]] = defaultdict(list)
        for file in warehouse.live_files():
            self._shards[file.shard].append(file)
        self._ids = pl.Series([agent.agent_id for agent in agents], dtype=pl.String).implode()
        self._landed = self._first_landed_days()
        self.copies = copied_calls(warehouse).filter(
            pl.col("agent_id").is_in(self._ids), _DAY.is_between(self._first, self._last)
        )

    def read(self, sums: Sums, *by: str) -> pl.DataFrame:
        """Rows by agent, UTC day, `is_present` and some more columns. Several can share those."""
        selection = self._selection
        keys = list(dict.fromkeys([*_CELL, "is_present", *by, *sums.keys]))

        def summed(facts: pl.LazyFrame, at: pl.Expr) -> pl.DataFrame:
            facts = facts.filter(selection.test()).with_columns(is_present=at >= (selection.present_ms or 0))
            return facts.group_by(keys).agg(**sums.measures).collect()

        def of_rows(rows: pl.LazyFrame) -> pl.DataFrame:
            within = rows.filter(started_between(selection.start_ms, selection.end_ms))
            return summed(sums.of_rows(within), STARTED)

        stored, ragged, unsettled = self._plan(sums.table)
        parts = [of_rows(with_times(STORED_SCHEMA.to_frame()).lazy())]
        if stored:
            edges = {utc_day(edge) for edge in selection.edges if edge % DAY_MS}
            is_whole = _DAY.is_between(self._first, self._last) & ~_DAY.is_in(list(edges))
            with self._warehouse.opened(stored) as paths:
                facts = _scan(paths, sums.table.schema).filter(is_whole)
                parts.append(summed(facts, _DAY.cast(pl.Int64) * DAY_MS))
        if ragged:
            with self._warehouse.opened(ragged) as paths:
                rows = with_times(cast(pl.DataFrame, _scan(paths, STORED_SCHEMA)))
                parts.append(of_rows(cast(pl.LazyFrame, rows)))
        found = pl.concat(parts, how="vertical_relaxed").filter(pl.col("agent_id").is_in(self._ids))
        if unsettled:
            since = {agent.agent_id: day for day, agents in unsettled for agent in agents}
            parts = [found.filter(pl.col("agent_id").replace_strict(since, default=date.max) > _DAY)]
            for day, agents in unsettled:
                fresh = replace(selection, start_ms=max(day_start_ms(day), selection.start_ms or 0))
                tables = read_facts(self._warehouse, agents, [sums.table.name], fresh, {*by, *sums.columns})
                parts.append(summed(tables[sums.table.name].lazy(), pl.col("from_ms")))
            found = pl.concat(parts, how="vertical_relaxed")
        if self.copies.is_empty():
            return found
        own = of_rows(self._without_copies(sums.table.inputs).lazy())
        return pl.concat([found.join(self.copies, _CELL, "anti"), own], how="vertical_relaxed")

    def _first_landed_days(self) -> dict[str, date]:
        """For each agent with rows that the pipeline has not merged, the first day that they can change."""
        pending = [
            file for files in self._shards.values() for file in files if file.dataset in (LANDING, STAGED)
        ]
        is_near = day_start_ms(self._first) - DAY_MS <= STARTED
        rows = self._warehouse.read(
            pending, SCHEMA, where=is_near, columns=["agent_id", "request_timestamp_ms"]
        )
        return {
            agent: day - ONE_DAY for agent, day in rows.group_by("agent_id").agg(STARTED_DAY.min()).rows()
        }

    def _plan(
        self, table: FactTable
    ) -> tuple[list[LakeFile], list[LakeFile], list[tuple[date, list[Agent]]]]:
        """The files of facts and of receipts to scan, and the agents to read as a lens does from a day on."""
        edges = {utc_day(edge) for edge in self._selection.edges if edge % DAY_MS}
        by_shard: dict[int, list[Agent]] = defaultdict(list)
        for agent in self._agents:
            by_shard[agent.shard].append(agent)
        stored: set[LakeFile] = set()
        ragged, unsettled = [], []
        for shard, agents in by_shard.items():
            files = self._shards[shard]
            current, stale = packs.current_files(table, files)
            stale |= {
                file.day
                for file in files
                if file.dataset in ARCHIVED or (file.dataset == RECEIPTS and not is_classified(file))
            }
            until = min(filter(self._is_within, stale), default=date.max)
            stored |= {
                file
                for day, file in current.items()
                if self._is_within(day) and day < until and day not in edges
            }
            ragged += [f for f in files if f.dataset == RECEIPTS and f.day in edges and f.day < until]
            days = {
                agent.agent_id: min(until, self._landed.get(agent.agent_id, date.max)) for agent in agents
            }
            if theirs := [
                agent for agent in agents if days[agent.agent_id] <= min(self._last, date.max - ONE_DAY)
            ]:
                unsettled.append((min(days.values()), theirs))
        return list(stored), ragged, unsettled

    def _is_within(self, day: date) -> bool:
        return self._first <= day <= self._last

    def _without_copies(self, columns: frozenset[str]) -> pl.DataFrame:
        """The days on which an agent sent copies, less those and the turns that came with them."""
        copies = self.copies
        involved = {*copies["agent_id"], *copies["counted_for"]}
        with self._warehouse.catalog.read() as connection:
            agents = [agent for agent in list_agents(connection) if agent.agent_id in involved]
        first, last = (day_start_ms(day) for day in copies.select(_DAY.min(), last=_DAY.max()).row(0))
        rows = read_rows(self._warehouse, agents, first, last + DAY_MS, {"receipt_id", *columns})
        same = ["agent_id", "receipt_id", "session_id", "is_turn"]
        turns = rows.filter("is_turn").select(*same[1:], counted_for="agent_id")
        copied_turns = turns.join(copies.select("agent_id", "counted_for").unique(), "counted_for")
        return (
            rows.join(copies, _CELL, "semi")
            .join(copies.with_columns(is_turn=False), ["agent_id", "receipt_id", "is_turn"], "anti")
            .join(copied_turns, same, "anti", nulls_equal=True)
        )


def _scan(paths: list[str], schema: pl.Schema) -> pl.LazyFrame:
    return pl.scan_parquet(
        paths, schema=schema, missing_columns="insert", glob=False, hive_partitioning=False
    )
