"""The jobs that operators and schedules launch."""

from collections.abc import Iterable
from contextlib import closing
from typing import Any

import dagster as dg

from acr_pipelines import skills
from acr_pipelines.history import RUN_TAG, run_history
from acr_pipelines.work import CHANGED_DAYS_TAG
from acr_warehouse.clock import now_ms, utc_day
from acr_warehouse.steps import core, registry
from acr_warehouse.steps.health import early_steps, scheduled_steps
from acr_warehouse.steps.retention import ARCHIVE
from acr_warehouse.storage.step import DAILY, Step
from acr_warehouse.storage.warehouse import Warehouse

STEPS = (*registry.STEPS, *skills.STEPS)
PIPELINE = "pipeline"
# Every event is in the run's log. On the console, one run would print hundreds of lines.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# Apart by a few minutes, so that each finds what the one before has built.
_SCHEDULES = {
    15: ("every_15_minutes", "*/15 * * * *"),
    30: ("every_30_minutes", "5,35 * * * *"),
    DAILY: ("daily", "20 0 * * *"),
}


def keys_of(steps: Iterable[Step]) -> list[dg.AssetKey]:
    return [dg.AssetKey(table.name) for step in steps for table in step.tables]


def incremental_tags() -> dict[str, str]:
    """A run over daily assets must name a partition. This names today, and takes all days that changed."""
    return {"dagster/partition": str(utc_day(now_ms())), CHANGED_DAYS_TAG: "true"}


def build_jobs() -> list[Any]:
    def job(name: str, description: str, keys: list[dg.AssetKey]) -> Any:
        return dg.define_asset_job(
            name, dg.AssetSelection.assets(*keys), description=description, tags=RUN_TAG, config=QUIET
        )

    return [
        job(
            PIPELINE,
            "Every step. Schedules and `acr pipeline run` each take a part.",
            [*keys_of(STEPS), run_history.key],
        ),
        job(
            "backfill", "Summarises a range of days again.", keys_of([core.STAGE, core.MERGE, core.SUMMARISE])
        ),
        job("archive", "Folds receipts that are past retention into their summaries.", keys_of([ARCHIVE])),
    ]


def build_schedules() -> list[dg.ScheduleDefinition]:
    return [_schedule(minutes, name, cron) for minutes, (name, cron) in _SCHEDULES.items()]


def _schedule(minutes: int, name: str, cron: str) -> dg.ScheduleDefinition:
    steps = [step for step in STEPS if step.every_minutes == minutes]

    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # Leases keep running ones off each other's partitions; this only keeps the queue short.
        waiting = dg.RunsFilter(tags={"dagster/schedule_name": name}, statuses=[dg.DagsterRunStatus.QUEUED])
        if context.instance.get_runs_count(waiting):
            return dg.SkipReason("The last run is still waiting, and will take all that is new.")
        with closing(Warehouse()) as warehouse:
            keys = keys_of(scheduled_steps(warehouse, steps))
            if minutes == min(_SCHEDULES):
                keys += [*keys_of(early_steps(warehouse)), run_history.key]
        return dg.RunRequest(asset_selection=keys, tags=incremental_tags())

    return dg.ScheduleDefinition(
        name,
        job_name=PIPELINE,
        description=", ".join(step.name for step in steps),
        cron_schedule=cron,
        execution_timezone="UTC",
        execution_fn=request,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
