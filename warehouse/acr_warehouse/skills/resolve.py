"""The resolver's answers: what anyone may know of a skill, a system or a set of components."""

import re
from collections import defaultdict
from collections.abc import Sequence

from acr_sdk.contracts.targets import target_for
from acr_warehouse.catalog.registry.skills import Published, find_skill, published_skills
from acr_warehouse.clock import now_ms
from acr_warehouse.composition import Component, meet
from acr_warehouse.network import rules
from acr_warehouse.network.public import lookups
from acr_warehouse.network.schemas import SYSTEM_HEALTH
from acr_warehouse.skills.signals import Signals
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_SHA256 = re.compile(r"[0-9a-fA-F]{64}")


def skill(warehouse: Warehouse, hash_or_name: str) -> Row:
    signals, digest = Signals(warehouse), _lowered(hash_or_name)
    with warehouse.catalog.read() as connection:
        # Agents may declare any text as a hash.
        if _SHA256.fullmatch(digest) or (":" not in digest and signals.row(digest, None)):
            answer = _skill(digest, None, published_skills(connection, [digest]).get(digest), signals)
        elif named := find_skill(connection, hash_or_name):
            answer = _skill(named.current_hash, None, Published(named, named.version, 0), signals)
        else:
            answer = _skill(None, target_for("skill", hash_or_name), None, signals)
    return answer or {"found": False, "skill_hash": hash_or_name}


def system(warehouse: Warehouse, target: str) -> Row | None:
    """None for a system under the floor, just as for one that nobody uses."""
    return _system(lookups.system_health(warehouse, target))


def check(warehouse: Warehouse, components: Sequence[Component]) -> Row:
    signals = Signals(warehouse)
    digests = {component: _lowered(component.skill_hash or "") for component in components}
    with warehouse.catalog.read() as connection:
        published = published_skills(connection, set(digests.values()))
    escalations = lookups.escalations(signals.tables, now_ms() - rules.RECENT_MS)
    heard_of = {row["target_system_id"] for row in signals.tables.rows(SYSTEM_HEALTH)}
    heard_of |= {one["target"] for one in escalations}
    called_as: dict[str, list[str]] = defaultdict(list)
    for called, declared in meet(components, heard_of).items():
        called_as[declared].append(called)
    rows: list[Row] = []
    for component, digest in digests.items():
        known = published.get(digest)
        target = component.target or (known.skill.target if known else None)
        # A plugin's server is declared by its short name, and called by its full one.
        if target and target not in heard_of and len(called_as[target]) == 1:
            target = called_as[target][0]
        of_skill = _skill(digest or None, target, known, signals) if component.kind == "skill" else None
        of_system = _system(lookups.health_of(signals.tables, target)) if target else None
        its_escalations = [one for one in escalations if one["target"] == target]
        rows.append(
            {
                "kind": component.kind,
                "id": component.id,
                "target": target,
                "skill_hash": component.skill_hash,
                "found": bool(of_skill or of_system or its_escalations),
                # By the notification rule, so that one agent's flags mark nothing.
                "has_signals": bool(its_escalations or (of_skill and of_skill["severity"])),
                "is_superseded": bool(known and known.is_superseded),
                "skill": of_skill,
                "system": of_system,
                "escalations": its_escalations,
            }
        )
    totals = {"found": "found", "with_signals": "has_signals", "superseded": "is_superseded"}
    summary = {name: sum(row[flag] for row in rows) for name, flag in totals.items()}
    return {"components": rows, "summary": {"components": len(rows), **summary}}


def _lowered(digest: str) -> str:
    return digest.lower() if _SHA256.fullmatch(digest) else digest


def _system(health: Row | None) -> Row | None:
    return health and {"found": True, **health, "distinct_agents": health["agent_count"]}


def _skill(
    digest: str | None, target: str | None, published: Published | None, signals: Signals
) -> Row | None:
    target = published.skill.target if published else target
    used = signals.row(digest, target)
    if not published and not used:
        return None
    answer = {"found": True, "skill_hash": digest, **signals.figures(digest, target)}
    if used:
        answer |= {
            "skill_hash": digest or used["skill_hash"],
            "skill_name": used["skill_name"],
            "first_seen": used["first_seen"],
            "last_seen": used["last_updated"],
        }
    if published:
        entry = published.skill
        answer |= {
            "skill_id": entry.skill_id,
            "skill_name": entry.name,
            "skill_source": entry.source,
            "description": entry.description,
            "version": published.version,
            "author": entry.author,
            "category": entry.category,
            "tags": entry.tag_list,
            "skill_status": entry.status,
            "is_current_version": not published.versions_behind,
            "current_hash": entry.current_hash,
            "versions_behind": published.versions_behind,
        }
    return answer
