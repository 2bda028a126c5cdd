"""Keeps the fact tables up with `receipts`."""

from collections import defaultdict
from datetime import date

import polars as pl

from acr_warehouse.catalog.files import RECEIPTS, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import utc_day
from acr_warehouse.receipts.building import SMALL_BATCH_ROWS, batches, shard_lease
from acr_warehouse.receipts.current import Reader
from acr_warehouse.rollups import packs
from acr_warehouse.rollups.tables import FACTS, FactTable, facts_of, inputs_of
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.step import Run
from acr_warehouse.storage.warehouse import Warehouse

# Format 1 stored these. Now they are views.
_STORED_ANSWERS = ("lens_", "chain_patterns", "corridor_stability")


def counts_calls(table: FactTable) -> bool:
    """A column of this name must add up to the calls, and is checked."""
    return "call_count" in table.schema


def stale_days(warehouse: Warehouse) -> set[date]:
    shards: dict[int | None, list[LakeFile]] = defaultdict(list)
    for file in warehouse.live_files(RECEIPTS, *FACTS):
        shards[file.shard].append(file)
    stale = (packs.current_files(table, files)[1] for files in shards.values() for table in FACTS.values())
    return set[date]().union(*stale)


def build_facts(run: Run) -> Outcome:
    warehouse, outcome = run.warehouse, Outcome()
    with lease(warehouse.catalog, shard_lease(run.shard)):
        listed = _without_stored_answers(run)
        due: dict[FactTable, set[date]] = {}
        for table in FACTS.values():
            if run.writes(table.name):
                current, stale = packs.current_files(table, listed)
                due[table] = {day for day in (*current, *stale) if run.wants(day, is_stale=day in stale)}
        sizes = {file.day: file.row_count for file in listed if file.dataset == RECEIPTS}
        wanted = sorted(set[date]().union(*due.values()))
        for days in batches({day: sizes.get(day, 0) for day in wanted}, SMALL_BATCH_ROWS):
            outcome.add(
                _build(run, {t: theirs for t, all_days in due.items() if (theirs := all_days & {*days})})
            )
    return outcome


def compact_facts(run: Run) -> Outcome:
    with lease(run.warehouse.catalog, shard_lease(run.shard)):
        draft, listed = Draft(run.warehouse), _without_stored_answers(run)
        return draft.publish(
            [
                file
                for table in FACTS.values()
                for file in packs.compact(draft, table, listed, utc_day(run.now))
            ]
        )


def _without_stored_answers(run: Run) -> list[LakeFile]:
    listed = run.warehouse.live_files(shard=run.shard)
    if answers := [file for file in listed if file.dataset.startswith(_STORED_ANSWERS)]:
        Draft(run.warehouse).publish(answers)
    return listed


def _build(run: Run, due: dict[FactTable, set[date]]) -> Outcome:
    warehouse, draft = run.warehouse, Draft(run.warehouse)
    listed = warehouse.live_files(shard=run.shard)
    reader = Reader(warehouse, listed, columns=inputs_of(due))
    receipts = [file for day, file in reader.stored.items() if any(day in days for days in due.values())]
    rows = reader.read(receipts)
    draft.outcome.rows_read = rows.height
    calls = rows["agent_id", "day", "is_turn"]
    found = facts_of(warehouse.engine, rows, {table: table.schema for table in due})
    replaced: list[LakeFile] = []
    for table, days in due.items():
        is_due, before = pl.col("day").is_in(list(days)), len(draft.files)
        facts = found[table].filter(is_due)
        replaced += packs.replace_days(draft, table, listed, days, utc_day(run.now), facts)
        for file in draft.files[before:]:
            draft.check(table.name, checks.SCHEMA, checks.wrong_columns(warehouse, file, table.schema))
        if counts_calls(table):
            columns = ["agent_id", "call_count"]
            written = warehouse.read(draft.files[before:], table.schema, where=is_due, columns=columns)
            draft.check(table.name, checks.ROWS, checks.miscounted_calls(calls.filter(is_due), written))
    outcome = draft.publish(replaced, read=receipts)
    # The other days of a shared file were only carried over.
    outcome.days = {file.day for file in receipts} if outcome.days else set()
    return outcome
