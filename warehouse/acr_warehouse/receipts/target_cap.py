"""Bounds the distinct targets of an agent, so that one that invents names cannot swell every table.

No call is lost: beyond the cap it is stored under its kind's `other`, such as `api:other`. Each kind is
counted apart, so an agent that has fetched thousands of sites still sees its new MCP server.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from acr_warehouse.catalog.database import Catalog
from acr_warehouse.catalog.targets import forget_targets, targets_of

Pair = tuple[str, str]
_UNUSED_FOR = timedelta(days=30)
_MOST_REMEMBERED = 500_000
_SPACE = pa.scalar(" ")


class TargetCap:
    """For one thread. Each further replica can pass the cap by a twentieth of it, or by one batch."""

    def __init__(self, catalog: Catalog, most: int) -> None:
        self._catalog, self._most = catalog, most
        self._today: date | None = None
        # What the catalog is known to have under today's date.
        self._noted: set[Pair] = set()
        # How many more targets each agent gets before the catalog is asked again.
        self._room: Counter[str] = Counter()

    @contextmanager
    def applied(self, rows: pa.Table, today: date) -> Iterator[tuple[pa.Table, list[Pair]]]:
        """Yields the rows to store, and the pairs of agent and target that the block must note."""
        admitted: list[Pair] = []
        if "target_system_id" in rows.column_names:
            self._turn_day(today)
            # No id holds a space. A turn has no target, and so gives null.
            joined = pc.binary_join_element_wise(rows["agent_id"], rows["target_system_id"], _SPACE)
            pairs = (tuple(text.split(" ", 1)) for text in joined.unique().to_pylist() if text)
            if new := [pair for pair in pairs if pair not in self._noted]:
                admitted, renamed = self._admit(new, today)
                if renamed:
                    each = zip(
                        rows["agent_id"].to_pylist(), rows["target_system_id"].to_pylist(), strict=True
                    )
                    capped = [renamed.get(pair, pair[1]) for pair in each]
                    rows = rows.drop_columns("target_system_id").append_column("target_system_id", [capped])
        yield rows, admitted
        self._noted.update(admitted)

    def _turn_day(self, today: date) -> None:
        if today != self._today:
            with self._catalog.write() as connection:
                forget_targets(connection, today - _UNUSED_FOR)
        if today != self._today or len(self._noted) > _MOST_REMEMBERED:
            self._today, self._noted, self._room = today, set(), Counter()

    def _admit(self, new: list[Pair], today: date) -> tuple[list[Pair], dict[Pair, str]]:
        self._room.subtract(agent for agent, _ in new)
        unsure = {agent for agent, _ in new if self._room[agent] < 0}
        if not unsure:
            return new, {}
        with self._catalog.read() as connection:
            stored = {(agent, target): day for agent, target, day in targets_of(connection, unsure)}
        self._noted.update(pair for pair, day in stored.items() if day >= today)
        counts = Counter((agent, target.partition(":")[0]) for agent, target in stored)
        admitted, renamed = [], {}
        for pair in new:
            agent, kind = pair[0], pair[1].partition(":")[0]
            if agent in unsure and pair not in stored and counts[agent, kind] >= self._most:
                renamed[pair] = f"{kind}:other"
            elif pair not in self._noted:
                counts[agent, kind] += pair not in stored
                admitted.append(pair)
        for agent in unsure:
            self._room[agent] = self._most // 20
        for (agent, _), count in counts.items():
            if agent in unsure:
                self._room[agent] = min(self._room[agent], self._most - count)
        return admitted, renamed
