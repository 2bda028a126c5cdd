"""Erases deleted agents at once, by running the steps that would do so in time."""

from acr_warehouse.clock import DAY_MS, now_ms
from acr_warehouse.receipts.building import stage_landing
from acr_warehouse.recovery.catalog_file import DAMAGED_PREFIX
from acr_warehouse.recovery.repair import reconciled, recovering
from acr_warehouse.retention.erase import erase_deleted
from acr_warehouse.retention.sweep import sweep_retired
from acr_warehouse.steps.network import POPULATION, STEPS
from acr_warehouse.steps.running import run_step
from acr_warehouse.storage.warehouse import Warehouse


def erase_now(warehouse: Warehouse) -> None:
    """For a laptop, whose next run may be weeks away. It skips the grace period that protects readers."""
    recovering(warehouse, lambda: stage_landing(reconciled(warehouse)))
    recovering(warehouse, lambda: erase_deleted(warehouse, now_ms()))
    # Tables across agents have no `agent_id` to erase by, and yet name the agent's targets.
    for step in STEPS:
        if step.group == POPULATION:
            run_step(warehouse, step)
    # Those steps can meet a damaged file, and its predecessors are then taken back with the agent's rows.
    recovering(warehouse, lambda: stage_landing(reconciled(warehouse)))
    recovering(warehouse, lambda: erase_deleted(warehouse, now_ms()))
    sweep_retired(warehouse, now_ms() + DAY_MS, grace_minutes=0)
    for path in warehouse.settings.home.glob(f"{DAMAGED_PREFIX}*"):
        path.unlink()
