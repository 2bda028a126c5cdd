"""`daily_summaries` and `daily_sessions`: one file of each for every `receipts` partition."""

from collections.abc import Collection, Sequence
from datetime import date

import polars as pl

from acr_sdk.contracts import timing
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS
from acr_warehouse.catalog.files import (
    ARCHIVED_SESSIONS,
    ARCHIVED_SUMMARIES,
    DAILY_SESSIONS,
    DAILY_SUMMARIES,
    RECEIPTS,
    LakeFile,
)
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import ONE_DAY, day_start_ms
from acr_warehouse.receipts.building import shard_lease
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import MERGED_BY
from acr_warehouse.receipts.moments import SESSION, timed, with_times
from acr_warehouse.rollups.reading import ENDED, STARTED, History, late_claims, read_archive
from acr_warehouse.rollups.schemas import CLAIMS, SESSIONS_SCHEMA, SUMMARIES_SCHEMA
from acr_warehouse.storage import checks
from acr_warehouse.storage.engine import sql_words
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.warehouse import Warehouse

_DAILY = (DAILY_SUMMARIES, DAILY_SESSIONS)
_SESSION_GRAIN = (*SESSION, "day", "host", "project", "label")


def build_summaries(warehouse: Warehouse, shard: int, again: Collection[date] = ()) -> Outcome:
    """Summarises each day whose receipts or whose neighbours' have changed, and each in `again`."""
    outcome = Outcome()
    with lease(warehouse.catalog, shard_lease(shard)):
        listed = warehouse.live_files(RECEIPTS, ARCHIVED_SUMMARIES, ARCHIVED_SESSIONS, *_DAILY, shard=shard)
        receipts = {file.day: file for file in listed if file.dataset == RECEIPTS}
        for day in sorted({file.day for file in listed if file.dataset in (RECEIPTS, *_DAILY)}):
            old = [file for file in listed if file.day == day and file.dataset in _DAILY]
            around = (receipts.get(day + step * ONE_DAY) for step in (0, -1, 1))
            inputs = ",".join(file.name if file else "" for file in around)
            if day not in receipts:
                Draft(warehouse).publish(old)  # Its only calls moved to the day before.
            elif day in again or {file.built_from for file in old} != {inputs}:
                outcome.add(_summarise_day(warehouse, receipts[day], listed, old, inputs))
    return outcome


def summarise(
    warehouse: Warehouse, receipts: LakeFile, of_shard: Sequence[LakeFile]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """A partition's rows, their summaries and their sessions. `of_shard` holds the days around it."""
    needed = {*MERGED_BY, *timing.FACTS, *sql_words("call_tallies"), *sql_words("daily_sessions")}
    rows = warehouse.read([receipts], SCHEMA, columns=[name for name in SCHEMA if name in needed])
    rows = with_times(rows, _neighbours(warehouse, rows, receipts.day, of_shard))
    with warehouse.engine.session() as session:
        History(rows).define(session)
        session.add_view("call_tallies")
        summaries, sessions = session.frame("daily_summaries"), session.frame("daily_sessions")
    late = (
        rows.filter(_reaches(receipts.day + ONE_DAY))
        .group_by(_SESSION_GRAIN)
        .agg(late_claims=pl.struct(CLAIMS))
    )
    sessions = sessions.join(late, on=_SESSION_GRAIN, how="left", nulls_equal=True)
    return (
        rows,
        summaries.cast(SUMMARIES_SCHEMA),
        sessions.cast(SESSIONS_SCHEMA).sort("agent_id", "session_id"),
    )


def _reaches(day: date) -> pl.Expr:
    return day_start_ms(day) - IDLE_SPLIT_MS <= ENDED


def _neighbours(
    warehouse: Warehouse, rows: pl.DataFrame, day: date, of_shard: Sequence[LakeFile]
) -> pl.DataFrame:
    """What was still going on as the day began, and what began while its last calls ran."""
    last_ms = int(rows.select(ENDED.max()).item() or 0)
    around = [f for f in of_shard if f.day >= day - ONE_DAY and day_start_ms(f.day) <= last_ms]
    live = warehouse.read(
        [file for file in around if file.dataset == RECEIPTS and file.day != day],
        SCHEMA,
        where=_reaches(day) & (last_ms >= STARTED),
        columns=list(dict.fromkeys((*SESSION, *timing.FACTS))),
    )
    _, archived = read_archive(warehouse, around)
    return pl.concat([timed(live).select(*SESSION, *CLAIMS), late_claims(archived)])


def _summarise_day(
    warehouse: Warehouse, receipts: LakeFile, of_shard: list[LakeFile], old: list[LakeFile], inputs: str
) -> Outcome:
    rows, summaries, sessions = summarise(warehouse, receipts, of_shard)
    draft = Draft(warehouse)
    draft.outcome.rows_read = rows.height
    for dataset, frame, schema in (
        (DAILY_SUMMARIES, summaries, SUMMARIES_SCHEMA),
        (DAILY_SESSIONS, sessions, SESSIONS_SCHEMA),
    ):
        file = draft.write(dataset, frame, shard=receipts.shard, first_day=receipts.day, built_from=inputs)
        written = warehouse.read([file], columns=["agent_id", "call_count"])
        draft.check(dataset, checks.ROWS, checks.miscounted_calls(rows, written))
        draft.check(dataset, checks.SCHEMA, checks.wrong_columns(warehouse, file, schema))
    return draft.publish(old, read=[receipts])
