"""The pipeline's steps that keep the lake small."""

from collections import Counter

from acr_warehouse.catalog.files import (
    ARCHIVED_IDS,
    ARCHIVED_SESSIONS,
    ARCHIVED_SUMMARIES,
    DAILY_SESSIONS,
    DAILY_SUMMARIES,
    RECEIPTS,
)
from acr_warehouse.catalog.jobs.erasures import erasures
from acr_warehouse.catalog.snapshots import purge_snapshots
from acr_warehouse.clock import now_ms
from acr_warehouse.receipts.columns import receipt_columns
from acr_warehouse.recovery.repair import reconcile
from acr_warehouse.retention import erase, sweep
from acr_warehouse.retention.archive import archive
from acr_warehouse.rollups.archived import SESSION_COLUMNS
from acr_warehouse.rollups.tables import SUMMARIES
from acr_warehouse.storage import checks
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import DAILY, Run, Step, Table
from acr_warehouse.storage.warehouse import Warehouse

_COUNTS_EVERY_CALL = {checks.ROWS: "`call_count` rises by exactly the receipts that are folded."}


def _is_erasing(warehouse: Warehouse) -> bool:
    with warehouse.catalog.read() as connection:
        return connection.execute(erasures.select().limit(1)).first() is not None


ERASE = Step(
    name="erasures",
    group="housekeeping",
    tables=(),
    build=lambda run: erase.erase_deleted(run.warehouse, run.now),
    has_work=_is_erasing,
    is_final=True,
)

ARCHIVE = Step(
    name="archival",
    group="retention",
    tables=(
        Table(
            ARCHIVED_SUMMARIES,
            "The rows of `daily_summaries` for the calls whose receipts are gone.",
            SUMMARIES.columns,
            _COUNTS_EVERY_CALL,
        ),
        Table(
            ARCHIVED_SESSIONS,
            "The rows of `daily_sessions` for the calls whose receipts are gone.",
            SESSION_COLUMNS,
            _COUNTS_EVERY_CALL,
        ),
        Table(
            ARCHIVED_IDS,
            "One row for each archived call or turn, so that importing it again changes nothing.",
            tuple(receipt_columns("agent_id", "receipt_id")),
            {checks.ROWS: "Every folded id is kept exactly once."},
        ),
    ),
    build=lambda run: archive(run.warehouse, run.shard, run.now),
    after=(RECEIPTS, DAILY_SUMMARIES, DAILY_SESSIONS),
    every_minutes=DAILY,
    is_sharded=True,
    is_final=True,
)

EXPIRE = Step(
    name="expiry",
    group="retention",
    tables=(),
    build=lambda run: erase.expire_idle(run.warehouse, run.now),
    every_minutes=DAILY,
    is_final=True,
)


def _sweep(run: Run) -> Outcome:
    # A retired file may be the last copy of rows whose live file is lost.
    reconcile(run.warehouse)
    is_erasing = _is_erasing(run.warehouse)
    # A deletion that somebody asked for does not wait until the clock is believed.
    deleted = sweep.sweep_retired(run.warehouse, max(run.now, now_ms()) if is_erasing else run.now)
    with run.warehouse.catalog.write() as connection:
        purge_snapshots(connection, run.now)
    return Outcome(rows_written=Counter({"swept_files": deleted}))


SWEEP = Step(
    name="sweep",
    group="housekeeping",
    tables=(),
    build=_sweep,
    is_final=True,
)
