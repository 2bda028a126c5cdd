"""Advice on MCP servers and skills that are installed and never called."""

from acr_sdk.contracts.formatting import counted
from acr_warehouse.clock import DAY_MS, floor_hour, iso
from acr_warehouse.lenses.advice.item import Findings, Item, NotChecked, Seen, some_of
from acr_warehouse.lenses.definition import Evidence
from acr_warehouse.lenses.shared.declarations import (
    LEAST_CALLS,
    LEAST_DAYS,
    NO_COMPOSITION,
    Chances,
    Declarations,
    Declared,
    host_of,
)

_ACTIONS = {
    "mcp": "Remove or disable it: an idle server still starts with each session and can take up context.",
    "skill": "Remove it to free context, unless you run it as a slash command, which ACR cannot see.",
}
_TO_DISABLE = {
    "claude-code": "In Claude Code, open /mcp, choose {} and Disable.",
    "codex": 'In ~/.codex/config.toml, put `enabled = false` under `[mcp_servers."{}"]`.',
    "gemini-cli": "In ~/.gemini/settings.json, take {} out of `mcpServers`.",
    "cursor": "In ~/.cursor/mcp.json, take {} out of `mcpServers`.",
}
# More unused skills than this are one piece of advice, so that they do not bury the rest.
_MOST_SINGLE_SKILLS = 3


def unused_components(seen: Seen) -> Findings:
    evidence = seen.evidence
    called = {row["target_system_id"] for row in evidence.rows["advice_targets"]}
    declarations = Declarations(evidence.compositions, called)
    if not declarations.current:
        yield NotChecked(NO_COMPOSITION)
        return
    if not evidence.sees_all_of_a_host:
        yield NotChecked("A component may be in use outside this filter or session.")
        return
    uncalled = {
        target: declarations.chances(target, evidence.rows["usage_days"], evidence.window.start_ms)
        for target, declared in sorted(declarations.by_target.items())
        if not declared.called_as and target.partition(":")[0] in _ACTIONS
    }
    if undecided := [target for target, chances in uncalled.items() if not chances.is_conclusive]:
        yield NotChecked(
            f"No call yet to {some_of(undecided)}, but it takes {LEAST_CALLS} calls on {LEAST_DAYS} days "
            "with a component in place to call it unused."
        )
    unused = [target for target in uncalled if target not in undecided]
    skills = [target for target in unused if target.startswith("skill:")]
    together = skills if len(skills) > _MOST_SINGLE_SKILLS else []
    for targets in filter(None, [*([target] for target in unused if target not in together), together]):
        yield _item(
            evidence, declarations.by_target[targets[0]], targets, min(uncalled[one] for one in targets)
        )


def _item(evidence: Evidence, first: Declared, targets: list[str], chances: Chances) -> Item:
    is_single = len(targets) == 1
    seen = f"None of {counted(chances.call_count, 'call')} on {counted(chances.day_count, 'day')} went to"
    is_new = chances.first_declared_ms > floor_hour(evidence.window.now_ms) - LEAST_DAYS * DAY_MS
    caveat = " ACR only just learnt of it: ignore this if it is new, or meant for one project." * is_new
    kind, hosts = targets[0].partition(":")[0], sorted(filter(None, set(map(host_of, first.snapshots))))
    ways = [
        _TO_DISABLE[host].format(first.component.id)
        for host in hosts
        if kind == "mcp" and host in _TO_DISABLE
    ]
    return Item(
        title=f"{targets[0]} is never used" if is_single else f"{len(targets):,} skills are never used",
        evidence=f"{seen} {'it' if is_single else some_of(targets, 5)}.{caveat}",
        action=" ".join([_ACTIONS[kind], *ways]),
        figures={
            "targets": targets,
            "call_count": chances.call_count,
            "day_count": chances.day_count,
            "first_declared_at": iso(chances.first_declared_ms),
        },
        target=targets[0] if is_single else None,
        host=hosts[0] if len(hosts) == 1 else None,
    )
