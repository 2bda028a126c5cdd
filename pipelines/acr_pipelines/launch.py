"""Runs a job in this process, recorded like any run from the UI."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import dagster as dg
from filelock import FileLock, Timeout

from acr_pipelines.definitions import build_definitions
from acr_pipelines.history import fail_killed_runs
from acr_pipelines.instance import use_dagster_home
from acr_pipelines.jobs import QUIET, incremental_tags
from acr_sdk.errors import ACRError
from acr_warehouse.settings import Settings


@dataclass(frozen=True)
class Built:
    table: str
    rows_written: int
    # None for what is not a table in the lake, or is empty.
    rows: int | None


def launch(
    settings: Settings,
    job_name: str,
    *,
    only: Sequence[dg.AssetKey] | None = None,
    days: tuple[date, date] | None = None,
) -> list[Built]:
    """Raises an ACRError that names each step that failed. The others' work stands."""
    use_dagster_home(settings)
    job = build_definitions().resolve_job_def(job_name)
    tags = incremental_tags() if job.partitions_def else {}
    if days:
        tags = {
            "dagster/asset_partition_range_start": str(days[0]),
            "dagster/asset_partition_range_end": str(days[1]),
        }
    # Two processes that create Dagster's SQLite files at once can corrupt them.
    with FileLock(settings.home / "pipeline.lock"), dg.DagsterInstance.get() as instance:
        fail_killed_runs(instance)
        result = job.execute_in_process(
            QUIET, instance=instance, raise_on_error=False, asset_selection=only, tags=tags
        )
    if not result.success:
        raise ACRError("\n".join(_failures(result)) or "The run failed. `acr pipeline ui` shows its log.")
    built = {}
    for event in result.get_asset_materialization_events():
        done = event.step_materialization_data.materialization
        facts = {name: entry.value for name, entry in done.metadata.items()}
        if "rows_written" in facts:
            name = done.asset_key.to_user_string()
            built[name] = Built(name, facts["rows_written"], facts.get("dagster/row_count"))  # type: ignore[arg-type]
    return list(built.values())


def close_killed_runs(settings: Settings) -> None:
    use_dagster_home(settings)
    # A run that holds the lock has just done this.
    with (
        suppress(Timeout),
        FileLock(settings.home / "pipeline.lock", timeout=0),
        dg.DagsterInstance.get() as instance,
    ):
        fail_killed_runs(instance)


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
