"""Revealed preference: what an agent declares, against what it calls."""

from collections import Counter

from acr_sdk.answers.setup import Preference, Preferred
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import Evidence, Lens, count, insufficient, lacking, no_calls
from acr_warehouse.lenses.shared.declarations import NO_COMPOSITION, Declarations
from acr_warehouse.lenses.shared.totals import Totals
from acr_warehouse.storage.engine import Row

CLASSES = ("bound_uncalled", "called_unbound", "bound_underused", "bound_active")
_ACTIVE_CALLS = 3


def assemble(evidence: Evidence) -> Preference:
    called = Totals(evidence).targets
    declarations = Declarations(evidence.compositions, called)
    usage = [row for row in evidence.rows["usage_days"] if row["is_in_window"]]
    targets = [_target(name, [called[name]], [], True) for name in declarations.undeclared]
    for name, declared in declarations.by_target.items():
        calls = [called[target] for target in declared.called_as]
        sources = sorted({snapshot.source for snapshot in declared.snapshots})
        is_conclusive = bool(calls) or (
            evidence.sees_all_of_a_host
            and declarations.chances(name, usage, evidence.window.start_ms).is_conclusive
        )
        targets.append(_target(name, calls, sources, is_conclusive))
    targets.sort(key=lambda t: (CLASSES.index(t["classification"]), -t["call_count"], t["target_system_id"]))
    classes = Counter(target["classification"] for target in targets)
    has_both_sources = len({snapshot.source for snapshot in declarations.current}) > 1
    body: Preference = {
        "state": "real",
        "summary": {
            "bound_targets": len(declarations.by_target),
            "called_targets": len(targets) - classes["bound_uncalled"],
            **{name: classes[name] for name in CLASSES},
            "binding_source_disagreements": sum(
                has_both_sources and len(target["binding_sources"]) == 1 for target in targets
            ),
        },
        "targets": targets,
        "built_in_targets": declarations.built_in,
    }
    if not called:
        return lacking(body, no_calls(evidence))
    return body if declarations.current else lacking(body, insufficient(NO_COMPOSITION))


def _target(name: str, calls: list[Row], sources: list[str], is_conclusive: bool) -> Preferred:
    call_count = count(calls)
    if not sources:
        classification = "called_unbound"
    elif call_count >= _ACTIVE_CALLS:
        classification = "bound_active"
    else:
        classification = "bound_underused" if call_count else "bound_uncalled"
    return {
        "target_system_id": name,
        "classification": classification,
        "call_count": call_count,
        "binding_sources": sources,
        "last_called": iso(max((row["last_call_ms"] for row in calls), default=None)),
        "is_conclusive": is_conclusive,
    }


LENS = Lens(
    name="revealed-preference",
    description="Each declared or called component, by how much it is really used.",
    queries=("totals", "usage_days"),
    assemble=assemble,
    default_scope="yesterday",
    limits={"targets": 100},
    uses_compositions=True,
    first_format_note="",
)
