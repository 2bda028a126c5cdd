"""Runs jobs in this process, recorded like any run from the UI."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import cast
from uuid import uuid4

import dagster as dg
from filelock import FileLock

from acr_pipelines.definitions import build_definitions
from acr_pipelines.defs import archive
from acr_pipelines.defs.days import planned_briefly, ranges, update_partitions
from acr_pipelines.defs.history import fail_killed_runs, forget_former_assets
from acr_pipelines.defs.resources import RUN_LEASES
from acr_pipelines.defs.sensor import LAUNCHING, NAME, next_runs, unrecorded
from acr_pipelines.defs.tables import BACKFILL, PIPELINE, asset_steps, keys_of
from acr_pipelines.defs.work import QUIET
from acr_pipelines.instance import logs_held_open, use_dagster_home
from acr_sdk.errors import ACRError
from acr_warehouse.catalog.files import LANDING
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import now_ms
from acr_warehouse.steps.planning import Round
from acr_warehouse.storage.warehouse import Warehouse


@dataclass(frozen=True)
class Built:
    table: str
    rows_written: int
    # None for what is not a table in the lake.
    rows: int | None


class Launcher:
    def __init__(self, instance: dg.DagsterInstance, warehouse: Warehouse) -> None:
        self.instance, self.warehouse = instance, warehouse
        self.built: dict[str, Built] = {}
        self.failures: list[str] = []
        self.run_count = 0
        self._definitions = build_definitions()

    def run_round(self, *, is_forced: bool) -> None:
        """Does what the sensor asks for, until it asks for nothing."""
        round_ = Round(now_ms(), is_forced)
        lacking = unrecorded(self.instance, update_partitions(self.instance, self.warehouse))
        while requests := next_runs(self.instance, self.warehouse, round_, lacking):
            for request in requests:
                self._execute(request, {} if is_forced else {"dagster/sensor_name": NAME})

    def backfill(self, since: date, until: date, tables: Sequence[str] = ()) -> list[date]:
        """Builds again, in one run, the days in that range that have data. Returns them."""
        daily = [key.to_user_string() for key in keys_of(step for step in asset_steps() if step.is_daily)]
        if unknown := [name for name in tables if name not in daily]:
            raise ACRError(f"{unknown[0]!r} is not built by day. These are: {', '.join(daily)}.")
        landed = self.warehouse.live_files(LANDING)
        if not tables and any(file.day <= until and (file.last_day or file.day) >= since for file in landed):
            staging = keys_of(step for step in asset_steps() if LANDING in step.after)
            self._execute(dg.RunRequest(job_name=PIPELINE, asset_selection=staging))
        partitions = update_partitions(self.instance, self.warehouse)
        days = [day for day in map(date.fromisoformat, partitions) if since <= day <= until]
        keys = [*map(dg.AssetKey, tables)]
        for tags in ranges(days, partitions):
            self._execute(dg.RunRequest(job_name=BACKFILL, asset_selection=keys or None, tags=tags))
        return days

    def archive(self) -> None:
        self._execute(dg.RunRequest(job_name=archive.JOB))

    def _execute(self, request: dg.RunRequest, tags: dict[str, str] | None = None) -> None:
        job, run_id = self._definitions.resolve_job_def(request.job_name or PIPELINE), str(uuid4())
        # Held from before the run is recorded, so that a kill at any moment is noticed.
        with lease(self.warehouse.catalog, f"{RUN_LEASES}{run_id}/launch"), planned_briefly(request.tags):
            result = job.execute_in_process(
                QUIET,
                instance=self.instance,
                raise_on_error=False,
                asset_selection=request.asset_selection,
                run_id=run_id,
                tags={**request.tags, **(tags or {})},
            )
        self.run_count += 1
        if not result.success:
            self.failures += _failures(result) or ["A run failed. `acr pipeline ui` shows its log."]
        done = (
            event.step_materialization_data.materialization
            for event in result.get_asset_materialization_events()
        )
        # Each day of a range repeats the run's totals.
        for name, facts in {each.asset_key.to_user_string(): each.metadata for each in done}.items():
            if "rows_written" in facts:
                before = self.built[name].rows_written if name in self.built else 0
                rows = cast(int, facts["dagster/row_count"].value) if "dagster/row_count" in facts else None
                self.built[name] = Built(name, before + cast(int, facts["rows_written"].value), rows)


@contextmanager
def launching(warehouse: Warehouse) -> Iterator[Launcher]:
    """Raises at its end an ACRError that names each step that failed. The others' work stands."""
    settings = warehouse.settings
    use_dagster_home(settings)
    with (
        # Two processes that create Dagster's SQLite files at once can corrupt them.
        FileLock(settings.home / "pipeline.lock"),
        lease(warehouse.catalog, LAUNCHING),
        logs_held_open(settings),
        dg.DagsterInstance.get() as instance,
    ):
        fail_killed_runs(instance, warehouse)
        forget_former_assets(instance)
        yield (launcher := Launcher(instance, warehouse))
    if launcher.failures:
        raise ACRError("\n".join(dict.fromkeys(launcher.failures)))


def _failures(result: dg.ExecuteInProcessResult) -> list[str]:
    lines = []
    for event in result.all_events:
        if event.is_step_failure or event.is_resource_init_failure:
            error = getattr(event.event_specific_data, "error", None)
            # Dagster wraps what a step raises in an error of its own.
            while error and error.cause and (error.cls_name or "").startswith("Dagster"):
                error = error.cause
            cause = error.message.strip().partition(": ")[2] if error else event.message
            lines.append(f"{(event.step_key or 'The run').removeprefix('build_')} failed: {cause}")
    return lines
