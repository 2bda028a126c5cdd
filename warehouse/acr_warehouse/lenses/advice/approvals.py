"""Advice on time lost to approval prompts: the rule that ends them, where a safe one exists."""

from statistics import median_low

from acr_sdk import allow
from acr_sdk.allow.grants import PROJECT_COMMANDS, grant_for
from acr_sdk.contracts.formatting import duration
from acr_sdk.contracts.tools import call_name
from acr_warehouse.lenses.advice.item import (
    LEAST_MS,
    Findings,
    Item,
    NotChecked,
    Seen,
    recurring,
    some_of,
)
from acr_warehouse.lenses.definition import count, ms
from acr_warehouse.storage.engine import Row

# Above this share of refusals, the prompt is doing its job.
_MOST_REFUSED = 0.2
_ALLOW = "If you trust it, allow it in your host's permission settings."
_NO_RULE = "These can run any code, so ACR proposes no rule."


def approval_waits(seen: Seen) -> Findings:
    if seen.totals.whole["before_tools_ms"] is None:
        yield NotChecked("No call tells a wait for you from the tool's own time.")
    # Calls that one change would free are one piece of advice.
    groups: dict[tuple[object, ...], list[Row]] = {}
    for row in seen.evidence.rows["advice_approvals"]:
        host, target, operation = row["host"], row["target_system_id"], row["operation"]
        if proposal := allow.propose(host, target, operation):
            groups.setdefault((host, proposal.rule), []).append(row)
        elif not allow.syntax_of(host):
            groups |= {(host, target, operation): [row]} if grant_for(target, operation) else {}
        elif target == "platform:bash" and operation in PROJECT_COMMANDS and not _is_often_refused([row]):
            groups.setdefault((host,), []).append(row)
    yield from filter(None, map(_item, groups.values()))


def _is_often_refused(rows: list[Row]) -> bool:
    refused = count(rows, "refused_count")
    return refused > _MOST_REFUSED * (count(rows, "prompts") + refused)


def _item(rows: list[Row]) -> Item | None:
    host, target, operation = (rows[0][key] for key in ("host", "target_system_id", "operation"))
    prompts, waited_ms = round(round(count(rows, "prompts"), 6)), count(rows, "waited_ms")
    durations = [one for row in rows for one in row["durations"]]
    calls, refused, is_probable = (
        count(rows),
        count(rows, "refused_count"),
        any(r["is_probable"] for r in rows),
    )
    saved_ms = recurring(waited_ms, prompts, durations)
    if saved_ms < LEAST_MS or _is_often_refused(rows):
        return None
    projects = sorted({name for row in rows for name in row["projects"] or ()})
    proposal, syntax = (
        allow.propose(host, target, operation, projects),
        allow.syntax_of(host),
    )
    action = f"{_NO_RULE} {syntax.otherwise}" if syntax else _ALLOW
    names = [call_name(row["target_system_id"], row["operation"]) for row in rows]
    subject = (
        "Edits to files"
        if target in ("platform:fs-edit", "platform:fs-write") and len(rows) > 1
        else some_of(names)
    )
    waits = f"typically {duration(median_low(durations))} and at most {duration(max(durations))}"
    return Item(
        title=f"{subject} {'probably ' * is_probable}wait{'s' * (len(rows) == 1)} for your approval",
        evidence=f"{prompts:,} of {calls:,} calls waited {duration(waited_ms)} in all, {waits}"
        + f"; you refused {refused:,}" * bool(refused)
        + ".",
        action=allow.instruction(proposal) if proposal else action,
        figures={
            "prompt_count": prompts,
            "interaction_count": calls,
            "refused_count": refused,
            "median_wait_ms": ms(median_low(durations)),
            "total_wait_ms": ms(waited_ms),
            "is_probable": is_probable,
            "calls": names,
        },
        target=target,
        operation=operation,
        time_saved_ms=saved_ms,
        is_upper_bound=is_probable,
        host=host,
        rule=proposal and allow.described(proposal, target, operation),
    )
