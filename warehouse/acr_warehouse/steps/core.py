"""From landing files to receipts, summaries and lens tables."""

from acr_warehouse.catalog.files import DAILY_SESSIONS, DAILY_SUMMARIES, RECEIPTS, STAGED
from acr_warehouse.lenses.registry import STORED_LENSES
from acr_warehouse.receipts.building import build_receipts, stage_landing
from acr_warehouse.receipts.fields import FIELDS
from acr_warehouse.recovery.repair import reconciled
from acr_warehouse.rollups import schemas
from acr_warehouse.rollups.summaries import build_summaries
from acr_warehouse.steps.lens_tables import build_lens_tables
from acr_warehouse.storage import checks
from acr_warehouse.storage.step import Step, Table

_STORED_ROW = tuple(schemas.receipt_columns(*(field.name for field in FIELDS)))
_AS_DECLARED = {checks.SCHEMA: "The file has the declared columns and no other."}
_COUNTS_EVERY_CALL = {checks.ROWS: "`call_count` adds up to each agent's receipts.", **_AS_DECLARED}

STAGE = Step(
    name=STAGED,
    group="receipts",
    tables=(
        Table(
            STAGED,
            "One row for each copy that has landed, split by UTC day and agent shard.",
            _STORED_ROW,
            {checks.ROWS: "Every landed row is staged, unless its agent was deleted."},
        ),
    ),
    build=lambda run: stage_landing(reconciled(run.warehouse)),
)

MERGE = Step(
    name=RECEIPTS,
    group="receipts",
    tables=(
        Table(
            RECEIPTS,
            "One row for each call or model turn, its copies merged.",
            _STORED_ROW,
            {checks.ROWS: "Every id that went in comes out exactly once.", **_AS_DECLARED},
            is_daily=True,
        ),
    ),
    build=lambda run: build_receipts(run.warehouse, run.shard),
    after=(STAGED,),
    is_sharded=True,
)

SUMMARISE = Step(
    name=DAILY_SUMMARIES,
    group="receipts",
    tables=(
        Table(
            DAILY_SUMMARIES,
            "One row for each agent, UTC day and kind of call: counts, sums and duration histograms.",
            schemas.SUMMARIES,
            _COUNTS_EVERY_CALL,
            is_daily=True,
        ),
        Table(
            DAILY_SESSIONS,
            "One row for each agent, UTC day, session and source: waiting and active time.",
            schemas.SESSIONS,
            _COUNTS_EVERY_CALL,
            is_daily=True,
        ),
    ),
    build=lambda run: build_summaries(run.warehouse, run.shard, run.days),
    after=(RECEIPTS,),
    is_sharded=True,
)

LENS_TABLES = Step(
    name="lens_tables",
    group="lenses",
    tables=(
        *(
            Table(
                lens.table,
                f"One row for each active agent. {lens.description}",
                schemas.LENS,
                {checks.ROWS: "Every active agent has exactly one row."},
            )
            for lens in STORED_LENSES
        ),
        *(table for lens in STORED_LENSES for table in lens.published),
    ),
    build=lambda run: build_lens_tables(run.warehouse, run.shard, run.now),
    after=(RECEIPTS,),
    is_sharded=True,
)
