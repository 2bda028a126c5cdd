"""Makes received rows durable, and keeps the number of landing files small."""

from collections import defaultdict
from collections.abc import Callable

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from acr_warehouse.catalog import agents, files
from acr_warehouse.catalog.files import LANDING, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import utc_day
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.storage import parquet
from acr_warehouse.storage.columns import filled
from acr_warehouse.storage.publish import Draft
from acr_warehouse.storage.warehouse import Warehouse, new_file

MERGE_AT_FILES = 64
# Merged files hold most agents, so each one costs nearly every fresh read: fewer are let pile up.
_MERGE_AGAIN_AT_FILES = 8
_LARGE_ROWS = 400_000
# Sorting lets a reader skip row groups, and a smaller file has only one.
_SORTED_FROM_ROWS = 16_384


def land(
    warehouse: Warehouse, rows: pl.DataFrame | pa.Table, also: Callable[[sa.Connection], None] | None = None
) -> None:
    """Once this returns, the rows survive a crash and every lens counts them.

    `also` runs in the same transaction, with the rows' agents locked.
    """
    senders, times = pa.table(rows.select(["agent_id", "request_timestamp_ms"])).columns
    agent_ids = senders.unique().to_pylist()
    is_worth_sorting = len(agent_ids) > 1 and len(rows) > _SORTED_FROM_ROWS
    content = parquet.encode_quickly(pl.DataFrame(rows).sort("agent_id") if is_worth_sorting else rows)
    first, last = map(utc_day, pc.min_max(times).as_py().values())
    file = new_file(LANDING, len(rows), content, first_day=first, last_day=last)
    warehouse.lake.put(file.name, content)
    with warehouse.catalog.write() as connection:
        files.add_landing_file(connection, file, agent_ids)
        agents.note_activity(connection, agent_ids)
        if also:
            also(connection)


def merge_small_files(warehouse: Warehouse) -> int:
    """Merges each pile of small landing files into one, and says how many files it replaced."""
    replaced = 0
    # A lease is two commits.
    if not _full_pile(warehouse.live_files(LANDING)):
        return replaced
    with lease(warehouse.catalog, LANDING, wait=False) as is_held:
        while is_held and (pile := _full_pile(warehouse.live_files(LANDING))):
            _merge(warehouse, pile)
            replaced += len(pile)
    return replaced


def _full_pile(landed: list[LakeFile]) -> list[LakeFile]:
    # Only files of one tier are merged, so a row is rewritten a few times rather than at every merge.
    tiers: dict[int, list[LakeFile]] = defaultdict(list)
    for file in landed:
        if file.row_count < _LARGE_ROWS // _MERGE_AGAIN_AT_FILES:
            tiers[file.tier].append(file)
    for tier, pile in sorted(tiers.items()):
        if len(pile) >= (_MERGE_AGAIN_AT_FILES if tier else MERGE_AT_FILES):
            return pile[: 2 * MERGE_AT_FILES]
    return []


def _merge(warehouse: Warehouse, pile: list[LakeFile]) -> None:
    rows = filled(warehouse.read(pile, SCHEMA)).sort("agent_id")
    draft = Draft(warehouse)
    merged = draft.write(
        LANDING,
        rows,
        first_day=min(file.day for file in pile),
        last_day=max(file.last_day or file.day for file in pile),
        tier=pile[0].tier + 1,
    )
    agent_ids = set(rows["agent_id"].unique())
    draft.publish(pile, also=lambda connection: files.add_landing_agents(connection, merged, agent_ids))
