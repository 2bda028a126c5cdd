"""From landing files to classified receipts, and on to the fact tables."""

from acr_warehouse.catalog.files import DAILY_SUMMARIES, LANDING, RECEIPTS, STAGED
from acr_warehouse.receipts.building import build_receipts, stage_landing, unmerged_days
from acr_warehouse.receipts.columns import STORED, receipt_columns
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.times.moments import CLASSIFIED_BY, CLASSIFIED_SCHEMA, times_made_of
from acr_warehouse.recovery.repair import reconciled
from acr_warehouse.rollups.building import build_facts, compact_facts, counts_calls, stale_days
from acr_warehouse.rollups.tables import FACTS
from acr_warehouse.storage import checks
from acr_warehouse.storage.step import DAILY, Step, Table

_AS_DECLARED = {checks.SCHEMA: "The file has the declared columns and no other."}
_COUNTS_EVERY_CALL = {checks.ROWS: "`call_count` adds up to each agent's receipts.", **_AS_DECLARED}

STAGE = Step(
    name=STAGED,
    group="receipts",
    tables=(
        Table(
            STAGED,
            "One row for each copy that has landed, split by UTC day and agent shard.",
            tuple(receipt_columns(*SCHEMA)),
            {checks.ROWS: "Every landed row is staged, unless its agent was deleted."},
        ),
    ),
    build=lambda run: stage_landing(reconciled(run.warehouse)),
    after=(LANDING,),
    has_work=lambda warehouse: bool(warehouse.live_files(LANDING)),
)

MERGE = Step(
    name=RECEIPTS,
    group="receipts",
    tables=(
        Table(
            RECEIPTS,
            "One row for each call or model turn, its copies merged and its time classified.",
            STORED,
            {checks.ROWS: "Every id that went in comes out, and once in any two days.", **_AS_DECLARED},
            is_daily=True,
            computed=dict.fromkeys(CLASSIFIED_SCHEMA, CLASSIFIED_BY),
        ),
    ),
    build=build_receipts,
    after=(STAGED,),
    is_sharded=True,
    stale_days=unmerged_days,
)

SUMMARISE = Step(
    name=DAILY_SUMMARIES,
    group="rollups",
    tables=tuple(
        Table(
            table.name,
            table.description,
            table.columns,
            _COUNTS_EVERY_CALL if counts_calls(table) else _AS_DECLARED,
            is_daily=True,
            sql=table.name,
            computed=times_made_of(),
        )
        for table in FACTS.values()
    ),
    build=build_facts,
    after=(RECEIPTS,),
    is_sharded=True,
    stale_days=stale_days,
    is_divisible=True,
)

COMPACT = Step(
    name="compaction",
    group="housekeeping",
    tables=(),
    build=compact_facts,
    every_minutes=DAILY,
    is_sharded=True,
)
