"""From landing files to `receipts`: one merged file for each UTC day and agent shard.

Landing files mix days and agents, and can only be consumed whole. So they are first split into
staged pieces; after that each shard can be merged on its own, by any worker.
"""

from collections.abc import Iterator
from datetime import date

import polars as pl

from acr_warehouse.catalog.agents import list_agents
from acr_warehouse.catalog.files import ARCHIVED_IDS, LANDING, RECEIPTS, STAGED, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, MERGED_BY, are_related, ids_in, merge_copies
from acr_warehouse.rollups.reading import STARTED, filled, near, with_columns_of, without_archived
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.warehouse import Warehouse

# What one step holds in memory, at roughly 600 bytes a row.
BATCH_ROWS = 1_000_000
DAY = (STARTED // DAY_MS).cast(pl.Int32).cast(pl.Date).alias("day")


def shard_lease(shard: int) -> str:
    """The lease of every job that writes a shard's partitions."""
    return f"shard/{shard}"


def stage_landing(warehouse: Warehouse) -> Outcome:
    """Splits the landing files that are live now by day and shard."""
    outcome = Outcome()
    with lease(warehouse.catalog, LANDING):
        landed = warehouse.live_files(LANDING)
        # Listed after the files, so that every agent in them is known.
        with warehouse.catalog.read() as connection:
            shards = {agent.agent_id: agent.shard for agent in list_agents(connection)}
        for batch in _batches(landed):
            outcome.add(_stage(warehouse, batch, shards))
    return outcome


def build_receipts(warehouse: Warehouse, shard: int) -> Outcome:
    """Merges a shard's staged rows into the days that they belong to."""
    outcome = Outcome()
    with lease(warehouse.catalog, shard_lease(shard)):
        staged = warehouse.live_files(STAGED, shard=shard)
        for day in sorted({file.day for file in staged}):
            outcome.add(_merge_day(warehouse, shard, day, [file for file in staged if file.day == day]))
    return outcome


def _batches(landed: list[LakeFile]) -> Iterator[list[LakeFile]]:
    batch: list[LakeFile] = []
    rows = 0
    for file in landed:
        batch.append(file)
        rows += file.row_count
        if rows >= BATCH_ROWS:
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _stage(warehouse: Warehouse, batch: list[LakeFile], shards: dict[str, int]) -> Outcome:
    draft = Draft(warehouse)
    rows = filled(warehouse.read(batch, SCHEMA)).rechunk()
    shard = pl.col("agent_id").replace_strict(shards, default=None, return_dtype=pl.Int32).alias("shard")
    pieces = rows.with_columns(DAY, shard).partition_by("day", "shard", as_dict=True, include_key=False)
    of_deleted_agents = 0
    for (day, number), piece in pieces.items():
        if number is None:
            of_deleted_agents += piece.height
        else:
            draft.write(STAGED, piece, shard=number, first_day=day)
    draft.outcome.rows_read = sum(file.row_count for file in batch)
    written = warehouse.read(draft.files, SCHEMA, columns=["is_turn"]).height
    draft.check(
        STAGED, checks.ROWS, checks.unequal_counts(draft.outcome.rows_read - of_deleted_agents, written)
    )
    return draft.publish(batch)


def _merge_day(warehouse: Warehouse, shard: int, day: date, staged: list[LakeFile]) -> Outcome:
    nearby = near(warehouse.live_files(RECEIPTS, ARCHIVED_IDS, shard=shard), staged)
    archived_ids = [file for file in nearby if file.dataset == ARCHIVED_IDS]
    arrived = without_archived(warehouse, warehouse.read(staged, SCHEMA), archived_ids)
    days = [file for file in nearby if file.dataset == RECEIPTS]
    stored = [file for file in days if file.day == day]
    copies = pl.concat([warehouse.read(stored, SCHEMA), arrived])
    # The day before or after is rewritten only if it may hold a copy.
    beside = [
        f
        for f in days
        if f.day != day and are_related(warehouse.read([f], SCHEMA, columns=list(MERGED_BY)), copies)
    ]
    stored += beside
    copies = pl.concat([warehouse.read(beside, SCHEMA), copies])
    merged = merge_copies(filled(copies, *MERGED_BY).rechunk())
    draft = Draft(warehouse)
    draft.outcome.rows_read = copies.height
    for its_day, rows in _by_day(merged):
        file = draft.write(RECEIPTS, with_columns_of(SCHEMA, rows), shard=shard, first_day=its_day)
        draft.check(RECEIPTS, checks.SCHEMA, checks.wrong_columns(warehouse, file, SCHEMA))
    written = warehouse.read(draft.files, SCHEMA, columns=[*KEY, "sightings"])
    draft.check(RECEIPTS, checks.ROWS, checks.lost_or_doubled(ids_in(copies), ids_in(written)))
    return draft.publish([*staged, *stored], read=[file for file in nearby if file not in stored])


def _by_day(rows: pl.DataFrame) -> Iterator[tuple[date, pl.DataFrame]]:
    """Each day's rows as they are stored: by agent, then by time."""
    # Numbers sort several times faster than text.
    agent = pl.col("agent_id").cast(pl.Enum(rows["agent_id"].unique().sort()))
    keys = rows.select(DAY, agent, STARTED, "receipt_id").with_row_index()
    for (day,), of_day in keys.group_by("day"):
        yield day, rows[of_day.sort("agent_id", STARTED, "receipt_id")["index"]]
