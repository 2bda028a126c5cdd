"""What Dagster loads: every asset, the jobs, and the sensor that launches them."""

import warnings

import dagster as dg

from acr_pipelines.defs import archive, housekeeping, sensor, tables
from acr_pipelines.defs.resources import no_values, warehouse_resource
from acr_warehouse.settings import env


def build_definitions(*, is_distributed: bool = False, has_lineage: bool = False) -> dg.Definitions:
    """Distributed, Celery's workers do the work; otherwise the run's own process does."""
    # Backfill policies are marked beta, which every command would otherwise print.
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    assets = tables.assets(env.pipeline_parts if is_distributed else 1)
    if has_lineage:
        # Only the UI shows it, so a command does not wait for the SQL to be parsed.
        from acr_pipelines.defs.lineage import with_column_lineage

        assets = [*dg.map_asset_specs(with_column_lineage, assets)]
    pipeline, backfill = tables.jobs()
    chores = housekeeping.job()
    return dg.Definitions(
        assets=assets,
        jobs=[pipeline, backfill, archive.archive, archive.archive_preview, chores],
        sensors=[sensor.due_work([pipeline, archive.archive, chores])],
        resources={"warehouse": warehouse_resource, "io_manager": no_values},
        executor=_celery() if is_distributed else dg.in_process_executor,
    )


def _celery() -> dg.ExecutorDefinition:
    from dagster_celery import celery_executor

    # By the variable's name, so that a password in the URL is not shown in the UI.
    address = {"env": "ACR_CELERY_BROKER_URL"}
    executor: dg.ExecutorDefinition = celery_executor.configured({"broker": address, "backend": address})
    return executor


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(is_distributed=bool(env.celery_broker_url), has_lineage=True)
