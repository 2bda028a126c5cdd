"""Whether the pipeline is alive. A quiet network is not a dead pipeline."""

from typing import Any

import sqlalchemy as sa

from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.catalog.jobs.heartbeats import Heartbeat, read_heartbeats
from acr_warehouse.catalog.jobs.losses import HAS_OPEN_GAP, set_aside
from acr_warehouse.clock import MINUTE_MS, iso, now_ms
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.warehouse import Warehouse

_SLACK_MS = 15 * MINUTE_MS
# A job's status, worst first, with what it makes of the whole.
_OVERALL = {"down": "down", "failed": "degraded", "stale": "stale", "pending": "pending", "ok": "ok"}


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
