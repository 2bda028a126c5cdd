"""What a member may know of the network. Everything here has passed the floor."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from acr_sdk.contracts.targets import normalize_target, system_type, target_for
from acr_warehouse.catalog.registry.skills import published_skills
from acr_warehouse.clock import HOUR_MS, iso, now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.network import rules, schemas
from acr_warehouse.network.public.published import Published
from acr_warehouse.network.public.rounding import about, about_share
from acr_warehouse.network.skill_names import PREFIX
from acr_warehouse.states import Body, insufficient
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

# Four runs in a row have then been missed.
_STALE_MS = HOUR_MS
_NOT_BUILT = "The pipeline has not built this yet. It starts by itself; `acr pipeline run` runs it now."
_BATCH_SECONDS = 10


def state_of(has_rows: bool, built_at_ms: int | None, subject: str) -> Body:
    if has_rows:
        return {"state": "real", "as_of": iso(built_at_ms)}
    too_few = (
        f"Nothing is public until {rules.FLOOR} persistent agents {subject}. "
        "Point more agents at this server with ACR_API_URL, or see `acr demo`."
    )
    return {**insufficient(_NOT_BUILT if built_at_ms is None else too_few), "as_of": iso(built_at_ms)}


def network_status(warehouse: Warehouse) -> Body:
    tables, now = Published(warehouse), now_ms()
    systems = [system_body(row) for row in tables.rows(schemas.SYSTEM_HEALTH)]
    totals = next(iter(tables.rows(schemas.NETWORK_TOTALS)), {})
    built_at = tables.built_at_ms(schemas.SYSTEM_HEALTH)
    return {
        **state_of(bool(systems), built_at, "use the same target within 24 hours"),
        "timestamp": iso(now),
        "stale": built_at is None or now - built_at > _STALE_MS,
        "totals": {
            "active_agents": totals.get("agent_count"),
            "active_systems": len(systems) if totals else None,
            "interactions_24h": totals.get("interaction_count"),
            "anomaly_rate_24h": totals.get("anomaly_rate"),
        },
        "systems": systems[:50],
        "threats": _threats(tables)[:20],
        "recent_escalations": escalations(tables, now - rules.BASELINE_MS)[:10],
    }


def cohort_baselines(warehouse: Warehouse, provider_class: str) -> Body:
    tables = Published(warehouse)
    cohort = next(
        (r for r in tables.rows(schemas.PROVIDER_COHORTS) if r["provider_class"] == provider_class), {}
    )
    rows = [
        row
        for row in tables.rows(schemas.POPULATION_BASELINES)
        if row["provider_class"] == provider_class and row["operation"] is None
    ]
    built_at = tables.built_at_ms(schemas.POPULATION_BASELINES)
    subject = f"of {provider_class} use the same target, beside no others or at least {rules.FLOOR}"
    state = state_of(bool(rows), built_at, subject)
    return {
        **state,
        **({} if rows else {"reason": state["action"]}),
        "provider_class": provider_class,
        "window_days": rules.BASELINE_DAYS,
        "cohort_size": cohort.get("agent_count"),
        "total_interactions": cohort.get("interaction_count"),
        "targets": [
            {
                "target_system_id": row["target_system_id"],
                "target_system_type": system_type(row["target_system_id"]),
                "cohort_size": row["agent_count"],
                "total_interactions": row["interaction_count"],
                **picked(row, "median_duration_ms", "p95_duration_ms", "failure_rate", "anomaly_rate"),
            }
            for row in sorted(rows, key=lambda row: (-row["agent_count"], -row["interaction_count"]))[:20]
        ],
    }


def system_health(warehouse: Warehouse, target: str) -> Body | None:
    try:
        return health_of(Published(warehouse), normalize_target(target))
    except ValueError:
        return None


def health_of(tables: Published, target: str) -> Body | None:
    return next(map(system_body, tables.rows(schemas.SYSTEM_HEALTH, target)), None)


def system_body(row: Row) -> Body:
    target = row["target_system_id"]
    return {
        "system_id": target,
        "system_type": system_type(target),
        "is_shared": rules.is_shared(target),
        "total_interactions": row["interaction_count"],
        "anomaly_signal_count": row["anomaly_count"],
        **picked(row, "agent_count", "failure_rate", "typical_failure_rate", "anomaly_rate"),
        **picked(row, "median_duration_ms", "p95_duration_ms", "p99_duration_ms"),
        "last_seen_at": iso(row["last_call_ms"]),
    }


def escalations(tables: Published, since_ms: int) -> list[Body]:
    """The network's episodes, newest first, on targets that are above the floor."""
    return [
        {
            "target": episode.target,
            "signal": episode.signal,
            "severity": episode.severity,
            "agents_affected": episode.agent_count,
            "anomaly_count": about(episode.anomaly_count),
            "interaction_count": about(episode.interaction_count),
            "anomaly_rate": about_share(episode.anomaly_count / episode.interaction_count),
            "started_at": iso(episode.started_at_ms),
            "last_seen_at": iso(episode.last_seen_at_ms),
            "detected_at": iso(episode.detected_at_ms),
        }
        for episode in tables.episodes(since_ms)
        if any(
            tables.rows(table, episode.target)
            for table in (schemas.SYSTEM_HEALTH, schemas.POPULATION_BASELINES)
        )
    ]


