"""Advice on time lost to approval prompts."""

from acr_sdk.contracts.formatting import duration
from acr_warehouse.lenses.advice.item import Findings, Item, NotChecked, call_name
from acr_warehouse.lenses.definition import Evidence, ms
from acr_warehouse.lenses.shared.totals import Totals

_LEAST_PROMPTS, _LEAST_WAIT_MS = 3, 30_000
# Above this share of refusals, the prompt is doing its job.
_MOST_REFUSED = 0.2
# Allowing all that these stand for is not advice to give.
_MANY_PROGRAMS = ("other", "shell script", "shell loop", "source")
_ALLOW = "If you trust it, allow it in your host's permission settings."
_KEEP = "You often refuse it, so keep the prompt; tell the agent in its instructions what you refuse."


def approval_waits(evidence: Evidence, totals: Totals) -> Findings:
    if totals.whole["before_tools_ms"] is None:
        yield NotChecked("No call tells a wait for you from the tool's own time.")
    calls = {(row["target_system_id"], row["operation"]): row for row in totals.operations}
    for row in evidence.rows["advice_approvals"]:
        target, operation, prompts = row["target_system_id"], row["operation"], row["prompt_count"]
        if prompts < _LEAST_PROMPTS or row["waited_ms"] < _LEAST_WAIT_MS or operation in _MANY_PROGRAMS:
            continue
        call_count, refused = (calls[target, operation][name] for name in ("call_count", "refused_count"))
        is_needed = refused > _MOST_REFUSED * (prompts + refused)
        waits = f"typically {duration(row['median_ms'])} and at most {duration(row['longest_ms'])}"
        refusals = f"; you refused {refused:,}" if refused else ""
        yield Item(
            title=f"{call_name(target, operation)} {'probably ' * row['is_probable']}waits for your approval",
            evidence=f"{prompts:,} of {call_count:,} calls waited, {waits}{refusals}.",
            action=_KEEP if is_needed else _ALLOW,
            figures={
                "prompt_count": prompts,
                "interaction_count": call_count,
                "refused_count": refused,
                "median_wait_ms": ms(row["median_ms"]),
                "total_wait_ms": ms(row["waited_ms"]),
                "is_probable": row["is_probable"],
            },
            target=target,
            operation=operation,
            time_saved_ms=None if is_needed else row["waited_ms"],
            is_upper_bound=row["is_probable"],
        )
