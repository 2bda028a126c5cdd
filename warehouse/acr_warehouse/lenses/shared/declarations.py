"""Holds an agent's compositions against its calls.

An agent has several current compositions at once: one for each source and origin, such as a project.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from acr_sdk.contracts.tools import describe_tool
from acr_sdk.contracts.vocabulary import DELEGATION_TARGET
from acr_warehouse.catalog.compositions import Snapshot
from acr_warehouse.clock import DAY_MS, utc_day
from acr_warehouse.composition import Component, components, meet
from acr_warehouse.storage.engine import Row

REPORTED, OBSERVED = "agent_reported", "mcp_observed"
# What it takes to call a component unused.
LEAST_CALLS, LEAST_DAYS = 50, 3
NO_COMPOSITION = "No composition is declared. Start a session with the hook installed, or declare one."
_BUILT_IN = (DELEGATION_TARGET, describe_tool("WebSearch").target, describe_tool("WebFetch").target)


@dataclass
class Declared:
    component: Component
    # The current compositions that hold it.
    snapshots: list[Snapshot] = field(default_factory=list)
    # The called targets that are this component.
    called_as: list[str] = field(default_factory=list)


class Chances(NamedTuple):
    """The calls that an agent made while it could have used a component."""

    call_count: int
    day_count: int
    first_declared_ms: int
    is_conclusive: bool


class Change(NamedTuple):
    at_ms: int
    # When the composition before it began; 0 if that is not known.
    from_ms: int
    added: list[str]
    removed: list[str]


class Declarations:
    def __init__(self, history: Sequence[Snapshot], called: Collection[str]) -> None:
        self._history = history
        self._targets: dict[str, set[str]] = {}
        self.current = [snapshot for snapshot in history if snapshot.is_current]
        self.by_target: dict[str, Declared] = {}
        found = [(snapshot, item) for snapshot in self.current for item in components(snapshot.composition)]
        for snapshot, item in found:
            if item.target:
                self.by_target.setdefault(item.target, Declared(item)).snapshots.append(snapshot)
        # A hash names no target, so nothing can be said about the use of these skills.
        hashes = {item.skill_hash for _, item in found if item.target}
        self.hash_only = sorted({item.id for _, item in found if not item.target and item.id not in hashes})
        met = meet((declared.component for declared in self.by_target.values()), called)
        for target, declared_as in sorted(met.items()):
            self.by_target[declared_as].called_as.append(target)
        others = sorted(set(called) - met.keys())
        # Every agent has its host's own tools, and nobody declares them.
        self.built_in = [target for target in others if target.startswith("platform:") or target in _BUILT_IN]
        self.undeclared = [target for target in others if target not in self.built_in]

    def chances(self, target: str, usage: Iterable[Row], start_ms: int | None) -> Chances:
        """`usage` holds rows of `usage_days.sql`, from `start_ms` on.

        Only the hosts that declare it count. If every composition ever seen of those holds it, so do all
        their calls. If not, it was added or belongs to some projects: only later days count, and one of
        the projects that have it must have been in use for days.
        """
        holders = self.by_target[target].snapshots
        kinds = {(snapshot.source, host_of(snapshot)) for snapshot in holders}
        related = [snapshot for snapshot in self._history if (snapshot.source, host_of(snapshot)) in kinds]
        held_since = [(self._held_since(target, snapshot), snapshot) for snapshot in holders]
        first_ms = min(since for since, _ in held_since)
        hosts = {host for _, host in kinds}
        days = [row for row in usage if None in hosts or row["host"] in hosts]
        is_in_use = True
        if not all(self._holds(snapshot, target) for snapshot in related):
            days = [row for row in days if row["day"] > utc_day(first_ms)]
            is_in_use = any(
                not snapshot.origin
                or snapshot.confirmed_at_ms >= max(since + LEAST_DAYS * DAY_MS, start_ms or 0)
                for since, snapshot in held_since
            )
        call_count, day_count = sum(row["call_count"] for row in days), len({row["day"] for row in days})
        is_enough = call_count >= LEAST_CALLS and day_count >= LEAST_DAYS
        return Chances(call_count, day_count, first_ms, is_in_use and is_enough)

    def _holds(self, snapshot: Snapshot, target: str) -> bool:
        if snapshot.hash not in self._targets:
            self._targets[snapshot.hash] = targets_of(snapshot)
        return target in self._targets[snapshot.hash]

    def _held_since(self, target: str, current: Snapshot) -> int:
        since = current.created_at_ms
        for snapshot in reversed(self._history):
            if (snapshot.source, snapshot.origin) == (current.source, current.origin):
                if not self._holds(snapshot, target):
                    break
                since = snapshot.created_at_ms
        return since


def targets_of(snapshot: Snapshot) -> set[str]:
    return {component.target for component in components(snapshot.composition) if component.target}


def host_of(snapshot: Snapshot) -> str | None:
    """The hook's origins are `host:project`. Any other composition holds on every host."""
    host, colon, _ = snapshot.origin.partition(":")
    return host if colon and snapshot.source == OBSERVED else None


def latest_change(history: Sequence[Snapshot], start_ms: int | None, end_ms: int | None) -> Change | None:
    """The last time in a window that a composition replaced another. A new origin's first is no change."""
    lines: dict[tuple[str, str], list[Snapshot]] = defaultdict(list)
    changes: dict[tuple[str, str], list[Snapshot]] = {}
    for snapshot in history:
        line = lines[snapshot.source, snapshot.origin]
        line.append(snapshot)
        if len(line) > 1 and (start_ms or 0) <= snapshot.created_at_ms < (end_ms or float("inf")):
            # A second project that notices the same change does not date it again.
            changes.setdefault((line[-2].hash, snapshot.hash), line[-3:])
    if not changes:
        return None
    *earlier, before, after = list(changes.values())[-1]
    old, new = targets_of(before), targets_of(after)
    return Change(
        after.created_at_ms, before.created_at_ms if earlier else 0, sorted(new - old), sorted(old - new)
    )
