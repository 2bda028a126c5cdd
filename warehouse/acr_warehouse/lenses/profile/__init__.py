"""Profile: who the agent is, and how much is known about it."""

from collections import Counter

from acr_sdk.answers.setup import CompositionDelta, Profile
from acr_warehouse.clock import DAY_MS, floor_hour, iso
from acr_warehouse.lenses.definition import Evidence, Lens, lacking, no_calls
from acr_warehouse.lenses.query import Window
from acr_warehouse.lenses.shared.declarations import OBSERVED, REPORTED, Declarations, targets_of
from acr_warehouse.lenses.shared.totals import Totals


def assemble(evidence: Evidence) -> Profile:
    agent, totals, counts = evidence.agent, Totals(evidence), evidence.row("call_counts")
    declarations = Declarations(evidence.compositions, ())
    kinds = Counter(declared.component.kind for declared in declarations.by_target.values())
    kinds["skill"] += len(declarations.hash_only)
    body: Profile = {
        "state": "real",
        "provider_class": agent.provider_class,
        "operational_domain": agent.operational_domain,
        "composition_hash": agent.composition_hash,
        "composition_summary": {f"{kind}_count": kinds[kind] for kind in ("skill", "mcp", "api", "tool")},
        "registered_at": iso(agent.created_at_ms),
        "last_active_at": iso(agent.last_active_at_ms),
        "counts": {
            "total_receipts": totals.whole["call_count"],
            "receipts_last_24h": counts.get("receipts_last_24h", 0),
            "distinct_targets": len(totals.targets),
            "distinct_categories": counts.get("distinct_categories", 0),
            "distinct_chains": counts.get("distinct_chains", 0),
            "days_active": len(evidence.rows["activity_days"]),
            "first_signal_at": iso(totals.whole["first_call_ms"]),
            "last_signal_at": iso(totals.whole["last_call_ms"]),
        },
        "composition_delta": _delta(declarations),
    }
    return body if totals.targets else lacking(body, no_calls(evidence))


def _delta(declarations: Declarations) -> CompositionDelta | None:
    """Where what the hook found and what the agent says differ."""
    observed, reported = ([s for s in declarations.current if s.source == of] for of in (OBSERVED, REPORTED))
    if not observed or not reported:
        return None
    found, said = (set().union(*map(targets_of, snapshots)) for snapshots in (observed, reported))
    return {
        "mcp_only": sorted(found - said),
        "agent_only": sorted(said - found),
        "last_observed_at": iso(max(snapshot.confirmed_at_ms for snapshot in observed)),
        "last_reported_at": iso(max(snapshot.confirmed_at_ms for snapshot in reported)),
    }


def _day_ago(window: Window) -> int:
    return floor_hour(window.now_ms) - DAY_MS


LENS = Lens(
    name="profile",
    description="The agent, the size of its composition, and counts of its calls.",
    queries=("totals", "activity_days", "call_counts"),
    assemble=assemble,
    default_scope="all",
    values=lambda query, window: {"day_ago_ms": _day_ago(window)},
    uses_compositions=True,
    cuts=lambda window: [_day_ago(window)],
    first_format_note="Their chains are no longer held.",
)
