"""The lens tables: each lens's answer for every active agent, computed ahead of the request."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import polars as pl

from acr_warehouse.catalog.agents import ACTIVE, Agent, list_agents
from acr_warehouse.catalog.files import RECEIPTS, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.answer import stored_version
from acr_warehouse.lenses.compute import compute, read_for
from acr_warehouse.lenses.definition import STORED_SCOPE, Lens
from acr_warehouse.lenses.query import LensQuery, calendar_window
from acr_warehouse.lenses.registry import STORED_LENSES
from acr_warehouse.rollups.schemas import LENS_SCHEMA
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.warehouse import Warehouse

# Larger groups lose more to the allocator than they save in planning queries.
_GROUP_ROWS = 320_000


def build_lens_tables(warehouse: Warehouse, shard: int, now: int | None = None) -> Outcome:
    """Recomputes the agents whose data changed, or all of a shard's once the hour has turned."""
    lenses = STORED_LENSES
    datasets = [name for lens in lenses for name in (lens.table, *(t.name for t in lens.published))]
    with lease(warehouse.catalog, f"lenses/{shard}"):
        now = now or now_ms()
        # Read before the receipts: a row may then be newer than its revision says, but never older.
        with warehouse.catalog.read() as connection:
            agents = [agent for agent in list_agents(connection, shard) if agent.status == ACTIVE]
        old = warehouse.live_files(*datasets, shard=shard)
        kept = _reusable(warehouse, old, datasets, now)
        stored = set(kept[lenses[0].table].select("agent_id", "revision").rows()) if kept else set()
        wanted = {(agent.agent_id, agent.revision) for agent in agents}
        if stored == wanted and (agents or not old):
            return Outcome()
        is_unchanged = pl.col("agent_id").is_in([agent_id for agent_id, _ in stored & wanted])
        parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
        for name, frame in kept.items():
            parts[name].append(frame.filter(is_unchanged))
        draft = Draft(warehouse)
        changed = [agent for agent in agents if (agent.agent_id, agent.revision) not in stored]
        for group in _groups(warehouse, changed, len(agents)):
            draft.outcome.rows_read += _compute_group(warehouse, lenses, group, now, parts)
        for name, frames in parts.items():
            table = pl.concat(frames).sort("agent_id", maintain_order=True)
            file = draft.write(name, table, shard=shard, built_from=stored_version(now))
            if table.schema == LENS_SCHEMA:
                expected = pl.DataFrame({"agent_id": [a.agent_id for a in agents]}, {"agent_id": pl.String})
                written = warehouse.read([file], columns=["agent_id"])
                draft.check(name, checks.ROWS, checks.lost_or_doubled(expected, written))
        return draft.publish(old)


def _reusable(
    warehouse: Warehouse, old: list[LakeFile], datasets: list[str], now: int
) -> dict[str, pl.DataFrame]:
    if {(file.dataset, file.built_from) for file in old} != {
        (name, stored_version(now)) for name in datasets
    }:
        return {}
    try:
        return {file.dataset: warehouse.read([file]) for file in old}
    except StorageError:
        return {}  # They are only derived, so a lost one is computed again.


def _groups(warehouse: Warehouse, changed: list[Agent], shard_agents: int) -> Iterator[list[Agent]]:
    """As many agents at a time as have about `_GROUP_ROWS` receipts, going by the shard's average."""
    if changed:
        rows = sum(file.row_count for file in warehouse.live_files(RECEIPTS, shard=changed[0].shard))
        size = max(1, _GROUP_ROWS * shard_agents // max(rows, 1))
        for start in range(0, len(changed), size):
            yield changed[start : start + size]


def _compute_group(
    warehouse: Warehouse,
    lenses: Sequence[Lens],
    agents: list[Agent],
    now: int,
    parts: dict[str, list[pl.DataFrame]],
) -> int:
    """Adds these agents' rows to each table's parts, and says how many receipts that took."""
    query = LensQuery()
    window = calendar_window(query, STORED_SCOPE, now)
    history = read_for(warehouse, lenses, agents, query, window)
    computed = compute(warehouse, lenses, agents, history, query, window)
    for name, frame in computed.tables.items():
        parts[name].append(frame)
    for lens in lenses:
        bodies = [computed.bodies[lens.name][agent.agent_id] for agent in agents]
        rows = [
            (agent.agent_id, agent.revision, window.scope, body["state"], msgspec.json.encode(body).decode())
            for agent, body in zip(agents, bodies, strict=True)
        ]
        parts[lens.table].append(pl.DataFrame(rows, LENS_SCHEMA, orient="row"))
    return history.rows.height
