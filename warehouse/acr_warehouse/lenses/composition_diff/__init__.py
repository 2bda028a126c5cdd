"""Composition diff: declared and used, declared and not used, used and not declared."""

from dataclasses import replace

from acr_sdk.answers.setup import CompositionDiff, DiffedTarget
from acr_sdk.contracts.targets import system_type
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import (
    Evidence,
    Lens,
    count,
    insufficient,
    lacking,
    no_calls,
    ranked,
)
from acr_warehouse.lenses.query import SCOPE_DAYS, LensQuery, number_between
from acr_warehouse.lenses.shared.declarations import NO_COMPOSITION, OBSERVED, REPORTED, Declarations
from acr_warehouse.lenses.shared.totals import Totals

_MOST_DAYS = 30


def prepare(query: LensQuery) -> LensQuery:
    if "window_days" not in query.extra:
        return query
    days = number_between("window_days", query.extra["window_days"], 1, _MOST_DAYS)
    scope = next((name for name, length in SCOPE_DAYS.items() if length == days), None)
    return replace(query, scope=scope, days=None if scope else days, extra={})


def assemble(evidence: Evidence) -> CompositionDiff:
    called = Totals(evidence).targets
    # What the agent says of itself wins over what the hook found, unless it says nothing.
    reports = (s for s in evidence.compositions if s.is_current and s.source == REPORTED)
    is_reported = any(any(snapshot.composition.values()) for snapshot in reports)
    is_observed = any(snapshot.source == OBSERVED for snapshot in evidence.compositions)
    source = OBSERVED if is_observed and not is_reported else REPORTED
    declarations = Declarations([s for s in evidence.compositions if s.source == source], called)
    usage = [row for row in evidence.rows["usage_days"] if row["is_in_window"]]
    used: list[DiffedTarget] = []
    unused: list[DiffedTarget] = []
    for target, declared in sorted(declarations.by_target.items()):
        item = declared.component
        row: DiffedTarget = {"kind": item.kind, "id": item.id, "name": item.name, "target": target}
        if declared.called_as:
            used.append({**row, "interaction_count": count(called[name] for name in declared.called_as)})
        else:
            chances = declarations.chances(target, usage, evidence.window.start_ms)
            unused.append({**row, "is_conclusive": evidence.sees_all_of_a_host and chances.is_conclusive})
    undeclared: list[DiffedTarget] = [
        {"target": name, "target_type": system_type(name), "interaction_count": called[name]["call_count"]}
        for name in declarations.undeclared
    ]
    body: CompositionDiff = {
        "state": "real",
        "window_days": evidence.query.days or SCOPE_DAYS.get(evidence.window.scope),
        "declared_source": source if declarations.current else None,
        "declared_updated_at": iso(max((s.created_at_ms for s in declarations.current), default=None)),
        "counts": {
            "declared_total": len(declarations.by_target),
            "used_total": len(used) + len(undeclared),
            "declared_and_used": len(used),
            "declared_but_unused": len(unused),
            "used_but_undeclared": len(undeclared),
        },
        "declared_and_used": ranked(used, by="interaction_count", name="target"),
        "declared_but_unused": unused,
        "used_but_undeclared": ranked(undeclared, by="interaction_count", name="target"),
        "declared_by_hash_only": declarations.hash_only,
        "built_in_targets": declarations.built_in,
    }
    if not called:
        return lacking(body, no_calls(evidence))
    return body if declarations.current else lacking(body, insufficient(NO_COMPOSITION))


LENS = Lens(
    name="composition-diff",
    description="What is declared and never used, and what is used and never declared.",
    queries=("totals", "usage_days"),
    assemble=assemble,
    default_scope="week",
    limits=dict.fromkeys(("declared_and_used", "declared_but_unused", "used_but_undeclared"), 100),
    parameters={"window_days": f"The last so many days, up to {_MOST_DAYS}, in place of a scope."},
    prepare=prepare,
    uses_compositions=True,
    first_format_note="",
)
