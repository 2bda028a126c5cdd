"""Every step that the warehouse defines, each after those whose tables it reads."""

from dataclasses import replace
from datetime import date

from acr_warehouse.catalog.files import DAILY_SESSIONS, DAILY_SUMMARIES, LANDING, RECEIPTS, STAGED
from acr_warehouse.clock import ONE_DAY
from acr_warehouse.steps import core, retention
from acr_warehouse.steps.network import STEPS as NETWORK_STEPS
from acr_warehouse.storage.warehouse import Warehouse


def _unsummarised(warehouse: Warehouse) -> set[date]:
    receipts = {(f.shard, f.day): f.name for f in warehouse.live_files(RECEIPTS)}
    wanted = {
        (table, shard, day, ",".join(receipts.get((shard, day + n * ONE_DAY), "") for n in (0, -1, 1)))
        for shard, day in receipts
        for table in (DAILY_SUMMARIES, DAILY_SESSIONS)
    }
    stored = warehouse.live_files(DAILY_SUMMARIES, DAILY_SESSIONS)
    return {day for _, _, day, _ in wanted ^ {(f.dataset, f.shard, f.day, f.built_from) for f in stored}}


STEPS = (
    replace(core.STAGE, after=(LANDING,), has_work=lambda warehouse: bool(warehouse.live_files(LANDING))),
    retention.ERASE,
    replace(core.MERGE, stale_days=lambda warehouse: {file.day for file in warehouse.live_files(STAGED)}),
    replace(core.SUMMARISE, stale_days=_unsummarised),
    core.LENS_TABLES,
    *NETWORK_STEPS,
    retention.ARCHIVE,
    retention.EXPIRE,
    retention.SWEEP,
)
