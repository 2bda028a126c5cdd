"""What would help most across the fleet. Nothing that concerns a single agent is here."""

from collections.abc import Iterator, Mapping

import polars as pl

from acr_sdk import allow
from acr_sdk.answers.fleet import FleetAdvice, FleetComponent, FleetSnippet, FleetSuggestion
from acr_sdk.answers.trouble import Snippet
from acr_sdk.contracts.formatting import counted, duration, percent
from acr_warehouse.fleet import sums
from acr_warehouse.fleet.components import fleet_components
from acr_warehouse.fleet.scope import Scope, scope_of
from acr_warehouse.lenses.definition import ms
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_LEAST_AGENTS, _LEAST_PROMPTS, _LEAST_WAIT_MS = 2, 6, 60_000
_LEAST_FAILURES, _LEAST_FAILURE_RATE = 10, 0.1
# Above this share of refusals, the prompt is doing its job.
_MOST_REFUSED = 0.2
_MOST_WITHOUT_RULE = 3
_MANY_PROGRAMS = ("other", "shell script", "shell loop", "source")
# The hosts whose managed settings take the same text as a user's own.
_MANAGED = {"claude-code": "managed-settings.json"}
_PERIODS = {"week": "a week", "month": "a month", "day": "today", "yesterday": "yesterday"}


def fleet_advice(warehouse: Warehouse, parameters: Mapping[str, str], now: int) -> FleetAdvice:
    scope = scope_of(warehouse, parameters, now)
    return recovering(warehouse, lambda: _advice(scope))


def _advice(scope: Scope) -> FleetAdvice:
    calls = scope.reader().read(sums.TROUBLES, "host", "target_system_id", "operation")
    components, period = fleet_components(scope, calls), _PERIODS.get(scope.window.scope, "in all")
    waits = [
        (row, allow.propose(row["host"], row["target_system_id"], row["operation"])) for row in _waits(calls)
    ]
    advice = [_approval(row, proposal, period) for row, proposal in waits if proposal]
    advice += [_approval(row, None, period) for row, proposal in waits if not proposal][:_MOST_WITHOUT_RULE]
    advice += [item for component in components for item in _of_component(component, period)]
    advice.sort(key=lambda item: (-(item["time_saved_ms"] or 0), -item["agent_count"], item["title"]))
    return {
        **scope.head(has_calls=not calls.is_empty()),
        "agent_count": calls["agent_id"].n_unique(),
        "advice": advice,
        "snippets": list(map(_for_everybody, allow.snippets(proposal for _, proposal in waits if proposal))),
        "components": components,
    }


def _waits(calls: pl.DataFrame) -> list[Row]:
    """The kinds of call that several agents keep approving, the longest wait first."""
    kind, prompts, refused = ["host", "target_system_id", "operation"], pl.col("prompts"), pl.col("refused")
    return (
        calls.group_by(kind)
        .agg(
            pl.sum("prompts", "prompt_ms", "probable_approval_ms", "refused", "calls"),
            agents=pl.col("agent_id").filter(prompts > 0).n_unique(),
        )
        .with_columns(prompts.round().cast(pl.Int64))
        .filter(
            pl.col("agents") >= _LEAST_AGENTS,
            prompts >= _LEAST_PROMPTS,
            pl.col("prompt_ms") >= _LEAST_WAIT_MS,
            refused <= _MOST_REFUSED * (prompts + refused),
            ~pl.col("operation").fill_null("").is_in(_MANY_PROGRAMS),
        )
        .sort("prompt_ms", *kind, descending=[True, False, False, False])
        .to_dicts()
    )


def _approval(row: Row, proposal: allow.Proposal | None, period: str) -> FleetSuggestion:
    target, operation, syntax = row["target_system_id"], row["operation"], allow.syntax_of(row["host"])
    name = operation if operation and target == "platform:bash" else f"{target} {operation or ''}".strip()
    is_probable = row["probable_approval_ms"] > 0
    gain = f"{counted(row['agents'], 'agent')}, {duration(row['prompt_ms'], is_probable)} {period}"
    where = f" in {syntax.title if syntax else row['host']}" if row["host"] else ""
    refusals = f"; {row['refused']:,} were refused" if row["refused"] else ""
    action = f"ACR knows no rule for it that is safe for everybody. {syntax.otherwise if syntax else ''}"
    return {
        "kind": "approval_wait",
        "title": f"Allow `{name}`{where}: {gain}" if proposal else f"`{name}` prompts{where}: {gain}",
        "evidence": f"{row['prompts']:,} of {row['calls']:,} calls "
        f"{'probably ' * is_probable}waited for a person{refusals}.",
        "action": f"Add `{proposal.rule.text}`, as in the snippet below." if proposal else action.strip(),
        "target": target,
        "operation": operation,
        "agent_count": row["agents"],
        "time_saved_ms": ms(row["prompt_ms"]),
        "is_upper_bound": is_probable,
    }


def _for_everybody(snippet: Snippet) -> FleetSnippet:
    host, file = snippet["host"], snippet["file"]
    is_managed = file.startswith("~") and host in _MANAGED
    place = "on every machine" if file.startswith("~") else "in each project"
    return {
        "host": host,
        "host_title": snippet["host_title"],
        "rules": snippet["rules"],
        "file": _MANAGED[host] if is_managed else f"{file}, {place}",
        "text": snippet["text"],
        "note": snippet["note"],
    }


def _of_component(one: FleetComponent, period: str) -> Iterator[FleetSuggestion]:
    target = one["target"]

    def item(
        kind: str, verb: str, agents: int, evidence: str, action: str, lost: float | None = None
    ) -> FleetSuggestion:
        return {
            "kind": kind,
            "title": f"{verb} {target}: {counted(agents, 'agent')}"
            + (f", {duration(lost)} {period}" if lost else ""),
            "evidence": evidence,
            "action": action,
            "target": target,
            "operation": None,
            "agent_count": agents,
            "time_saved_ms": lost,
            "is_upper_bound": bool(lost),
        }

    rate, failing = one["failure_rate"] or 0, one["failing_agent_count"]
    if failing >= _LEAST_AGENTS and one["failure_count"] >= _LEAST_FAILURES and rate >= _LEAST_FAILURE_RATE:
        evidence = f"{one['failure_count']:,} calls failed, {percent(rate)} of those that ran to an end."
        action = f"Check its credentials and version. `acr report target --target {target}` has the codes."
        yield item("failing", "Fix", failing, evidence, action, one["failed_ms"])
    if (behind := one["outdated_count"] or 0) >= _LEAST_AGENTS:
        evidence = (
            f"{behind:,} of the {one['installed_count']:,} agents that have it hold a replaced version."
        )
        yield item("outdated", "Update", behind, evidence, "Roll out its current SKILL.md.")
    if not one["agent_count"] and one["unused_count"] >= _LEAST_AGENTS:
        evidence = f"{one['installed_count']:,} agents have it, and none called it."
        action = "If nobody needs it, take it out of the shared configuration."
        yield item("unused_component", "Remove", one["unused_count"], evidence, action)
