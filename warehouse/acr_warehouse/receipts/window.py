"""What a request reads: some agents' rows in a window of time, with those that have just landed."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date

import polars as pl

from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.files import LANDING, STAGED, LakeFile, files_of_agents
from acr_warehouse.clock import DAY_MS, day_start_ms, utc_day
from acr_warehouse.receipts.columns import ENDED, STARTED, STORED_SCHEMA
from acr_warehouse.receipts.current import Reader, is_classified
from acr_warehouse.receipts.times.moments import with_times
from acr_warehouse.storage.lake import DirectoryLake
from acr_warehouse.storage.warehouse import Warehouse

# How far from its window a request looks for rows that have just landed.
_LOOKED_AROUND_MS = 7 * DAY_MS


def days_of(start_ms: int | None, end_ms: int | None) -> tuple[date, date]:
    """The first and last UTC day of a window."""
    return utc_day(max(start_ms or 0, 0)), date.max if end_ms is None else utc_day(end_ms - 1)


def list_files(
    warehouse: Warehouse,
    agents: Sequence[Agent],
    start_ms: int | None = None,
    end_ms: int | None = None,
    derived: Collection[str] = (),
) -> list[LakeFile]:
    """Every file that may hold calls of these agents of one shard, and those of some derived tables."""
    (shard,), ids = {agent.shard for agent in agents}, [agent.agent_id for agent in agents]
    with warehouse.catalog.read() as connection:
        return files_of_agents(connection, ids, shard, *days_of(start_ms, end_ms), derived)


def of_agents(agents: Sequence[Agent]) -> pl.Expr:
    ids, column = [agent.agent_id for agent in agents], pl.col("agent_id")
    if len(ids) == 1:
        return column == ids[0]
    # The range is what lets the reader skip row groups.
    return column.is_between(pl.lit(min(ids)), pl.lit(max(ids))) & column.is_in(ids)


def by_shard(agents: Iterable[Agent]) -> list[list[Agent]]:
    groups: dict[int, list[Agent]] = {}
    for agent in agents:
        groups.setdefault(agent.shard, []).append(agent)
    return list(groups.values())


def read_rows(
    warehouse: Warehouse,
    agents: Iterable[Agent],
    start_ms: int | None = None,
    end_ms: int | None = None,
    columns: Collection[str] | None = None,
) -> pl.DataFrame:
    """Calls and turns with their times, from `start_ms` up to but not including `end_ms`."""
    parts = []
    for group in by_shard(agents):
        window = Window(warehouse, group, start_ms, end_ms, columns)
        parts.append(window.rows(window.days).filter(started_between(start_ms, end_ms)))
    return pl.concat(parts) if parts else with_times(STORED_SCHEMA.to_frame())


def started_between(start_ms: int | None, end_ms: int | None) -> pl.Expr:
    after = (start_ms or 0) <= STARTED
    return after if end_ms is None else after & (end_ms > STARTED)


class Window:
    """The days of a window, for some agents of one shard."""

    def __init__(
        self,
        warehouse: Warehouse,
        agents: Sequence[Agent],
        start_ms: int | None,
        end_ms: int | None,
        columns: Collection[str] | None = None,
        derived: Collection[str] = (),
    ) -> None:
        """`listed` also has the files of the `derived` tables, as of the same moment."""
        first, last = days_of(start_ms, end_ms)
        wide = start_ms and start_ms - _LOOKED_AROUND_MS, end_ms and end_ms + _LOOKED_AROUND_MS
        self.listed = list_files(warehouse, agents, *wide, derived)
        self.theirs = of_agents(agents)
        self._reader = reader = Reader(warehouse, self.listed, self.theirs, columns)
        self.stored = {day: file for day, file in reader.stored.items() if first <= day <= last}
        if isinstance(warehouse.lake, DirectoryLake):
            # Facts can answer without these files, but whoever asks should learn that one is lost.
            with warehouse.opened(list(self.stored.values())):
                pass
        again = {day for day, file in self.stored.items() if not is_classified(file)}
        pending = [file for file in self.listed if file.dataset in (LANDING, STAGED)]
        self._settled, changed = None, set[date]()
        if pending or again:
            is_near = started_between(*wide) & (day_start_ms(first) - DAY_MS <= ENDED)
            if (arrived := reader.arrived(pending, is_near)).height or again:
                self._settled, changed = reader.settle(arrived, again)
        # The days that differ from their files.
        self.changed = {day for day in changed if first <= day <= last}
        self.days = self.changed | self.stored.keys()

    def rows(self, days: Collection[date]) -> pl.DataFrame:
        """Whole days, with their times."""
        at_hand = {day for day in days if day in self.changed or day in self._reader.loaded}
        return self._reader.shown(
            self._settled, at_hand, [self.stored[day] for day in days if day not in at_hand]
        )
