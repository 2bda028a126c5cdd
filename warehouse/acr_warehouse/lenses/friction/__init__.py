"""Friction: where an agent's time goes, and what fails."""

from acr_sdk.answers.friction import Friction
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.lenses.definition import Body, Evidence, Lens, lacking, no_calls
from acr_warehouse.lenses.friction import causes, longest, overall, overhead, sinks
from acr_warehouse.lenses.query import Window
from acr_warehouse.lenses.shared.comparison import enrich_friction
from acr_warehouse.lenses.shared.money import total_usd
from acr_warehouse.lenses.shared.totals import Totals
from acr_warehouse.storage.warehouse import Warehouse


def assemble(evidence: Evidence) -> Friction:
    totals, time = Totals(evidence), evidence.row("friction_time")
    kinds = evidence.rows["friction_kinds"]
    failures = [row for row in kinds if row["failure_count"]]
    body: Friction = {
        "state": "real",
        "why": {
            "by_time": causes.by_time(totals, time, evidence.rows["delays"]),
            "by_cost": causes.by_cost(evidence.rows),
            "cost_usd": total_usd(evidence.rows["session_costs"], "cost_usd"),
            "longest_waits": [],
        },
        "summary": overall.summary(totals, time),
        "time_split": overall.time_split(totals.whole, time),
        "waiting_on_you": overall.waiting_on_you(totals.whole),
        "top_targets": sinks.top_targets(totals),
        "delegation": sinks.delegation(totals),
        "by_error_code": sinks.by_error_code(failures),
        "by_category": sinks.breakdown(kinds, "category"),
        "by_source": sinks.breakdown(kinds, "source"),
        "by_transport": sinks.breakdown(kinds, "transport_type", "transport"),
        "by_activity_class": sinks.breakdown(kinds, "activity_class"),
        "by_target_type": sinks.breakdown(kinds, "target_type"),
        "by_interaction_purpose": sinks.breakdown(kinds, "interaction_purpose"),
        "retry_overhead": overhead.retries(totals, evidence.rows["failure_costs"]),
        "chain_analysis": overhead.chains(evidence.rows["friction_chains"]),
        "not_available": {},
    }
    body["not_available"] = overall.reasons_for_nulls(body)
    return body if totals.targets or time else lacking(body, no_calls(evidence))


def enrich(warehouse: Warehouse, agent: Agent, window: Window, body: Body) -> None:
    enrich_friction(warehouse, agent, window, body)
    if window.session_id and body["state"] == "real" and "value" not in body:
        body["why"]["longest_waits"] = longest.longest_waits(warehouse, agent, window)


LENS = Lens(
    name="friction",
    description="Where the time goes: tools, the model and you; the biggest sinks; visible failures.",
    queries=(
        *("totals", "latency", "friction_kinds", "friction_time", "friction_chains"),
        *("delays", "session_costs", "context_tools", "context_expiries", "failure_costs"),
    ),
    assemble=assemble,
    enrich=enrich,
    limits={"top_targets": 10, "top_targets.operations": 100, "by_error_code": 10, "delegation": 100},
    first_format_note="They lack inferred retries, chains, transports and the callers' categories.",
)
