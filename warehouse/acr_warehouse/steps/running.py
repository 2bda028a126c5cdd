"""Runs a step over its shards, and leaves its heartbeat."""

import json
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import date

from acr_sdk.delivery.home import write_atomically
from acr_warehouse.catalog.agents import shards_in_use
from acr_warehouse.catalog.jobs.heartbeats import Heartbeat, write_heartbeat
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StaleInputsError
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.retention.believed_time import believed_now
from acr_warehouse.settings import env
from acr_warehouse.storage.checks import FAILED_CHECKS_FILE
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run, Step
from acr_warehouse.storage.warehouse import Warehouse

_ATTEMPTS = 4


def run_step(
    warehouse: Warehouse,
    step: Step,
    *,
    now: int | None = None,
    days: Collection[date] = (),
    again: bool = False,
    tables: Collection[str] = (),
    part: int = 0,
    parts: int = 1,
) -> Outcome:
    """Works on one of `parts` equal shares of the shards."""
    if now is None:
        # Every step reads the clock this way, so the first reading comes before the first heartbeat.
        believed = believed_now(warehouse)
        now = believed if step.is_final else now_ms()
    with warehouse.catalog.read() as connection:
        shards = shards_in_use(connection) if step.is_sharded else [0]
    runs = [Run(warehouse, now, shard, days, again, tables) for shard in shards if shard % parts == part]
    outcome = Outcome()
    # While one shard is in Python or waits for storage, another can use the engines.
    threads = env.pipeline_threads
    with ThreadPoolExecutor(threads, "shard") as pool:
        for done in pool.map(lambda run: recovering(warehouse, lambda: _until_current(step, run)), runs):
            outcome.add(done)
    if outcome.failed_checks:
        # The offending rows are private, so they go to a file of the operator's and not to Dagster.
        offenders = {"/".join(check): rows for check, rows in outcome.failed_checks.items()}
        content = json.dumps(offenders, indent=2, default=str).encode()
        write_atomically(warehouse.settings.home / FAILED_CHECKS_FILE, content)
    return outcome


def beat(
    warehouse: Warehouse, step: Step, started_ms: int, rows_written: int = 0, failure: str | None = None
) -> None:
    succeeded = None if failure else started_ms
    with warehouse.catalog.write() as connection:
        write_heartbeat(
            connection, Heartbeat(step.name, step.every_minutes, started_ms, succeeded, rows_written, failure)
        )


def _until_current(step: Step, run: Run) -> Outcome:
    for _ in range(_ATTEMPTS - 1):
        try:
            return step.build(run)
        except StaleInputsError:
            continue
    return step.build(run)
