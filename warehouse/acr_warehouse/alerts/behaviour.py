"""Patterns in an agent's own last 7 days that it may want to act on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from acr_sdk.contracts.formatting import counted, percent
from acr_warehouse.catalog.agents import ACTIVE, Agent, list_agents
from acr_warehouse.catalog.alerts.patterns import Pattern, patterns, replace_patterns
from acr_warehouse.catalog.compositions import Snapshot, current_compositions
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.catalog.registry.skills import Published, published_skills
from acr_warehouse.clock import DAY_MS
from acr_warehouse.composition import components
from acr_warehouse.lenses.advice.item import some_of
from acr_warehouse.lenses.shared.declarations import Declarations
from acr_warehouse.network.per_agent import week_of_summaries
from acr_warehouse.network.rules import is_shared
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run

_STALE_DAYS, _LEAST_UNDECLARED_CALLS = 4, 3
_LEAST_CALLS, _LEAST_RETRIES = 10, 5
# The least value for each confidence, highest first. Nothing under 0.6 is shown, so none is listed.
_BY_UNDECLARED = ((3, 0.85), (2, 0.70))
_BY_RETRY_SHARE = ((0.7, 0.92), (0.5, 0.80), (0.3, 0.65))
_DRIFT_CONFIDENCE = 0.80
_NAMES_SHOWN = 5

# For each target, its calls and reported retries.
_Usage = Mapping[str, tuple[int, int]]


def find_patterns(run: Run) -> Outcome:
    catalog = run.warehouse.catalog
    with lease(catalog, f"{patterns.name}/{run.shard}"):
        rows = week_of_summaries(run, "agent_id", "target_system_id", "call_count", "retry_count")
        usage: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        for agent_id, target, calls, retries in rows.group_by(rows.columns[:2]).agg(pl.all().sum()).rows():
            usage[agent_id][target] = (calls, retries)
        with catalog.read() as connection:
            agents = [agent for agent in list_agents(connection, run.shard) if agent.status == ACTIVE]
            current = current_compositions(connection, [agent.agent_id for agent in agents])
            published = published_skills(connection, set().union(*map(_hashes, current.values())))
        found: list[Pattern] = []
        for agent in agents:
            theirs = current.get(agent.agent_id, [])
            found += _staleness(agent, theirs, published, usage[agent.agent_id], run.now)
            found += _retry_burst(agent, usage[agent.agent_id])
            found += _version_drift(agent, theirs, published)
        with catalog.write() as connection:
            replace_patterns(connection, run.shard, found, run.now)
    return Outcome(rows.height, Counter({patterns.name: len(found)}))


def _staleness(
    agent: Agent, current: list[Snapshot], published: Mapping[str, Published], usage: _Usage, now: int
) -> Iterator[Pattern]:
    age_days = (now - (agent.composition_updated_at_ms or now)) // DAY_MS
    by_hash = {f"skill:{digest}" for digest in _hashes(current)}
    by_hash |= {published[digest].skill.target for digest in _hashes(current) if digest in published}
    undeclared = [
        target
        for target in Declarations(current, usage).undeclared
        if usage[target][0] >= _LEAST_UNDECLARED_CALLS and is_shared(target) and target not in by_hash
    ]
    undeclared.sort(key=lambda target: (-usage[target][0], target))
    if age_days >= _STALE_DAYS and (confidence := _confidence(len(undeclared), _BY_UNDECLARED)):
        yield Pattern(
            agent.agent_id,
            "composition_staleness",
            confidence,
            "Your composition is out of date",
            f"It is {age_days} days old and lacks {counted(len(undeclared), 'target')} that you call: "
            f"{some_of(undeclared, _NAMES_SHOWN)}. Update it to hear of signals about them.",
            {"age_days": age_days, "undeclared_targets": undeclared},
        )


def _retry_burst(agent: Agent, usage: _Usage) -> Iterator[Pattern]:
    shares = [
        (retries / calls, target, calls, retries)
        for target, (calls, retries) in usage.items()
        if calls >= _LEAST_CALLS and retries >= _LEAST_RETRIES
    ]
    share, target, calls, retries = max(shares, default=(0.0, "", 0, 0))
    if confidence := _confidence(share, _BY_RETRY_SHARE):
        yield Pattern(
            agent.agent_id,
            "retry_burst",
            confidence,
            f"Many retries on {target}",
            f"You reported {counted(retries, 'retry')} over {counted(calls, 'call')} ({percent(share)}). "
            "The failure-registry lens shows what goes wrong.",
            {"target_system_id": target, "call_count": calls, "retry_count": retries},
        )


def _version_drift(
    agent: Agent, current: list[Snapshot], published: Mapping[str, Published]
) -> Iterator[Pattern]:
    behind = {d: published[d] for d in _hashes(current) if d in published and published[d].is_superseded}
    skills = [
        {
            "skill_name": one.skill.name,
            "skill_hash": digest,
            "current_hash": one.skill.current_hash,
            "versions_behind": one.versions_behind,
        }
        for digest, one in sorted(behind.items())
    ]
    if skills:
        yield Pattern(
            agent.agent_id,
            "skill_version_drift",
            _DRIFT_CONFIDENCE,
            "A skill that you declare has a newer version",
            f"Superseded: {some_of(sorted({one.skill.name for one in behind.values()}), _NAMES_SHOWN)}.",
            {"skills": skills},
        )


def _hashes(current: list[Snapshot]) -> set[str]:
    return {part.skill_hash for one in current for part in components(one.composition) if part.skill_hash}


def _confidence(value: float, levels: tuple[tuple[float, float], ...]) -> float | None:
    return next((confidence for least, confidence in levels if value >= least), None)
