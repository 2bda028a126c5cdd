"""What the pipeline does next. Dagster's sensor asks this, and so does the embedded server.

A round goes down the registry, and each of its runs takes the first steps that have work. It is
asked again after every run, since only then is it known which days that run has put out of date.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

import sqlalchemy as sa

from acr_warehouse.catalog.files import LANDING, RECEIPTS, files
from acr_warehouse.catalog.jobs.erasures import erasures
from acr_warehouse.catalog.jobs.heartbeats import forget_heartbeat, read_heartbeats
from acr_warehouse.catalog.jobs.marks import REPAIRED_AT, read_marks
from acr_warehouse.catalog.members import votes_changed_since
from acr_warehouse.clock import DAY_MS, HOUR_MS, MINUTE_MS, now_ms, utc_day
from acr_warehouse.steps.network import POPULATION
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.steps.running import beat
from acr_warehouse.storage.step import DAILY, Step
from acr_warehouse.storage.warehouse import Warehouse

# In ACR_HOME. `acr pipeline ui` holds it, and the server then leaves the pipeline to its daemon.
DAEMON_LOCK = "daemon.lock"
_SMALL_LAKE_ROWS = 200_000
_ROUND_MS = 15 * MINUTE_MS


@dataclass(frozen=True)
class Work:
    steps: Sequence[Step]
    days: Collection[date] = ()


@dataclass
class Round:
    """Remembers what it has asked for, so that work which fails is not asked for without end."""

    started_ms: int
    # `acr pipeline run`: every table, whether its time has come or not, and no retention.
    is_forced: bool = False
    # By the step's name, or its name and a day.
    attempts: Counter[str] = field(default_factory=Counter)

    def is_outdated(self, warehouse: Warehouse) -> bool:
        """Whether another should follow: each quarter of an hour, and at once for late receipts."""
        now = now_ms()
        return now // _ROUND_MS != self.started_ms // _ROUND_MS or bool(
            _late_landing(warehouse, now, since_ms=self.started_ms)
        )

    def next_work(
        self, warehouse: Warehouse, steps: Sequence[Step], unrecorded: Mapping[str, Collection[date]]
    ) -> Work | None:
        """`unrecorded` has the steps, and their days, that must be built since Dagster lacks a record."""
        due = {step.name for step in due_steps(warehouse, steps)}
        with warehouse.catalog.write() as connection:
            beats = read_heartbeats(connection)
            for step in steps:
                if step.name in beats and not step.is_enabled():
                    forget_heartbeat(connection, step.name)
        tried = {attempt.partition("/")[0] for attempt in self.attempts}
        failed = {name for name in tried & beats.keys() if beats[name].failure}
        enabled = [s for s in steps if s.is_enabled() and not (self.is_forced and s.group == "retention")]
        if self.is_forced:
            due |= {step.name for step in enabled if not (step.is_chore and step.every_minutes == DAILY)}
        blocked = _followers([step for step in steps if step.name in failed], enabled)

        for _, phase in groupby(enabled, key=lambda s: (s.is_daily, s.is_chore, s.is_chore and s.tables)):
            alike, ready = [step for step in phase if step not in blocked], []
            for step in alike:
                days = set(step.stale_days(warehouse))
                days.update(d for d in unrecorded.get(step.name, ()) if not self.attempts[f"{step.name}/{d}"])
                # A day that was built can be outdated again by its neighbour.
                most = 1 if step.name in failed else 3
                if new := [day for day in sorted(days) if self.attempts[f"{step.name}/{day}"] < most]:
                    chain = [step, *_followers([step], alike)]
                    self.attempts.update(f"{each.name}/{day}" for each in chain for day in new)
                    return Work(chain, new)
                if days or self.attempts[step.name]:
                    continue
                is_due = step.name in due
                if not step.is_daily and (step.name in unrecorded or (is_due and step.has_work(warehouse))):
                    ready.append(step)
                elif is_due:
                    # It was looked at and found current, which is all that its heartbeat says.
                    self.attempts[step.name] += 1
                    beat(warehouse, step, now_ms())
            if ready:
                self.attempts.update(step.name for step in ready)
                return Work(ready)
        return None


def due_steps(warehouse: Warehouse, steps: Sequence[Step] = STEPS, now: int | None = None) -> list[Step]:
    """Those with stale days or late receipts, or no success in their present interval or since a repair."""
    now = now or now_ms()
    with warehouse.catalog.read() as connection:
        beats = read_heartbeats(connection)
        repaired_at = read_marks(connection).get(REPAIRED_AT, 0)
    early = _early_steps(warehouse)

    def is_due(step: Step) -> bool:
        last, interval = beats.get(step.name), (15 if step in early else step.every_minutes) * MINUTE_MS
        succeeded_at = (last.succeeded_at_ms if last else None) or 0
        return (
            succeeded_at // interval != now // interval
            or succeeded_at < repaired_at <= now
            or bool(last and last.failure)
            or (LANDING in step.after and _late_landing(warehouse, now))
            or bool(step.stale_days(warehouse))
        )

    return [step for step in steps if step.is_enabled() and is_due(step)]


def _late_landing(warehouse: Warehouse, now: int, since_ms: int = 0) -> bool:
    """Receipts of today and yesterday arrive all the time, and wait for the quarter of an hour."""
    is_late = sa.and_(files.c.first_day < utc_day(now - DAY_MS), files.c.created_at_ms >= since_ms)
    landed = files.select().where(files.c.retired_at_ms.is_(None), files.c.dataset == LANDING, is_late)
    with warehouse.catalog.read() as connection:
        return connection.execute(landed.limit(1)).first() is not None


def _followers(first: Sequence[Step], steps: Sequence[Step]) -> list[Step]:
    """Those of `steps` that read the tables of `first`, directly or not."""
    tables, found = {table.name for step in first for table in step.tables}, []
    for step in steps:
        if tables.intersection(step.after):
            found.append(step)
            tables.update(table.name for table in step.tables)
    return found


def _early_steps(warehouse: Warehouse) -> list[Step]:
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
