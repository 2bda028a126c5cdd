"""Keeps Dagster's own records true, and from growing for ever."""

from datetime import timedelta

import dagster as dg

from acr_pipelines.defs.days import DAYS, days_of
from acr_pipelines.defs.resources import RUN_LEASES
from acr_pipelines.defs.work import RUN_TAG
from acr_pipelines.instance import delete_leftovers
from acr_pipelines.steps import STEPS
from acr_warehouse.catalog.jobs.leases import take_abandoned
from acr_warehouse.clock import now_ms, to_datetime
from acr_warehouse.lenses.views import VIEWS
from acr_warehouse.settings import env
from acr_warehouse.storage.warehouse import Warehouse

# What 0.1.0 had as assets. It marked days and checks that it had not computed.
_FORMER = ("run_history", "swept_files", "erasures", "agents", "expired_notifications")


def fail_killed_runs(instance: dg.DagsterInstance, warehouse: Warehouse) -> None:
    """Dagster would go on showing a run as started when a process of it has died."""
    for run_id in {name.split("/")[1] for name in take_abandoned(warehouse.catalog, RUN_LEASES)}:
        if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
            instance.report_run_failed(run, "A process of this run was killed. The next run does its work.")


def forget_former_assets(instance: dg.DagsterInstance) -> None:
    if instance.has_asset_key(marker := dg.AssetKey(_FORMER[0])):
        ours = {*_FORMER[1:], *VIEWS, *(table.name for step in STEPS for table in step.tables)}
        keys = [k for k in instance.get_asset_keys() if k.path[0] in ours]
        instance.wipe_assets([*keys, marker])


def prune_runs(instance: dg.DagsterInstance, warehouse: Warehouse) -> int:
    """Deletes all but the newest runs, and those that are the last to have built a table or a day of it."""
    # A run that lost its daemon can stay "started", so after a day it counts as finished.
    abandoned_before = to_datetime(now_ms()) - timedelta(days=1)
    newest = env.runs_kept or (500 if warehouse.settings.database_url else 50)
    partitions, old = instance.get_dynamic_partitions(DAYS.name or ""), []
    daily = {dg.AssetKey(table.name) for step in STEPS for table in step.tables if table.is_daily}
    last_of_table = {
        event.run_id
        for record in instance.get_asset_records()
        if (event := record.asset_entry.last_materialization)
    }
    built: set[tuple[dg.AssetKey, str]] = set()
    for number, record in enumerate(instance.get_run_records(dg.RunsFilter(tags=RUN_TAG))):
        run, known = record.dagster_run, len(built)
        if run.is_success:
            tables = daily.intersection(run.asset_selection or daily)
            built.update((table, day) for day in days_of(run, partitions) for table in tables)
        is_over = run.is_finished or record.update_timestamp < abandoned_before
        if number >= newest and is_over and len(built) == known and run.run_id not in last_of_table:
            old.append(run.run_id)
    for run_id in old:
        instance.delete_run(run_id)
    delete_leftovers(warehouse.settings, old)
    return len(old)
