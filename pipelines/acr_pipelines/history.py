"""Keeps Dagster's own records true, and from growing for ever."""

from contextlib import closing
from datetime import timedelta
from typing import cast

import dagster as dg
from dagster._core.storage.event_log import SqlEventLogStorage, schema

from acr_pipelines.resources import RUN_LEASES
from acr_warehouse.catalog.jobs.leases import take_abandoned
from acr_warehouse.clock import now_ms, to_datetime
from acr_warehouse.settings import env
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.warehouse import Warehouse

RUN_TAG = {"acr/pipeline": "true"}
_CHECKS = schema.AssetCheckExecutionsTable
_FINISHED = (dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED)


@dg.asset(group_name="housekeeping", required_resource_keys={"warehouse"})
def run_history(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
    """No table: deletes Dagster's records of all but the newest runs of this pipeline (ACR_RUNS_KEPT)."""
    return dg.MaterializeResult(
        metadata={"runs_deleted": prune_runs(context.instance, context.resources.warehouse)}
    )


@dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def killed_runs(context: dg.SensorEvaluationContext) -> None:
    """Marks a run as failed when a process of it has died. Dagster would go on showing it as started."""
    fail_killed_runs(context.instance)


def fail_killed_runs(instance: dg.DagsterInstance) -> None:
    with closing(Warehouse()) as warehouse:
        abandoned = take_abandoned(warehouse.catalog, RUN_LEASES)
    for run_id in {name.split("/")[1] for name in abandoned}:
        if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
            instance.report_run_failed(run, "A process of this run was killed. The next run does its work.")


def prune_runs(instance: dg.DagsterInstance, warehouse: Warehouse) -> int:
    # A run that lost its daemon can stay "started", so after a day it counts as finished.
    abandoned_before = to_datetime(now_ms()) - timedelta(days=1)
    ours = instance.get_run_records(dg.RunsFilter(tags=RUN_TAG))
    old = [
        record.dagster_run.run_id
        for record in ours[env.runs_kept or (500 if warehouse.settings.database_url else 50) :]
        if record.dagster_run.status in _FINISHED or record.update_timestamp < abandoned_before
    ]
    for run_id in old:
        # Dagster deletes a run's events, but leaves the results of its checks.
        with cast(SqlEventLogStorage, instance.event_log_storage).index_connection() as connection:
            connection.execute(_CHECKS.delete().where(_CHECKS.c.run_id == run_id))
        instance.delete_run(run_id)
    if old:
        _mark_stored_days(instance, warehouse)
    return len(old)


def _mark_stored_days(instance: dg.DagsterInstance, warehouse: Warehouse) -> None:
    """A deleted run takes its materializations along, and the UI would show those days as missing."""
    for table in (table for step in STEPS for table in step.tables if table.is_daily):
        stored = {str(file.day) for file in warehouse.live_files(table.name)}
        for day in sorted(stored - instance.get_materialized_partitions(dg.AssetKey(table.name))):
            instance.report_runless_asset_event(dg.AssetMaterialization(table.name, partition=day))
