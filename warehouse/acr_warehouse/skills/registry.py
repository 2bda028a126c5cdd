"""The catalog's answers, as the routes and the dashboard give them."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from acr_sdk.contracts.targets import target_for
from acr_warehouse.catalog.registry import skills as stored
from acr_warehouse.catalog.registry.crawls import all_crawls
from acr_warehouse.catalog.registry.skills import ACTIVE, Skill, Version, skills
from acr_warehouse.clock import MINUTE_MS, iso
from acr_warehouse.skills.signals import Signals
from acr_warehouse.skills.sources import PASS_INTERVAL_MS, SOURCES, is_enabled
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_MOST_RELATED = 10
_COLUMN = skills.c


@dataclass(frozen=True)
class Filters:
    # Every word must occur in the name, location, description, author, category or tags.
    text: str = ""
    source: str | None = None
    category: str | None = None
    tags: Sequence[str] = ()
    # None is any.
    status: str | None = ACTIVE
    min_agents: int = 0
    min_anomaly_signals: int = 0

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        equal = {"source": self.source, "category": self.category, "status": self.status}
        return [
            *(_COLUMN[name] == value.lower() for name, value in equal.items() if value),
            *(_COLUMN.search_text.contains(word, autoescape=True) for word in self.text.casefold().split()),
            *(_COLUMN.tags.contains(f",{tag.strip().lower()},", autoescape=True) for tag in self.tags),
        ]


def search(warehouse: Warehouse, filters: Filters, limit: int = 20, offset: int = 0) -> Row:
    """Most anomaly signals first, then most agents, then the closest name."""
    signals, named = Signals(warehouse), target_for("skill", filters.text)
    part_of_name = _COLUMN.target.contains(named.removeprefix("skill:"), autoescape=True)
    closeness = [sa.case((_COLUMN.target == named, 0), (part_of_name, 1), else_=2)] if filters.text else []
    matches = (
        sa.select(_COLUMN.skill_id, _COLUMN.current_hash, _COLUMN.target)
        .where(*filters.conditions())
        .order_by(*closeness, _COLUMN.target, _COLUMN.skill_id)
    )
    with warehouse.catalog.read() as connection:
        # The signals are in the lake, so the catalog cannot order or count by them.
        used, unused, keys = [], [], signals.keys()
        for skill_id, current_hash, target in connection.execute(matches).all():
            if (current_hash in keys or target in keys) and (row := signals.row(current_hash, target)):
                anomalies, agents = row["anomaly_signal_count"], row["agent_count"]
                if anomalies >= filters.min_anomaly_signals and agents >= filters.min_agents:
                    used.append(((anomalies, agents, current_hash in keys), skill_id))
            elif not filters.min_agents and not filters.min_anomaly_signals:
                unused.append(skill_id)
        ranked = [skill_id for _, skill_id in sorted(used, key=lambda pair: pair[0], reverse=True)] + unused
        page = ranked[offset : offset + limit]
        found = stored.skills_by_id(connection, page)
    entries = [_entry(found[skill_id], signals) for skill_id in page]
    return {"skills": entries, "total": len(ranked), "limit": limit, "offset": offset}


def listing(warehouse: Warehouse, filters: Filters, limit: int, cursor: str = "") -> Row:
    """In order of id, so that a crawl between two pages neither repeats nor hides an entry."""
    query = skills.select().where(*filters.conditions(), _COLUMN.skill_id > cursor).order_by(_COLUMN.skill_id)
    with warehouse.catalog.read() as connection:
        found = [Skill(*row) for row in connection.execute(query.limit(limit + 1))]
    signals = Signals(warehouse)
    return {
        "skills": [_entry(skill, signals) for skill in found[:limit]],
        "next_cursor": found[limit - 1].skill_id if len(found) > limit else None,
        "limit": limit,
    }


def detail(warehouse: Warehouse, reference: str) -> Row | None:
    signals = Signals(warehouse)
    with warehouse.catalog.read() as connection:
        if not (skill := stored.find_skill(connection, reference)):
            return None
        history = stored.version_history(connection, [skill.skill_id])[skill.skill_id]
        # What its publisher withdrew is not served on.
        text = stored.text_of(connection, skill.current_hash) if skill.status == ACTIVE else None
        is_namesake = _COLUMN.target == skill.target
        is_neighbour = sa.and_(_COLUMN.source == skill.source, _COLUMN.location == skill.location)
        others = skills.select().where(
            is_namesake | is_neighbour, _COLUMN.skill_id != skill.skill_id, _COLUMN.status == ACTIVE
        )
        related = connection.execute(others.order_by(_COLUMN.skill_id).limit(_MOST_RELATED)).all()
    return {
        **_entry(skill, signals),
        "skill_content": text,
        "versions": _versions(history, signals),
        "related_skills": [_entry(Skill(*row), signals) for row in related],
    }


def versions(warehouse: Warehouse, reference: str) -> Row | None:
    with warehouse.catalog.read() as connection:
        if not (skill := stored.find_skill(connection, reference)):
            return None
        history = stored.version_history(connection, [skill.skill_id])[skill.skill_id]
    return {
        **_identity(skill),
        "current_version": skill.version,
        "versions": _versions(history, Signals(warehouse)),
    }


def changes(warehouse: Warehouse, since_ms: int, limit: int) -> Row:
    """Skills whose text changed, latest first."""
    changed_at = _COLUMN.content_changed_at_ms
    query = skills.select().where(changed_at >= since_ms).order_by(changed_at.desc(), _COLUMN.skill_id)
    with warehouse.catalog.read() as connection:
        found = [Skill(*row) for row in connection.execute(query.limit(limit))]
    rows = [
        {
            **_identity(skill),
            "version": skill.version,
            "previous_hash": skill.previous_hash,
            "content_changed_at": iso(skill.content_changed_at_ms),
            "description": skill.description,
        }
        for skill in found
    ]
    return {"changes": rows, "since": iso(since_ms), "count": len(rows)}


def sources(warehouse: Warehouse) -> Row:
    counting = sa.select(_COLUMN.source, sa.func.count()).where(_COLUMN.status == ACTIVE)
    with warehouse.catalog.read() as connection:
        crawls = all_crawls(connection)
        counts = dict(connection.execute(counting.group_by(_COLUMN.source)).all())
    rows = []
    for source in SOURCES:
        crawl = crawls.get(source)
        is_waiting = crawl and crawl.status == "rate_limited"
        rows.append(
            {
                "source_id": source,
                "source_type": source,
                "enabled": is_enabled(source),
                "base_url": crawl and crawl.base_url,
                "crawl_interval_mins": PASS_INTERVAL_MS // MINUTE_MS,
                "skill_count": counts.get(source, 0),
                "last_crawl_at": crawl and iso(crawl.last_run_at_ms),
                "last_crawl_status": crawl and crawl.status,
                "last_crawl_error": crawl and crawl.error,
                "last_crawl_stats": crawl and _stats(crawl.stats),
                "resumes_at": iso(crawl.not_before_ms) if crawl and is_waiting else None,
            }
        )
    return {"sources": rows}


def _stats(counts: dict[str, int]) -> Row:
    names = ("pages", "refused_pages", "new", "changed", "unchanged", "removed", "private", "unreachable")
    rejected = {key.partition(".")[2]: count for key, count in counts.items() if key.startswith("rejected.")}
    return {
        **{name: counts.get(name, 0) for name in (*names, "incomplete_pages", "beyond_search_limit")},
        "rejected": sum(rejected.values()),
        "rejected_by_reason": rejected,
    }


def _identity(skill: Skill) -> Row:
    return {
        "skill_id": skill.skill_id,
        "skill_name": skill.name,
        "skill_source": skill.source,
        "current_hash": skill.current_hash,
    }


def _entry(skill: Skill, signals: Signals) -> Row:
    return {
        **_identity(skill),
        "location": skill.location,
        "source_url": skill.source_url,
        "description": skill.description,
        "version": skill.version,
        "author": skill.author,
        "tags": skill.tag_list,
        "requires": skill.requires,
        "category": skill.category,
        "content_snippet": skill.snippet if skill.status == ACTIVE else None,
        "status": skill.status,
        **signals.figures(skill.current_hash, skill.target),
        "first_seen_at": iso(skill.first_seen_at_ms),
        "last_crawled_at": iso(skill.last_crawled_at_ms),
        "content_changed_at": iso(skill.content_changed_at_ms),
        # Existing clients read these. ACR gives no security verdict.
        "scan_score": None,
        "threat_patterns": None,
    }


def _versions(history: Sequence[Version], signals: Signals) -> list[Row]:
    return [
        {
            "skill_hash": version.skill_hash,
            "version": version.version,
            "previous_version": before and before.version,
            "change_type": _change_type(before.version, version.version) if before else "initial",
            "detected_at": iso(version.detected_at_ms),
            **signals.figures(version.skill_hash, None),
        }
        for version, before in zip(history, [*history[1:], None], strict=True)
    ]


def _change_type(before: str | None, after: str | None) -> str:
    """The first part of the version that differs; "content" if the version does not show the change."""
    if before and after:
        old, new = ([*text.removeprefix("v").split(".", 2), "0", "0"] for text in (before, after))
        for kind, old_part, new_part in zip(("major", "minor", "patch"), old, new, strict=False):
            if old_part != new_part:
                return kind
    return "content"
