"""Folds old receipts into the fact tables, keeping only a hash of each id."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from acr_warehouse.catalog.agents import outdate_lenses
from acr_warehouse.catalog.files import ARCHIVED, ARCHIVED_IDS, RECEIPTS, STAGED, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, ONE_DAY, day_start_ms, utc_day
from acr_warehouse.receipts.building import shard_lease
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
        for file in plan_archival(warehouse, now, shard).due:
            # Listed anew, since each day goes on from the one that was just folded.
            outcome.add(_fold(warehouse, file, warehouse.live_files(shard=shard), now))
    return outcome


def _fold(warehouse: Warehouse, receipts: LakeFile, of_shard: list[LakeFile], now: int) -> Outcome:
    columns = {*inputs_of(FACTS.values()), *KEY, "sightings", *CLAIMS}
    rows = Reader(warehouse, of_shard, columns=columns).read([receipts])
    facts = facts_of(warehouse.engine, rows, {table: table.schema for table in FACTS.values()})
    facts[SESSIONS] = _with_late_claims(facts[SESSIONS], rows, receipts.day)
    folded = dict(zip(ARCHIVED, (facts[SUMMARIES], with_nested(facts), ids_in(rows)), strict=True))
    # A day that was archived before, and to which these rows came late.
    of_day = [file for file in of_shard if file.dataset in ARCHIVED and file.day == receipts.day]
    ids = warehouse.read([file for file in of_day if file.dataset == ARCHIVED_IDS], IDS_SCHEMA)
    earlier = dict(zip(ARCHIVED, (*read_files(warehouse, of_day), ids), strict=True))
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
    replaced = [receipts, *of_day]
    for fact_table in FACTS.values():
        replaced += packs.replace_days(draft, fact_table, of_shard, {receipts.day}, utc_day(now))
    agent_ids = set(rows["agent_id"].unique())
    return draft.publish(replaced, also=lambda connection: outdate_lenses(connection, agent_ids))


def _with_late_claims(sessions: pl.DataFrame, rows: pl.DataFrame, day: date) -> pl.DataFrame:
    """The first row of each session holds what its last calls claim of the next day."""
    late = rows.filter(day_start_ms(day + ONE_DAY) - NEAR_MS <= ENDED)
    claims = late.group_by(SESSION).agg(late_claims=pl.struct(CLAIMS)).with_columns(is_first=True)
    sessions = sessions.with_columns(is_first=pl.struct(SESSION).is_first_distinct())
    return sessions.join(claims, on=[*SESSION, "is_first"], how="left", nulls_equal=True)
