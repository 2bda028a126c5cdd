"""Archival and its preview. Its tables are in the lineage, but only this job writes them."""

import dagster as dg

from acr_pipelines.defs.work import QUIET, RUN_TAG, conclude, describe, do_work
from acr_warehouse.retention.preview import preview
from acr_warehouse.steps.retention import ARCHIVE
from acr_warehouse.storage.warehouse import Warehouse

JOB = "archive"


@dg.op(required_resource_keys={"warehouse"})
def archival(context: dg.OpExecutionContext) -> str:
    warehouse: Warehouse = context.resources.warehouse
    before = preview(warehouse)
    report = do_work(context, ARCHIVE)
    summary = before.done(warehouse)
    context.log.info(summary)
    for table in ARCHIVE.tables:
        if written := report["rows_written"].get(table.name):
            facts = {"rows_written": written, **describe(warehouse, table)}
            context.log_event(dg.AssetMaterialization(table.name, summary, facts))
            context.log_event(dg.AssetObservation(table.name, metadata=facts))
    if failure := conclude(warehouse, ARCHIVE, report):
        raise failure
    return summary


@dg.op(required_resource_keys={"warehouse"})
def preview_archival(context: dg.OpExecutionContext) -> None:
    context.log.info(preview(context.resources.warehouse).planned())


@dg.job(tags=RUN_TAG, config=QUIET)
def archive() -> None:
    """Folds the receipts that are past retention into their summaries, for good. The log says which."""
    archival()


@dg.job(tags=RUN_TAG, config=QUIET)
def archive_preview() -> None:
    """Says in its log what `archive` would fold, and changes nothing."""
    preview_archival()
