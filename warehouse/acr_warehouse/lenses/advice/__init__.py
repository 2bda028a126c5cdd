"""Advice: what to change, each with its evidence and what it would have saved."""

from typing import cast

from acr_sdk import allow
from acr_sdk.answers.trouble import Advice, Suggestion, Unchecked
from acr_warehouse.lenses.advice import approvals, failing, hooks, network, oversized, slowdowns, unused
from acr_warehouse.lenses.advice.item import Item, NotChecked, Seen
from acr_warehouse.lenses.definition import Evidence, Lens, lacking, ms, no_calls
from acr_warehouse.lenses.shared import changes
from acr_warehouse.lenses.shared.comparison import against_network
from acr_warehouse.lenses.shared.totals import Totals

# Each kind of advice, in the order that settles a tie.
KINDS = {
    "incident": network.incidents,
    "failing_operation": failing.failing_operations,
    "approval_wait": approvals.approval_waits,
    "your_setup": network.slow_for_you,
    "slow_hook": hooks.slow_hooks,
    "slower": slowdowns.slower_operations,
    "composition_change": slowdowns.composition_change,
    "oversized_result": oversized.oversized_results,
    "unused_component": unused.unused_components,
}
# Only to rank money beside time: a dollar for two minutes.
_MS_PER_USD = 120_000


def assemble(evidence: Evidence) -> Advice:
    totals = Totals(evidence)
    seen = Seen(evidence, totals, against_network(evidence, totals))
    advice: list[Suggestion] = []
    not_checked: list[Unchecked] = []
    for kind, find in KINDS.items():
        found = list(find(seen))
        items = sorted((item for item in found if isinstance(item, Item)), key=lambda item: item.title)
        advice += [
            cast(Suggestion, {"kind": kind, **item._asdict(), "time_saved_ms": ms(item.time_saved_ms)})
            for item in items
        ]
        not_checked += [
            {"kind": kind, "reason": note.reason} for note in found if isinstance(note, NotChecked)
        ]
    advice.sort(key=_rank)
    rules = [item["rule"] for item in advice if item["rule"]]
    proposals = (allow.propose(r["host"], r["target"], r["operation"], r["projects"]) for r in rules)
    body: Advice = {
        "state": "real",
        "advice_count": len(advice),
        "advice": advice,
        "rules": rules,
        "snippets": allow.snippets(filter(None, proposals)),
        "not_checked": not_checked,
    }
    return body if totals.targets or advice else lacking(body | {"not_checked": []}, no_calls(evidence))


def _rank(item: Suggestion) -> tuple[bool, float]:
    """An outage that goes on comes before any saving."""
    gain = (item["time_saved_ms"] or 0) + _MS_PER_USD * (item["cost_saved_usd"] or 0)
    return item["figures"].get("status") != "ongoing", -gain


LENS = Lens(
    name="advice",
    description="What to change, best first, each with its evidence and what it would have saved.",
    queries=(
        *("totals", "latency", "delays", "usage_days", "session_costs", "failure_costs", "context_tools"),
        *("advice_approvals", "advice_failures", "advice_targets", *changes.QUERIES),
    ),
    assemble=assemble,
    default_scope="week",
    limits={"advice": 10},
    values=changes.values,
    looks_back=True,
    uses_compositions=True,
    first_format_note="They count for failures and unused components, not for prompts, retries or changes.",
)
