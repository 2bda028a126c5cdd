"""Folds old receipts into their daily summaries, keeping only a hash of each id."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from acr_warehouse.catalog.agents import outdate_lenses
from acr_warehouse.catalog.files import (
    ARCHIVED_IDS,
    ARCHIVED_SESSIONS,
    ARCHIVED_SUMMARIES,
    DAILY_SESSIONS,
    DAILY_SUMMARIES,
    RECEIPTS,
    STAGED,
    LakeFile,
)
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, utc_day
from acr_warehouse.receipts.building import shard_lease
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, ids_in
from acr_warehouse.recovery.gaps import held_days
from acr_warehouse.rollups.reading import IDS_SCHEMA, near, read_archive
from acr_warehouse.rollups.summaries import summarise
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.warehouse import Warehouse

# Imported history can be looked at call by call for this long, however old it is.
LATE_ARRIVAL_DAYS = 7
_ARCHIVED = (ARCHIVED_SUMMARIES, ARCHIVED_SESSIONS, ARCHIVED_IDS)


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
        is_arriving = near([file], [f for f in listed if f.dataset == STAGED and f.shard == file.shard])
        (plan.waiting if is_recent or is_arriving or (file.shard, file.day) in held else plan.due).append(
            file
        )
    return plan


def archive(warehouse: Warehouse, shard: int, now: int) -> Outcome:
    outcome = Outcome()
    with lease(warehouse.catalog, shard_lease(shard)):
        for file in plan_archival(warehouse, now, shard).due:
            # Listed anew, since each day goes on from the one that was just folded.
            listed = warehouse.live_files(RECEIPTS, DAILY_SUMMARIES, DAILY_SESSIONS, *_ARCHIVED, shard=shard)
            outcome.add(_fold(warehouse, file, listed))
    return outcome


def _fold(warehouse: Warehouse, receipts: LakeFile, of_shard: list[LakeFile]) -> Outcome:
    rows, summaries, sessions = summarise(warehouse, receipts, of_shard)
    folded = {ARCHIVED_SUMMARIES: summaries, ARCHIVED_SESSIONS: sessions, ARCHIVED_IDS: ids_in(rows)}
    of_day = [file for file in of_shard if file.day == receipts.day]
    # A day that was archived before, and to which these rows came late.
    ids = warehouse.read([file for file in of_day if file.dataset == ARCHIVED_IDS], IDS_SCHEMA)
    earlier = dict(zip(_ARCHIVED, (*read_archive(warehouse, of_day), ids), strict=True))
    draft = Draft(warehouse)
    draft.outcome.rows_read = rows.height
    for dataset, before in earlier.items():
        table = pl.concat([before, folded[dataset]]).sort(
            KEY if dataset == ARCHIVED_IDS else "agent_id", maintain_order=True
        )
        written = warehouse.read([draft.write(dataset, table, shard=receipts.shard, first_day=receipts.day)])
        if dataset == ARCHIVED_IDS:
            offenders = checks.lost_or_doubled(pl.concat([before, ids_in(rows)]), written)
        else:
            added = pl.concat([written, before.with_columns(-pl.col("call_count"))])
            offenders = checks.miscounted_calls(rows, added)
        draft.check(dataset, checks.ROWS, offenders)
    agent_ids = set(rows["agent_id"].unique())
    return draft.publish(of_day, also=lambda connection: outdate_lenses(connection, agent_ids))
