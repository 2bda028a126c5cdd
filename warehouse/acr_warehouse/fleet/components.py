"""Which MCP servers and skills the fleet has installed, and which it uses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from acr_sdk.answers.fleet import FleetComponent
from acr_warehouse.catalog.compositions import Snapshot, composition_history
from acr_warehouse.catalog.registry.skills import published_skills
from acr_warehouse.composition import components
from acr_warehouse.fleet.scope import Scope
from acr_warehouse.lenses.definition import ms, ratio
from acr_warehouse.lenses.shared.declarations import Declarations
from acr_warehouse.storage.engine import Row

_KINDS = ("mcp:", "skill:")
# One agent's change of a skill may be an edit of its own. The same change on two is a new version.
_LEAST_UPDATERS = 2


@dataclass
class _Component:
    installed: set[str] = field(default_factory=set)
    # Those of them that worked long enough without it to call it unused.
    idle: set[str] = field(default_factory=set)
    # For each hash, the agents that hold it.
    versions: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # A row for each agent and name that it was called by.
    calls: list[Row] = field(default_factory=list)


def fleet_components(scope: Scope, calls: pl.DataFrame) -> list[FleetComponent]:
    """`calls` has the sums of TROUBLES by host and target. The most installed come first."""
    is_component = pl.any_horizontal(pl.col("target_system_id").str.starts_with(kind) for kind in _KINDS)
    used = calls.filter(is_component).group_by("agent_id", "target_system_id")
    by_agent = used.agg(pl.sum("calls", "failures", "completed", "failed_ms")).rows_by_key(
        "agent_id", named=True
    )
    days = calls.group_by("agent_id", "day", "host").agg(call_count=pl.sum("calls"))
    usage = days.rows_by_key("agent_id", named=True)
    with scope.warehouse.catalog.read() as connection:
        histories = composition_history(connection, [agent.agent_id for agent in scope.agents])
    # Under a filter, a component without calls may be in use elsewhere.
    sees_all = scope.filters.keys() <= {"team"}
    found: dict[str, _Component] = defaultdict(_Component)
    for agent_id in (agent.agent_id for agent in scope.agents if sees_all or agent.agent_id in usage):
        called = {
            row["target_system_id"]: {**row, "agent_id": agent_id} for row in by_agent.get(agent_id, ())
        }
        declarations = Declarations(histories[agent_id], called.keys())
        for target in declarations.undeclared:
            found[target].calls.append(called[target])
        for target, declared in declarations.by_target.items():
            if target.startswith(_KINDS):
                found[target].installed.add(agent_id)
                found[target].calls += [called[name] for name in declared.called_as]
                if sees_all and not declared.called_as:
                    chances = declarations.chances(target, usage.get(agent_id, ()), scope.window.start_ms)
                    found[target].idle |= {agent_id} if chances.is_conclusive else set()
        for snapshot in declarations.current:
            for target, digest in _hashes(snapshot).items():
                found[target].versions[digest].add(agent_id)
    with scope.warehouse.catalog.read() as connection:
        published = published_skills(
            connection, {digest for one in found.values() for digest in one.versions}
        )
    replaced, replacing = _updates(histories.values())
    is_old = dict.fromkeys(replacing, False) | dict.fromkeys(replaced, True)
    is_old |= {digest: skill.is_superseded for digest, skill in published.items()}
    rows = [_described(target, one, is_old) for target, one in sorted(found.items())]
    return sorted(rows, key=lambda row: (-row["installed_count"], -row["interaction_count"]))


def _hashes(snapshot: Snapshot) -> dict[str, str]:
    skills = components(snapshot.composition)
    return {
        one.target: one.skill_hash for one in skills if one.kind == "skill" and one.target and one.skill_hash
    }


def _updates(histories: Iterable[Sequence[Snapshot]]) -> tuple[set[str], set[str]]:
    """The hashes that agents have moved on from, and not gone back to; and those that they moved to."""
    movers: dict[tuple[str, str], set[str]] = defaultdict(set)
    latest: dict[tuple[str, str], int] = defaultdict(int)
    for history in histories:
        held: dict[tuple[str, str, str], str] = {}
        for snapshot in history:
            for target, digest in _hashes(snapshot).items():
                place = snapshot.source, snapshot.origin, target
                if (before := held.get(place, digest)) != digest:
                    movers[before, digest].add(snapshot.agent_id)
                    latest[before, digest] = max(latest[before, digest], snapshot.id)
                held[place] = digest
    moves = {move: latest[move] for move, agents in movers.items() if len(agents) >= _LEAST_UPDATERS}
    old = {before for (before, after), at in moves.items() if at > moves.get((after, before), 0)}
    return old, {after for _, after in moves}


def _described(target: str, one: _Component, is_old: Mapping[str, bool]) -> FleetComponent:
    def total(name: str) -> int:
        return sum(row[name] for row in one.calls)

    behind = {agent for digest, agents in one.versions.items() if is_old.get(digest) for agent in agents}
    return {
        "target": target,
        "installed_count": len(one.installed),
        "agent_count": len({row["agent_id"] for row in one.calls}),
        "unused_count": len(one.idle),
        "interaction_count": total("calls"),
        "failure_count": total("failures"),
        "failure_rate": ratio(total("failures"), total("completed")),
        "failing_agent_count": len({row["agent_id"] for row in one.calls if row["failures"]}),
        "failed_ms": ms(total("failed_ms")) or None,
        "version_count": len(one.versions) or None,
        "outdated_count": len(behind) if one.versions.keys() & is_old.keys() else None,
    }
