"""Evaluates watches. Each reads the lens that it names, so it sees the figure that its owner sees."""

from collections import defaultdict

from acr_sdk.contracts.watches import ALL, METRICS
from acr_sdk.present.words import timings
from acr_warehouse.alerts.posting import post_matches
from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.catalog.alerts.notifications import Notice, add_notifications
from acr_warehouse.catalog.alerts.watches import Watch, list_watches, note_evaluation, watches
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.clock import DAY_MS
from acr_warehouse.lenses.answer import answer
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run
from acr_warehouse.storage.warehouse import Warehouse

_COOLDOWN_MS = DAY_MS
# For each metric: its field, the field that says it is only an upper bound, and how it reads.
_READINGS = {
    "failure_rate": ("failure_rate", "", "visible failure rate"),
    "proportion_of_wait": ("proportion_of_total", "is_upper_bound", "share of your tool time"),
    "median_duration_ms": ("median_ms", "percentiles_are_upper_bounds", "median latency"),
    "p95_duration_ms": ("p95_ms", "percentiles_are_upper_bounds", "p95 latency"),
    "failure_rate_delta": ("failure_rate_delta", "", "change in failure rate"),
    "cost_usd": ("cost_usd", "", "estimated cost"),
}


def evaluate_watches(run: Run) -> Outcome:
    catalog, outcome = run.warehouse.catalog, Outcome()
    with lease(catalog, watches.name):
        alike: dict[tuple[str, str], list[Watch]] = defaultdict(list)
        with catalog.read() as connection:
            for watch in list_watches(connection):
                alike[watch.agent_id, watch.lens].append(watch)
            agents = {agent.agent_id: agent for agent in list_agents(connection)} if alike else {}
        seen: list[tuple[Watch, Row]] = []
        for (agent_id, lens), group in alike.items():
            if agent_id in agents:
                rows = _targets(run.warehouse, agents[agent_id], lens, run.now)
                seen += [(watch, rows.get(watch.target, {})) for watch in group]
        with catalog.write() as connection:
            for watch, row in seen:
                value = row.get(_READINGS[watch.metric][0])
                notices = [] if value is None else _match(watch, value, row, run.now)
                add_notifications(connection, notices)
                note_evaluation(connection, watch, value, run.now, is_match=bool(notices))
        post_matches(catalog, run.now)
    outcome.rows_read = outcome.rows_written[watches.name] = len(seen)
    return outcome


def current_values(warehouse: Warehouse, agent: Agent, lens: str, now: int) -> dict[str, Row]:
    """For each target, and for ALL: what a watch on each of the lens's metrics would see now."""
    fields = {name: _READINGS[name][:2] for name, metric in METRICS.items() if metric.lens == lens}
    return {
        target: {name: row.get(field) for name, (field, _) in fields.items()}
        | {f"{name}_is_upper_bound": bool(row.get(bound)) for name, (_, bound) in fields.items()}
        for target, row in _targets(warehouse, agent, lens, now).items()
    }


def _targets(warehouse: Warehouse, agent: Agent, lens: str, now: int) -> dict[str, Row]:
    body = answer(warehouse, LENSES[lens], agent, {"scope": "week", "limit": str(MAX_LIMIT)}, now)
    if lens == "cost":
        return {ALL: body["totals"]}
    if lens == "trend":
        return {row["target"]: row for row in body["per_target"]}
    targets = {row["target_system_id"]: dict(timings(row)) for row in body.get("top_targets", ())}
    return {**targets, ALL: body.get("summary") or {}}


def _match(watch: Watch, value: float, row: Row, now: int) -> list[Notice]:
    is_crossed = value > watch.threshold if watch.condition == "above" else value < watch.threshold
    if not is_crossed or abs(now - (watch.last_matched_at_ms or 0)) < _COOLDOWN_MS:
        return []
    (_, bound, words), metric = _READINGS[watch.metric], METRICS[watch.metric]
    subject = "All your work" if watch.target == ALL else watch.target
    message = (
        f"{subject}: the {words} over 7 days is {metric.text(value, bool(row.get(bound)))}, "
        f"{watch.condition} your threshold of {metric.text(watch.threshold)}."
    )
    figures = {
        "watch_id": str(watch.id),
        "value": value,
        **{name: getattr(watch, name) for name in ("lens", "metric", "threshold", "condition")},
    }
    title = f"Your watch on {words if watch.target == ALL else watch.target} matched"
    return [
        Notice(watch.agent_id, None, "watch_match", "info", watch.target, None, title, message, figures, now)
    ]
