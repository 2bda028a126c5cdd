"""The chores: steps that build no table, and the pruning of Dagster's own records."""

import dagster as dg

from acr_pipelines.defs.history import prune_runs
from acr_pipelines.defs.work import QUIET, RUN_TAG, STEPS_TAG, conclude, do_work
from acr_pipelines.steps import STEPS
from acr_warehouse.steps.retention import SWEEP
from acr_warehouse.storage.step import Step

JOB = "housekeeping"


def job() -> dg.JobDefinition:
    @dg.job(name=JOB, tags=RUN_TAG, config=QUIET)
    def housekeeping() -> None:
        """Erasure, expiry, compaction and clean-up. The sensor runs each when it is due; by hand, all run."""
        for step in STEPS:
            if not step.tables and step.is_enabled():
                _chore(step)()

    return housekeeping


def _chore(step: Step) -> dg.OpDefinition:
    @dg.op(name=step.name, required_resource_keys={"warehouse"})
    def chore(context: dg.OpExecutionContext) -> None:
        if step.name not in (context.get_tag(STEPS_TAG) or step.name).split():
            return
        warehouse, report = context.resources.warehouse, do_work(context, step)
        counts = report["rows_written"]
        if step is SWEEP:
            counts = {**counts, "deleted_runs": prune_runs(context.instance, warehouse)}
        context.log.info(", ".join(f"{name}: {count}" for name, count in counts.items()) or "Done.")
        if failure := conclude(warehouse, step, report):
            raise failure

    return chore
