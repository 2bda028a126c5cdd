"""What an agent should know as it starts work: a digest of its lenses, signals and patterns."""

from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.alerts.notifications import list_notifications
from acr_warehouse.catalog.alerts.patterns import list_patterns
from acr_warehouse.clock import iso
from acr_warehouse.lenses.answer import answer
from acr_warehouse.lenses.definition import Body, insufficient
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.lenses.shared.changes import WORSE
from acr_warehouse.network.public.lookups import escalations, picked
from acr_warehouse.network.public.published import Published
from acr_warehouse.storage.warehouse import Warehouse


def whats_new(warehouse: Warehouse, agent: Agent, since_ms: int, now: int) -> Body:
    everything = {"limit": str(MAX_LIMIT)}
    friction = answer(warehouse, LENSES["friction"], agent, {"since": str(iso(since_ms)), **everything}, now)
    trend = answer(warehouse, LENSES["trend"], agent, {"scope": "week", **everything}, now)
    targets = {row["target_system_id"]: row for row in friction["top_targets"]}
    with warehouse.catalog.read() as connection:
        inbox = list_notifications(connection, agent.agent_id)
        patterns = list_patterns(connection, agent.agent_id)
    worse = {change["target"] for change in trend["changes"] if change["verdict"] in WORSE}
    worsened = [
        picked(row, "target", "latency_change_ratio", "failure_rate_delta")
        for row in trend["per_target"]
        if row["target"] in worse
    ]
    has_news = targets or worsened or patterns or inbox["unread_count"]
    return {
        "agent_id": agent.agent_id,
        "name": agent.name,
        **({"state": "real"} if has_news else insufficient("No calls since then, and nothing unread.")),
        "as_of": iso(now),
        "since": iso(since_ms),
        "summary": picked(friction["summary"], "total_interactions", "total_failures", "failure_rate"),
        "top_target": next(iter(targets.values()), None),
        "worsened": worsened,
        "verdicts": [
            {"target_system_id": target, **picked(row["network"], "verdict", "verdict_text", "summary")}
            for target, row in targets.items()
            if (row["network"] or {}).get("verdict") in ("your_setup", "network_wide")
        ],
        "escalations": [
            one for one in escalations(Published(warehouse), since_ms) if one["target"] in targets
        ],
        **inbox,
        "patterns": patterns,
    }
