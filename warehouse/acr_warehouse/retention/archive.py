"""Folds old receipts into the fact tables, keeping only a hash of each id."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from acr_warehouse.catalog.agents import outdate_lenses
from acr_warehouse.catalog.files import ARCHIVED, ARCHIVED_IDS, RECEIPTS, STAGED, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, ONE_DAY, utc_day
from acr_warehouse.receipts.building import SMALL_BATCH_ROWS, batches, shard_lease
from acr_warehouse.receipts.columns import CLAIMS, ENDED
from acr_warehouse.receipts.current import IDS_SCHEMA, NEAR_MS, Reader
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, ids_in
from acr_warehouse.receipts.times.moments import SESSION
from acr_warehouse.recovery.gaps import held_days
from acr_warehouse.rollups import packs
from acr_warehouse.rollups.archived import read_files, with_nested
from acr_warehouse.rollups.tables import FACTS, SESSIONS, SUMMARIES, facts_of, inputs_of
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.warehouse import Warehouse

# Imported history can be looked at call by call for this long, however old it is.
LATE_ARRIVAL_DAYS = 7
# What a quiet day counts for, so that at most two months are folded at once.
_LEAST_ROWS = SMALL_BATCH_ROWS // 60


@dataclass(frozen=True)
class Plan:
    """The `receipts` partitions that are past retention."""

    due: list[LakeFile]
    # Those of which some row arrived too recently, or is still on its way in.
    waiting: list[LakeFile]


def plan_archival(warehouse: Warehouse, now: int, shard: int | None = None) -> Plan:
    oldest_kept = utc_day(now) - timedelta(days=warehouse.settings.retention_days)
    listed = warehouse.live_files(RECEIPTS, STAGED, shard=shard)
    plan, held = Plan([], []), held_days(warehouse)
    for file in sorted(
        (f for f in listed if f.dataset == RECEIPTS and f.day < oldest_kept), key=lambda f: f.day
    ):
        arrivals = warehouse.read([file], SCHEMA, columns=["received_at_ms"])["received_at_ms"]
        is_recent = (arrivals > now - LATE_ARRIVAL_DAYS * DAY_MS).any()
        is_arriving = any(
            f.dataset == STAGED and f.shard == file.shard and abs(f.day - file.day) <= ONE_DAY for f in listed
        )
        (plan.waiting if is_recent or is_arriving or (file.shard, file.day) in held else plan.due).append(
            file
        )
    return plan


def archive(warehouse: Warehouse, shard: int, now: int) -> Outcome:
    outcome = Outcome()
    with lease(warehouse.catalog, shard_lease(shard)):
        due = {file: max(file.row_count, _LEAST_ROWS) for file in plan_archival(warehouse, now, shard).due}
        for files in batches(due, SMALL_BATCH_ROWS):
            # Listed anew, since each batch goes on from the one that was just folded.
            outcome.add(_fold(warehouse, files, warehouse.live_files(shard=shard), now))
    return outcome


def _fold(warehouse: Warehouse, receipts: list[LakeFile], of_shard: list[LakeFile], now: int) -> Outcome:
    columns = {*inputs_of(FACTS.values()), *KEY, "sightings", *CLAIMS}
    rows = Reader(warehouse, of_shard, columns=columns).read(receipts)
    facts = facts_of(warehouse.engine, rows, {table: table.schema for table in FACTS.values()})
    facts[SESSIONS] = _with_late_claims(facts[SESSIONS], rows)
    sessions = with_nested(facts)
    draft, days = Draft(warehouse), {file.day for file in receipts}
    draft.outcome.rows_read = rows.height
    # Days that were archived before, and to which these rows came late.
    earlier = [file for file in of_shard if file.dataset in ARCHIVED and file.day in days]
    for file in receipts:
        of_day = (frame.filter(day=file.day) for frame in (rows, facts[SUMMARIES], sessions))
        _draft_day(draft, file, [each for each in earlier if each.day == file.day], *of_day)
    replaced = [*receipts, *earlier]
    for fact_table in FACTS.values():
        replaced += packs.replace_days(draft, fact_table, of_shard, days, utc_day(now))
    agent_ids = set(rows["agent_id"].unique())
    return draft.publish(replaced, also=lambda connection: outdate_lenses(connection, agent_ids))


def _draft_day(
    draft: Draft, receipts: LakeFile, earlier: list[LakeFile], rows: pl.DataFrame, *facts: pl.DataFrame
) -> None:
    warehouse, folded = draft.warehouse, [*facts, ids_in(rows)]
    kept = [frame.clear() for frame in folded]
    if earlier:
        ids = warehouse.read([file for file in earlier if file.dataset == ARCHIVED_IDS], IDS_SCHEMA)
        kept = [*read_files(warehouse, earlier), ids]
    for dataset, before, new in zip(ARCHIVED, kept, folded, strict=True):
        table = pl.concat([before, new]).sort(
            KEY if dataset == ARCHIVED_IDS else "agent_id", maintain_order=True
        )
        file = draft.write(dataset, table, shard=receipts.shard, first_day=receipts.day)
        if dataset == ARCHIVED_IDS:
            offenders = checks.lost_or_doubled(pl.concat([before, new]), warehouse.read([file]))
        else:
            written = warehouse.read([file], columns=["agent_id", "call_count"])
            added = pl.concat([written, before.select("agent_id", -pl.col("call_count"))])
            offenders = checks.miscounted_calls(rows, added)
        draft.check(dataset, checks.ROWS, offenders)


def _with_late_claims(sessions: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """The first row of each session and day holds what its last calls claim of the next day."""
    late, group = rows.filter(pl.col("day").dt.epoch("ms") + DAY_MS - NEAR_MS <= ENDED), [*SESSION, "day"]
    claims = late.group_by(group).agg(late_claims=pl.struct(CLAIMS)).with_columns(is_first=True)
    sessions = sessions.with_columns(is_first=pl.struct(group).is_first_distinct())
    return sessions.join(claims, on=[*group, "is_first"], how="left", nulls_equal=True)
