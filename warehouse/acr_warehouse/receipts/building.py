"""From landing files to `receipts`: one merged and classified file for each UTC day and agent shard.

Landing files mix days and agents, and can only be consumed whole. So they are first split into
staged pieces; after that each shard can be merged on its own, by any worker.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import TypeVar

import polars as pl

from acr_warehouse.catalog.agents import list_agents
from acr_warehouse.catalog.files import ARCHIVED_IDS, ARCHIVED_SESSIONS, LANDING, RECEIPTS, STAGED, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS
from acr_warehouse.receipts.columns import ENDED, STARTED, STARTED_DAY, STORED_SCHEMA
from acr_warehouse.receipts.current import Reader, classified_until, is_classified
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, ids_in
from acr_warehouse.settings import env
from acr_warehouse.storage import checks
from acr_warehouse.storage.columns import filled, with_columns_of
from acr_warehouse.storage.ordering import numbered, order_of
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.step import Run
from acr_warehouse.storage.warehouse import Warehouse

# What one step holds in memory, at roughly 600 bytes a row.
BATCH_ROWS = 1_000_000
# Where a batch needs nothing of its neighbours. Fresh memory costs as much as the work that is done in it.
SMALL_BATCH_ROWS = 260_000
# Of a batch, for each shard, so that a fleet with many does not stage tiny files.
_PIECE_ROWS = 16_000
_Item = TypeVar("_Item")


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
        most_rows = min(max(SMALL_BATCH_ROWS, len({*shards.values()}) * _PIECE_ROWS), BATCH_ROWS)
        piles = batches({file: file.row_count for file in landed}, most_rows)
        with ThreadPoolExecutor(env.pipeline_threads, "stage") as pool:
            for done in pool.map(lambda batch: _stage(warehouse, batch, shards), piles):
                outcome.add(done)
    return outcome


def unmerged_days(warehouse: Warehouse) -> set[date]:
    return {file.day for file in warehouse.live_files(STAGED, RECEIPTS) if not is_classified(file)}


def build_receipts(run: Run) -> Outcome:
    """Merges a shard's staged rows into their days, and classifies the days that other rules had."""
    warehouse, outcome = run.warehouse, Outcome()
    with lease(warehouse.catalog, shard_lease(run.shard)):
        listed = warehouse.live_files(STAGED, RECEIPTS, shard=run.shard)
        wanted = {file.day for file in listed if run.wants(file.day, is_stale=not is_classified(file))}
        sizes: Counter[date] = Counter()
        for file in listed:
            sizes[file.day] += file.row_count
        for days in batches({day: sizes[day] for day in sorted(wanted)}, BATCH_ROWS):
            outcome.add(_merge_days(run, set(days)))
    return outcome


def batches(sizes: Mapping[_Item, int], most_rows: int) -> Iterator[list[_Item]]:
    """The items in order, as many at a time as fit in memory."""
    batch: list[_Item] = []
    rows = 0
    for item, size in sizes.items():
        if batch and rows + size > most_rows:
            yield batch
            batch, rows = [], 0
        batch.append(item)
        rows += size
    if batch:
        yield batch


def _stage(warehouse: Warehouse, batch: list[LakeFile], shards: dict[str, int]) -> Outcome:
    draft = Draft(warehouse)
    rows = filled(warehouse.read(batch, SCHEMA))
    shard = pl.col("agent_id").replace_strict(shards, default=None, return_dtype=pl.Int32).alias("shard")
    placed = rows.with_columns(STARTED_DAY, shard)
    pieces = placed.partition_by("day", "shard", as_dict=True, include_key=False)
    draft.write_all(
        STAGED,
        ((piece, {"shard": n, "first_day": day}) for (day, n), piece in pieces.items() if n is not None),
    )
    draft.outcome.rows_read = sum(file.row_count for file in batch)
    of_deleted_agents = placed["shard"].null_count()
    written = warehouse.read(draft.files, SCHEMA, columns=["is_turn"]).height
    draft.check(
        STAGED, checks.ROWS, checks.unequal_counts(draft.outcome.rows_read - of_deleted_agents, written)
    )
    return draft.publish(batch)


def _merge_days(run: Run, days: set[date]) -> Outcome:
    warehouse, draft = run.warehouse, Draft(run.warehouse)
    listed = warehouse.live_files(STAGED, RECEIPTS, ARCHIVED_IDS, ARCHIVED_SESSIONS, shard=run.shard)
    staged = [file for file in listed if file.dataset == STAGED and file.day in days]
    reader = Reader(warehouse, listed)
    arrived = filled(reader.arrived(staged), *SCHEMA)
    again = {f.day for f in reader.stored.values() if f.day in days and (run.again or not is_classified(f))}
    rows, touched = reader.settle(arrived, again)
    # A shard's rows are held once at a time, not three times over.
    arrived = arrived[[*KEY, "sightings"]]
    by_day = dict(_by_day(rows, touched))
    del rows
    # A day beside these is rewritten only if one of its rows has changed.
    unchanged = {
        day
        for day in (touched - days) & by_day.keys() & reader.loaded.keys()
        if is_classified(reader.stored[day]) and by_day[day].equals(reader.loaded[day])
    }
    parts = (
        (
            of_day,
            {
                "shard": run.shard,
                "first_day": day,
                "built_from": classified_until(of_day.select(ENDED.max()).item()),
            },
        )
        for day, of_day in by_day.items()
        if day not in unchanged
    )
    for file in draft.write_all(RECEIPTS, parts):
        draft.check(RECEIPTS, checks.SCHEMA, checks.wrong_columns(warehouse, file, STORED_SCHEMA))
    replaced = [reader.stored[day] for day in (touched - unchanged) & reader.stored.keys()]
    draft.outcome.rows_read = arrived.height + sum(file.row_count for file in replaced)
    went_in = pl.concat([ids_in(part) for part in (arrived, *(reader.loaded[file.day] for file in replaced))])
    ids = [*KEY, "sightings"]
    came_out = {file.day: ids_in(warehouse.read([file], SCHEMA, columns=ids)) for file in draft.files}
    # A copy that adds nothing to a call of an unchanged day comes out there.
    came_out |= {day: ids_in(by_day[day]).join(went_in, on=KEY, how="semi") for day in unchanged}
    draft.check(RECEIPTS, checks.ROWS, checks.lost_or_doubled_by_day(went_in, came_out))
    return draft.publish([*staged, *replaced], read=[file for file in reader.used if file not in replaced])


def _by_day(rows: pl.DataFrame, days: set[date]) -> Iterator[tuple[date, pl.DataFrame]]:
    """These days' rows as they are stored: by agent, then by time."""
    keys = rows.select(pl.row_index(), STARTED_DAY, "agent_id", STARTED, "receipt_id")
    keys = keys.filter(pl.col("day").is_in(list(days)))
    groups = numbered(keys["day"]) * keys.height + numbered(keys["agent_id"])
    order = order_of(groups, keys["request_timestamp_ms"] % DAY_MS, keys["receipt_id"])
    places, start = keys["index"].gather(order), 0
    for length, day in keys["day"].gather(order).rle().struct.unnest().iter_rows():
        yield day, with_columns_of(STORED_SCHEMA, rows[places.slice(start, length)])
        start += length
