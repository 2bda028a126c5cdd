"""The one scheduler. Dagster's daemon evaluates it, and without a daemon `acr pipeline run` does."""

from collections.abc import Sequence
from contextlib import closing
from datetime import date
from typing import Any

import dagster as dg
import msgspec

from acr_pipelines.defs import archive, housekeeping
from acr_pipelines.defs.days import DAYS, ranges, update_partitions
from acr_pipelines.defs.history import fail_killed_runs, forget_former_assets
from acr_pipelines.defs.observed import observe_new_tables
from acr_pipelines.defs.tables import PIPELINE, asset_steps, keys_of
from acr_pipelines.defs.work import RUN_TAG, STEPS_TAG
from acr_pipelines.steps import STEPS
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, MINUTE_MS, now_ms, to_datetime
from acr_warehouse.steps.planning import Round
from acr_warehouse.steps.retention import ARCHIVE
from acr_warehouse.storage.warehouse import Warehouse

NAME = "due_work"
Lacking = dict[str, set[date]]
# Held by whoever is launching runs.
LAUNCHING = "launching"
_STATUS = dg.DagsterRunStatus
_UNFINISHED = [_STATUS.NOT_STARTED, _STATUS.QUEUED, _STATUS.STARTING, _STATUS.STARTED]
# A run that lost its daemon can stay "started". Leases keep the next off its partitions if it is only slow.
_WAITED_FOR_MS = 15 * MINUTE_MS


def next_runs(
    instance: dg.DagsterInstance, warehouse: Warehouse, round_: Round, lacking: Lacking | None = None
) -> list[dg.RunRequest]:
    """One run, or one for each stretch of stale days. None, once the round is over.

    Whoever sees a whole round through may pass what was `unrecorded` at its start, which is slow to find.
    """
    forget_former_assets(instance)
    partitions = update_partitions(instance, warehouse)
    work = round_.next_work(
        warehouse, STEPS, unrecorded(instance, partitions) if lacking is None else lacking
    )
    if work is None:
        observe_new_tables(instance, warehouse)
        return []
    tags = {STEPS_TAG: " ".join(step.name for step in work.steps)}
    if work.steps[0].is_chore:
        return [dg.RunRequest(job_name=archive.JOB if ARCHIVE in work.steps else housekeeping.JOB, tags=tags)]
    return [
        dg.RunRequest(job_name=PIPELINE, asset_selection=keys_of(work.steps), tags=tags | days)
        for days in (ranges(work.days, partitions) if work.days else [{}])
    ]


def unrecorded(instance: dg.DagsterInstance, partitions: list[str]) -> Lacking:
    """The steps, and their days, that Dagster shows as missing or failed, or not built for a day."""
    steps, lacking = asset_steps(), Lacking()
    built_ms = {
        record.asset_entry.asset_key: event.timestamp * 1000
        for record in instance.get_asset_records(keys_of(steps))
        if (event := record.asset_entry.last_materialization)
    }
    for step in steps:
        for key in keys_of([step]):
            if not step.is_daily and key not in built_ms:
                lacking[step.name] = set()
            elif step.is_daily and partitions:
                statuses = instance.get_status_by_partition(key, partitions, DAYS) or {}
                days = [day for day in partitions if not (it := statuses.get(day)) or it.value == "FAILED"]
                if built_ms.get(key, 0) < now_ms() - DAY_MS:
                    days.append(partitions[-1])
                if days:
                    lacking.setdefault(step.name, set()).update(map(date.fromisoformat, days))
    return lacking


def _evaluate(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    instance = context.instance
    with closing(Warehouse()) as warehouse, lease(warehouse.catalog, LAUNCHING, wait=False) as is_free:
        fail_killed_runs(instance, warehouse)
        since = to_datetime(now_ms() - _WAITED_FOR_MS)
        running = dg.RunsFilter(tags=RUN_TAG, statuses=_UNFINISHED, updated_after=since)
        if not is_free or instance.get_run_records(running, limit=1):
            return dg.SensorResult(skip_reason="A run is under way.", cursor=context.cursor)
        saved = msgspec.json.decode(context.cursor or "[0, {}]", type=tuple[int, dict[str, int]])
        round_ = Round(saved[0] or now_ms())
        round_.attempts.update(saved[1])
        runs = next_runs(instance, warehouse, round_)
        if not runs and round_.is_outdated(warehouse):
            runs = next_runs(instance, warehouse, round_ := Round(now_ms()))
    cursor = msgspec.json.encode((round_.started_ms, dict(round_.attempts))).decode()
    return dg.SensorResult(runs, None if runs else "Nothing is due.", cursor)


def due_work(jobs: Sequence[Any]) -> dg.SensorDefinition:
    return dg.SensorDefinition(
        NAME,
        description="Requests the days that are out of date, and the steps whose time has come.",
        evaluation_fn=_evaluate,
        jobs=jobs,
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
