"""`skill_signals`: who has each skill and what they report of it, by name and by hash."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from acr_warehouse.network.building import IS_ONE_TARGET, Computed, own_past, rows_of, shown_cohorts
from acr_warehouse.network.rules import FLOOR
from acr_warehouse.network.schemas import AGENT_BASELINES, AGENT_RECENT, SKILL_SIGNALS
from acr_warehouse.network.skill_names import PREFIX, SkillNames
from acr_warehouse.network.votes import ballots, voters
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.step import Run


@dataclass
class _Use:
    """One voter's use of one skill."""

    first_seen_ms: int
    hashes: set[str] = field(default_factory=set)
    # Whether the agent itself used the name, which others' declarations may be all that gives.
    knows_name: bool = False
    call_count: int = 0
    anomaly_count: int = 0


def skill_signals(run: Run) -> Computed:
    columns = ["agent_id", "provider_class", "target_system_id", "first_call_ms"]
    who, votes = voters(run.warehouse), rows_of(run.warehouse, AGENT_BASELINES)
    week = ballots(votes.filter(pl.col("operation").is_null()), who).select(columns)
    # An agent that is persistent over the week counts even if it made few calls today.
    is_steady = pl.col("agent_id").is_in(votes.filter("is_persistent")["agent_id"].implode())
    recent = ballots(
        rows_of(run.warehouse, AGENT_RECENT).with_columns(pl.col("is_persistent") | is_steady), who
    )
    used = pl.concat([week, recent.select(*columns, "call_count", "anomaly_count")], how="diagonal")
    providers = dict(used.select("agent_id", "provider_class").unique("agent_id", keep="first").rows())
    called = used.filter(pl.col("target_system_id").str.starts_with(PREFIX), IS_ONE_TARGET).fill_null(0)
    names = SkillNames(run.warehouse, called["target_system_id"], who)
    rows = [
        row
        for target, users in _uses(names, called, providers).items()
        for row in _rows_of_skill(names, target, users, providers)
    ]
    # A skill's first sighting outlives the window for as long as the skill is observed.
    before = dict(own_past(run.warehouse, SKILL_SIGNALS).select("skill_key", "first_seen_ms").rows())
    for row in rows:
        row["first_seen_ms"] = min(row["first_seen_ms"], before.get(row["skill_key"], run.now))
    table = pl.DataFrame(rows, schema_of(SKILL_SIGNALS.columns)).sort("skill_key")
    return used.height, [table]


def _uses(names: SkillNames, called: pl.DataFrame, providers: dict[str, str]) -> dict[str, dict[str, _Use]]:
    """By skill and agent."""
    uses: dict[str, dict[str, _Use]] = defaultdict(dict)

    def note(agent_id: str, target: str, skill_hash: str, at_ms: int) -> _Use:
        use = uses[target or names.target_of(skill_hash)].setdefault(agent_id, _Use(at_ms))
        use.first_seen_ms = min(use.first_seen_ms, at_ms)
        use.knows_name |= bool(target)
        use.hashes |= {skill_hash} - {""}
        return use

    for agent_id, target, skill_hash, at_ms in names.declared:
        if agent_id in providers and (not target or target.startswith(PREFIX)):
            note(agent_id, target, skill_hash, at_ms)
    for agent_id, _, target, at_ms, call_count, anomaly_count in called.rows():
        name = target.removeprefix(PREFIX)
        use = note(agent_id, "", name, at_ms) if name in names.hashes else note(agent_id, target, "", at_ms)
        use.call_count += call_count
        use.anomaly_count += anomaly_count
    return uses


def _rows_of_skill(
    names: SkillNames, target: str, users: dict[str, _Use], providers: dict[str, str]
) -> list[Row]:
    declarations = Counter(digest for use in users.values() for digest in use.hashes)
    common = sorted(
        (
            digest
            for digest, count in declarations.items()
            if count >= FLOOR and names.target_of(digest) == target
        ),
        key=lambda digest: (-declarations[digest], digest),
    )
    is_name_public = sum(use.knows_name for use in users.values()) >= FLOOR or any(
        names.published.get(digest) == target for digest in declarations
    )
    name = target.removeprefix(PREFIX) if is_name_public else None
    groups = [
        (digest, digest, {a: use for a, use in users.items() if digest in use.hashes}) for digest in common
    ]
    rows = [
        {"skill_key": key, "skill_hash": digest, **_figures(part, providers)} for key, digest, part in groups
    ]
    if name and len(users) >= FLOOR:
        rows.append(
            {"skill_key": target, "skill_hash": next(iter(common), None), **_figures(users, providers)}
        )
    return [{**row, "skill_name": name} for row in rows]


def _figures(users: dict[str, _Use], providers: dict[str, str]) -> Row:
    by_provider: dict[str, list[int]] = defaultdict(list)
    for agent_id, use in users.items():
        by_provider[providers[agent_id]].append(use.anomaly_count)
    shown = shown_cohorts({provider: len(counts) for provider, counts in by_provider.items()})
    return {
        "agent_count": len(users),
        "interaction_count": sum(use.call_count for use in users.values()),
        "anomaly_count": sum(use.anomaly_count for use in users.values()),
        "reporter_count": sum(use.anomaly_count > 0 for use in users.values()),
        "first_seen_ms": min(use.first_seen_ms for use in users.values()),
        "providers": [
            {"provider_class": provider, "agent_count": len(counts), "anomaly_count": sum(counts)}
            for provider, counts in sorted(by_provider.items())
            if provider in shown
        ],
    }
