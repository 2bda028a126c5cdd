"""Which steps are due, and whether the pipeline is alive. A quiet network is not a dead pipeline."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.catalog.files import RECEIPTS, files
from acr_warehouse.catalog.jobs.erasures import erasures
from acr_warehouse.catalog.jobs.heartbeats import Heartbeat, read_heartbeats
from acr_warehouse.catalog.jobs.marks import REPAIRED_AT, read_marks
from acr_warehouse.catalog.losses import HAS_OPEN_GAP, set_aside
from acr_warehouse.catalog.members import votes_changed_since
from acr_warehouse.clock import HOUR_MS, MINUTE_MS, iso, now_ms
from acr_warehouse.steps.network import POPULATION
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.step import DAILY, Step
from acr_warehouse.storage.warehouse import Warehouse

_SMALL_LAKE_ROWS = 200_000
_SLACK_MS = 15 * MINUTE_MS
# A job's status, worst first, with what it makes of the whole.
_OVERALL = {"down": "down", "failed": "degraded", "stale": "stale", "pending": "pending", "ok": "ok"}


def due_steps(warehouse: Warehouse, steps: Sequence[Step] = STEPS, now: int | None = None) -> list[Step]:
    """Those that have not succeeded in their present interval, or since a repair."""
    now = now or now_ms()
    with warehouse.catalog.read() as connection:
        beats = read_heartbeats(connection)
        repaired_at = read_marks(connection).get(REPAIRED_AT, 0)

    early = early_steps(warehouse)

    def is_due(step: Step) -> bool:
        beat, interval = beats.get(step.name), (15 if step in early else step.every_minutes) * MINUTE_MS
        if not step.is_enabled():
            return True
        succeeded_at = (beat.succeeded_at_ms if beat else None) or 0
        return succeeded_at // interval != now // interval or succeeded_at < repaired_at <= now

    return [step for step in scheduled_steps(warehouse, steps) if is_due(step)]


def scheduled_steps(warehouse: Warehouse, steps: Sequence[Step]) -> list[Step]:
    """Those that are on. One that was turned off runs once more, which only takes back its heartbeat."""
    with warehouse.catalog.read() as connection:
        beats = read_heartbeats(connection)
    return [step for step in steps if step.is_enabled() or step.name in beats]


def early_steps(warehouse: Warehouse) -> list[Step]:
    """The daily steps over the population, when they should not wait for tomorrow.

    That is while the lake is small, so that a new network has baselines at once, while an agent
    is being erased or evicted, so that it leaves them, and after a repair, which may have taken their files.
    """
    is_stored = sa.and_(files.c.dataset == RECEIPTS, files.c.retired_at_ms.is_(None))
    with warehouse.catalog.read() as connection:
        rows = connection.scalar(sa.select(sa.func.sum(files.c.row_count)).where(is_stored)) or 0
        is_erasing = connection.execute(erasures.select().limit(1)).first() is not None
        is_erasing = is_erasing or votes_changed_since(connection, now_ms() - HOUR_MS)
        beats, repaired_at = read_heartbeats(connection), read_marks(connection).get(REPAIRED_AT, 0)
    daily = [step for step in STEPS if step.group == POPULATION and step.every_minutes == DAILY]
    is_repaired = any(beats[s.name].ran_at_ms < repaired_at <= now_ms() for s in daily if s.name in beats)
    return daily if is_erasing or is_repaired or rows < _SMALL_LAKE_ROWS else []


def pipeline_health(warehouse: Warehouse, now: int | None = None) -> dict[str, Any]:
    """`status`, a row for each of the `jobs`, and `last_data_observed_at`, which the status ignores."""
    now = now or now_ms()
    with warehouse.catalog.read() as connection:
        beats = read_heartbeats(connection)
        span = sa.select(sa.func.min(agents.c.created_at_ms), sa.func.max(agents.c.last_active_at_ms))
        first_agent_ms, last_data_ms = connection.execute(span.where(agents.c.status != DELETED)).one()
        unfilled = connection.scalar(sa.select(sa.func.count()).select_from(set_aside).where(HAS_OPEN_GAP))
    # Steps that only the Dagster side defines, such as the crawlers, are known by their heartbeats.
    intervals = {step.name: step.every_minutes for step in STEPS if step.is_enabled()}
    intervals |= {name: beat.every_minutes for name, beat in beats.items() if name not in intervals}
    jobs = [
        _job(name, minutes, beats.get(name), first_agent_ms or now, now)
        for name, minutes in intervals.items()
    ]
    # `acr pipeline run` leaves retention out, and every table is current without it.
    can_wait = {(step.name, "pending") for step in STEPS if step.group == "retention"}
    statuses = (job["status"] for job in jobs if (job["name"], job["status"]) not in can_wait)
    worst = min(statuses, key=list(_OVERALL).index)
    return {
        "status": "degraded" if unfilled and worst != "down" else _OVERALL[worst],
        "jobs": jobs,
        "set_aside_files": unfilled,
        "last_data_observed_at": iso(last_data_ms),
    }


def _job(
    name: str, every_minutes: int, beat: Heartbeat | None, expected_since: int, now: int
) -> dict[str, Any]:
    if beat and beat.ran_at_ms > now + _SLACK_MS:
        # It ran under a clock that was ahead, which says nothing about the present.
        beat, expected_since = None, now
    succeeded_at = beat.succeeded_at_ms if beat else None
    intervals_late = (now - (succeeded_at or expected_since) - _SLACK_MS) / (every_minutes * MINUTE_MS)
    if intervals_late > 4:
        status = "down"
    elif beat and beat.failure:
        status = "failed"
    elif intervals_late > 2:
        status = "stale"
    else:
        status = "ok" if beat else "pending"
    return {
        "name": name,
        "status": status,
        "every_minutes": every_minutes,
        "last_run_at": iso(beat.ran_at_ms if beat else None),
        "last_success_at": iso(succeeded_at),
        "seconds_since_success": None if succeeded_at is None else max(0, now - succeeded_at) // 1000,
        "failure": beat.failure if beat else None,
    }
