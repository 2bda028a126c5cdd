"""Turns signals into episodes, and tells each subscriber of an episode once."""

from collections import Counter
from collections.abc import Iterator

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.alerts.deliveries import deliveries, queue_delivery
from acr_warehouse.catalog.alerts.episodes import Episode, episodes, is_worse, record_episode
from acr_warehouse.catalog.alerts.notifications import (
    Notice,
    add_notifications,
    notifications,
    severities_told,
)
from acr_warehouse.catalog.alerts.subscriptions import muted_components, subscribers
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS, QUARTER_MS
from acr_warehouse.network import rules, schemas
from acr_warehouse.network.building import IS_ONE_TARGET, Computed, own_past, rebuild, rows_of
from acr_warehouse.network.signals import webhook
from acr_warehouse.network.signals.detection import EPISODE_GAP_MS, Signal, detect
from acr_warehouse.network.signals.wording import figures, word
from acr_warehouse.network.skill_names import SkillNames
from acr_warehouse.network.votes import voters
from acr_warehouse.retention.believed_time import believed_now
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run

KEPT_DAYS = 90
_INCIDENTS_KEPT_MS = 30 * DAY_MS
_TARGET = "target_system_id"


def send_notifications(run: Run) -> Outcome:
    warehouse, measured = run.warehouse, list[Signal]()
    who = voters(warehouse)

    def measure() -> Computed:
        quarters = rows_of(warehouse, schemas.AGENT_QUARTERS).join(who, on="agent_id")
        norms, thresholds = (rows_of(warehouse, t) for t in (schemas.AGENT_NORMS, schemas.ANOMALY_THRESHOLDS))
        found, incidents = detect(quarters, norms, thresholds)
        measured.extend(found)
        return quarters.height, [_incident_calls(run, quarters.join(incidents, on=[_TARGET, "quarter"]))]

    with lease(warehouse.catalog, notifications.name):
        outcome = rebuild(warehouse, [schemas.INCIDENT_CALLS], measure)
        recent = rows_of(warehouse, schemas.AGENT_RECENT).filter(IS_ONE_TARGET).join(who, on="agent_id")
        names = SkillNames(warehouse, recent[_TARGET].unique(), who)
        signals = [*_reported(recent, names), *measured]
        existing = set(who["agent_id"])
        # One transaction: an episode, its notifications and its webhook message exist together or not at all.
        with warehouse.catalog.write() as connection:
            notices = _notices(connection, signals, names, existing, run.now)
            add_notifications(connection, notices)
    outcome.rows_written[notifications.name] = len(notices)
    return outcome


def forget_old(run: Run) -> Outcome:
    """Deletes notifications, episodes and webhook messages after 90 days."""
    times = (notifications.c.created_at_ms, episodes.c.last_seen_at_ms, deliveries.c.created_at_ms)
    with run.warehouse.catalog.write() as connection:
        deleted = [
            connection.execute(time.table.delete().where(time < run.now - KEPT_DAYS * DAY_MS)).rowcount
            for time in times
        ]
    return Outcome(rows_written=Counter(expired_notifications=deleted[0]))


def _incident_calls(run: Run, found: pl.DataFrame) -> pl.DataFrame:
    """Quarters leave the 24 hours that are looked at, and a verdict on last week still needs them."""
    before = own_past(run.warehouse, schemas.INCIDENT_CALLS)
    key = ["agent_id", _TARGET, "signal", "quarter"]
    both = pl.concat([before, found.select(before.columns)])
    now = min(run.now, believed_now(run.warehouse))
    kept = both.filter(pl.col("quarter") * QUARTER_MS >= now - _INCIDENTS_KEPT_MS)
    return kept.group_by(key).max().sort(key)


def _reported(recent: pl.DataFrame, names: SkillNames) -> Iterator[Signal]:
    targets = recent.group_by(names.by_name(pl.col(_TARGET))).agg(
        pl.col("voter").filter(pl.col("anomaly_count") > 0).n_unique(),
        pl.sum("anomaly_count"),
        pl.sum("call_count"),
        pl.min("first_anomaly_ms"),
        pl.max("last_anomaly_ms"),
        users=pl.col("voter").n_unique(),
    )
    for target, agents, anomalies, calls, first, last, users in targets.sort(_TARGET).rows():
        if rules.is_signal(agents, calls):
            yield Signal(
                rules.REPORTED,
                target,
                None,
                agents,
                anomalies,
                calls,
                first,
                last,
                has_bystanders=users > agents,
            )


def _notices(
    connection: sa.Connection, signals: list[Signal], names: SkillNames, existing: set[str], now: int
) -> list[Notice]:
    """Records the signals. One agent's own comes after the network's on the same measure."""
    notices: dict[tuple[int, str], Notice] = {}
    muted = muted_components(connection)
    audiences: list[tuple[Signal, dict[str, str | None]]] = []
    for signal in signals:
        signal = signal._replace(last_seen_at_ms=min(signal.last_seen_at_ms, now))
        audience: dict[str, str | None]
        if signal.agent_id is None:
            audience = _audience(connection, signal, names)
            audiences.append((signal, audience))
        elif any(signal.agent_id in told and _is_part_of(signal, wider) for wider, told in audiences):
            continue
        else:
            audience = {signal.agent_id: None}
        severity, wording = rules.severity(signal.anomaly_count, signal.interaction_count), word(signal)
        episode_id = _record(connection, signal, severity, now)
        if signal.agent_id is None and webhook.is_configured():
            payload = webhook.payload(signal, severity, wording)
            queue_delivery(connection, episode_id, signal.target, severity, payload, now)
        told = severities_told(connection, episode_id)
        for agent_id, skill_hash in sorted(audience.items()):
            earlier = notices.get((episode_id, agent_id))
            is_news = is_worse(severity, earlier.severity if earlier else told.get(agent_id, "info"))
            if is_news and agent_id in existing and (agent_id, signal.target) not in muted:
                notices[episode_id, agent_id] = Notice(
                    *(agent_id, episode_id, wording.notification_type, severity, signal.target, skill_hash),
                    *(wording.title, wording.message, figures(signal), now),
                )
    return list(notices.values())


def _record(connection: sa.Connection, signal: Signal, severity: str, now: int) -> int:
    seen = Episode(
        *(0, signal.agent_id, signal.target, signal.signal, severity),
        *(signal.agent_count, signal.anomaly_count, signal.interaction_count),
        *(signal.started_at_ms, signal.last_seen_at_ms, now),
    )
    gap_ms = rules.RECENT_MS if signal.signal == rules.REPORTED else EPISODE_GAP_MS
    return record_episode(connection, seen, gap_ms)


def _audience(connection: sa.Connection, signal: Signal, names: SkillNames) -> dict[str, str | None]:
    """The subscribers, each with the hash under which it knows the component."""
    found = subscribers(connection, signal.target, names.hashes_of(signal.target))
    unwilling = {s.agent_id for s in found if s.is_muted or s.min_anomaly_signals > signal.anomaly_count}
    hashes_last = sorted(found, key=lambda one: one.skill_hash)
    return {one.agent_id: one.skill_hash or None for one in hashes_last if one.agent_id not in unwilling}


def _is_part_of(own: Signal, wider: Signal) -> bool:
    return (
        (own.target, own.signal) == (wider.target, wider.signal)
        and own.started_at_ms <= wider.last_seen_at_ms + EPISODE_GAP_MS
        and wider.started_at_ms <= own.last_seen_at_ms + EPISODE_GAP_MS
    )
