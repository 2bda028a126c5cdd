"""Advice: what to change, each with its evidence and the time it would have saved."""

from typing import cast

from acr_sdk.answers.trouble import Advice, Suggestion, Unchecked
from acr_warehouse.lenses.advice import approvals, failing, slowdowns, unused
from acr_warehouse.lenses.advice.item import Item, NotChecked
from acr_warehouse.lenses.definition import Evidence, Lens, lacking, ms, no_calls
from acr_warehouse.lenses.shared import changes
from acr_warehouse.lenses.shared.totals import Totals

# Each kind of advice, in the order that settles a tie.
KINDS = {
    "failing_operation": failing.failing_operations,
    "approval_wait": approvals.approval_waits,
    "slower": slowdowns.slower_operations,
    "composition_change": slowdowns.composition_change,
    "unused_component": unused.unused_components,
}


def assemble(evidence: Evidence) -> Advice:
    totals = Totals(evidence)
    if not totals.targets:
        empty: Advice = {"state": "real", "advice_count": 0, "advice": [], "not_checked": []}
        return lacking(empty, no_calls(evidence))
    advice: list[Suggestion] = []
    not_checked: list[Unchecked] = []
    for kind, find in KINDS.items():
        found = list(find(evidence, totals))
        items = sorted((item for item in found if isinstance(item, Item)), key=lambda item: item.title)
        advice += [
            cast(Suggestion, {"kind": kind, **item._asdict(), "time_saved_ms": ms(item.time_saved_ms)})
            for item in items
        ]
        not_checked += [
            {"kind": kind, "reason": note.reason} for note in found if isinstance(note, NotChecked)
        ]
    advice.sort(key=lambda item: -(item["time_saved_ms"] or 0))
    return {"state": "real", "advice_count": len(advice), "advice": advice, "not_checked": not_checked}


LENS = Lens(
    name="advice",
    description="What to change, best first, each with its evidence and the time it would have saved.",
    queries=(
        "totals",
        "inferred_retries",
        "advice_approvals",
        "advice_targets",
        "usage_days",
        *changes.QUERIES,
    ),
    assemble=assemble,
    default_scope="week",
    limits={"advice": 10},
    values=changes.values,
    looks_back=True,
    uses_compositions=True,
    first_format_note="They count for failures and unused components, not for prompts, retries or changes.",
)