def skill_signal(warehouse: Warehouse, hash_or_name: str) -> Body | None:
    """A published hash that too few agents declare is answered with the figures of its name."""
    tables = Published(warehouse)
    rows = tables.rows(schemas.SKILL_SIGNALS, hash_or_name)
    found = {"matched_by": "name" if not rows or hash_or_name.startswith(PREFIX) else "hash"}
    rows = rows or tables.rows(schemas.SKILL_SIGNALS, target_for("skill", hash_or_name))
    if not rows and hash_or_name.isalnum():
        with warehouse.catalog.read() as connection:
            known = published_skills(connection, [hash_or_name]).get(hash_or_name)
        rows = tables.rows(schemas.SKILL_SIGNALS, known.skill.target) if known else []
        found["skill_hash"] = hash_or_name
    if not rows:
        return None
    providers = [
        {**picked(row, "provider_class", "agent_count"), "anomaly_signal_count": row["anomaly_count"]}
        for row in rows[0]["providers"]
    ]
    return {
        **skill_body(tables, rows[0]),
        **found,
        "provider_breakdown": providers,
        "cross_provider_anomalies": sum(row["anomaly_signal_count"] > 0 for row in providers) > 1,
    }


def active_threats(warehouse: Warehouse) -> list[Body]:
    """The skills that at least 3 agents reported anomalies on, over at least 20 interactions."""
    return _threats(Published(warehouse))


def skills_of(tables: Published) -> list[Body]:
    """One for each skill, those with signals first."""
    rows = tables.rows(schemas.SKILL_SIGNALS)
    skills = [skill_body(tables, r) for r in rows if r["skill_key"].startswith(PREFIX) or not r["skill_name"]]
    return sorted(skills, key=lambda s: (not s["severity"], -s["anomaly_signal_count"], -s["agent_count"]))


def environment_briefing(warehouse: Warehouse) -> Body:
    """For a newly registered agent, whose registration must not fail for want of it."""
    try:
        tables = Published(warehouse)
        systems = [system_body(row) for row in tables.rows(schemas.SYSTEM_HEALTH)]
        threats = _threats(tables)
    except StorageError:
        return {"state": "degraded", "connected_systems": [], "skill_signals": []}
    return {
        "state": "real" if systems or threats else "insufficient",
        "connected_systems": [
            {
                "name": system["system_id"],
                "type": system["system_type"],
                "agent_population": system["agent_count"],
                **picked(system, "failure_rate", "anomaly_rate", "anomaly_signal_count"),
            }
            for system in systems
            if system["is_shared"]
        ][:10],
        "skill_signals": threats[:10],
    }


class BatchSignals:
    """The skill signals in the reply to a batch of receipts, from memory."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._by_target: dict[str, Body] = {}
        self._fresh_until = 0.0

    def is_due(self, targets: Collection[str]) -> bool:
        return time.monotonic() >= self._fresh_until and any(t.startswith(PREFIX) for t in targets)

    def refresh(self) -> None:
        """Reads the catalog. If that fails the last signals stand, and the receipts are still stored."""
        self._fresh_until = time.monotonic() + _BATCH_SECONDS
        with suppress(StorageError):
            tables = Published(self._warehouse)
            self._by_target = {
                PREFIX + row["skill_key"].removeprefix(PREFIX): skill_body(tables, row)
                for row in tables.rows(schemas.SKILL_SIGNALS)
            }

    def of(self, targets: Collection[str]) -> list[Body]:
        known = self._by_target
        return [
            {
                "target": target,
                **known[target],
                "first_seen_at": known[target]["first_seen"],
                "last_updated_at": known[target]["last_updated"],
            }
            for target in sorted(known.keys() & targets)
        ]


def picked(row: Row, *names: str) -> dict[str, Any]:
    return {name: row[name] for name in names}


def _threats(tables: Published) -> list[Body]:
    return [skill for skill in skills_of(tables) if skill["severity"]]


def skill_body(tables: Published, row: Row) -> Body:
    return {
        **picked(row, "skill_hash", "skill_name", "agent_count", "interaction_count", "reporter_count"),
        "anomaly_signal_count": row["anomaly_count"],
        "anomaly_signal_rate": row["anomaly_rate"],
        "severity": row["severity"],
        "first_seen": iso(row["first_seen_ms"]),
        "last_updated": iso(tables.built_at_ms(schemas.SKILL_SIGNALS)),
    }
