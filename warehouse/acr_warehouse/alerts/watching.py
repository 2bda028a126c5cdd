"""Evaluates watches. Each reads the lens that it names, so it sees the figure that its owner sees."""

from collections import defaultdict

from acr_sdk.contracts.formatting import percent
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

_COOLDOWN_MS = DAY_MS
# For each lens, its list of targets and the field that names one.
_LISTS = {"friction": ("top_targets", "target_system_id"), "trend": ("per_target", "target")}
# For each metric, its field and how it reads.
_METRICS = {
    "failure_rate": ("failure_rate", "visible failure rate"),
    "proportion_of_wait": ("proportion_of_total", "share of your tool time"),
    "failure_rate_delta": ("failure_rate_delta", "change in failure rate"),
}


def evaluate_watches(run: Run) -> Outcome:
    catalog, outcome = run.warehouse.catalog, Outcome()
    with lease(catalog, watches.name):
        alike: dict[tuple[str, str], list[Watch]] = defaultdict(list)
        with catalog.read() as connection:
            for watch in list_watches(connection):
                alike[watch.agent_id, watch.lens].append(watch)
            agents = {agent.agent_id: agent for agent in list_agents(connection)} if alike else {}
        values: list[tuple[Watch, float | None]] = []
        for (agent_id, lens), group in alike.items():
            if agent_id in agents:
                rows = _targets(run, agents[agent_id], lens)
                values += [(w, rows.get(w.target, {}).get(_METRICS[w.metric][0])) for w in group]
        with catalog.write() as connection:
            for watch, value in values:
                notices = [] if value is None else _match(watch, value, run.now)
                add_notifications(connection, notices)
                note_evaluation(connection, watch, value, run.now, is_match=bool(notices))
    outcome.rows_read = outcome.rows_written[watches.name] = len(values)
    return outcome


def _targets(run: Run, agent: Agent, lens: str) -> dict[str, Row]:
    body = answer(run.warehouse, LENSES[lens], agent, {"scope": "week", "limit": str(MAX_LIMIT)}, run.now)
    rows, name = _LISTS[lens]
    return {row[name]: row for row in body[rows]}


def _match(watch: Watch, value: float, now: int) -> list[Notice]:
    is_crossed = value > watch.threshold if watch.condition == "above" else value < watch.threshold
    if not is_crossed or abs(now - (watch.last_matched_at_ms or 0)) < _COOLDOWN_MS:
        return []
    message = (
        f"{watch.target}: the {_METRICS[watch.metric][1]} over 7 days is {percent(value)}, "
        f"{watch.condition} your threshold of {percent(watch.threshold)}."
    )
    figures = {
        "watch_id": str(watch.id),
        "value": value,
        **{name: getattr(watch, name) for name in ("lens", "metric", "threshold", "condition")},
    }
    title = f"Your watch on {watch.target} matched"
    return [
        Notice(watch.agent_id, None, "watch_match", "info", watch.target, None, title, message, figures, now)
    ]
