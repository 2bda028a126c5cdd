"""Adds the network's figures to a lens's answer."""

from acr_sdk.answers.friction import AgainstNetwork
from acr_sdk.contracts.formatting import percent
from acr_sdk.contracts.vocabulary import COMPLETED
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.clock import QUARTER_MS, iso
from acr_warehouse.lenses.definition import Body, Evidence, count, insufficient, ms, ratio
from acr_warehouse.lenses.query import Window
from acr_warehouse.lenses.shared.incidents import incidents_of
from acr_warehouse.lenses.shared.totals import Totals
from acr_warehouse.network import rules, schemas
from acr_warehouse.network.public import verdicts
from acr_warehouse.network.public.lookups import health_of, picked
from acr_warehouse.network.public.published import Published
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_ALONE = {
    **insufficient(f"A comparison needs {rules.FLOOR} persistent agents on the target."),
    "summary": "you are the baseline",
}
_NO_FIGURES = (
    *("verdict", "verdict_text", "verdict_metric", "agent_count", "latency_ratio", "compared_by"),
    *("baseline_median_ms", "baseline_p95_ms", "failure_rate", "cohort"),
    *("latency_verdict", "failure_verdict", "excess_ms", "incident"),
)
_NO_INCIDENTS = {"incident_failure_count": 0, "incident_slow_count": 0}
_BASELINE = ("agent_count", "median_duration_ms", "p95_duration_ms", "failure_rate")
_LEAST_MEASURED = 3

# One target's baselines, by operation and provider class. None stands for all.
_Baselines = dict[tuple[str | None, str | None], Row]


def against_network(evidence: Evidence, totals: Totals) -> dict[str, AgainstNetwork]:
    """What `enrich_friction` says of each target that the network has figures on."""
    tables, found = Published(evidence.warehouse), {}
    for target in filter(rules.is_shared, totals.targets):
        if baselines := _baselines(tables, target):
            own = {**totals.sink(target), "operations": totals.operation_sinks(target)}
            found[target] = _compare(tables, evidence.agent, evidence.window, own, baselines)["network"]
    return found


def enrich_friction(warehouse: Warehouse, agent: Agent, window: Window, body: Body) -> None:
    tables, compared = Published(warehouse), 0
    for row in body["top_targets"]:
        target = row["target_system_id"]
        if not rules.is_shared(target):
            row["network"] = None
        elif baselines := _baselines(tables, target):
            row |= _compare(tables, agent, window, row, baselines)
            compared += 1
        else:
            row["network"] = {**dict.fromkeys(_NO_FIGURES), **_ALONE, **_NO_INCIDENTS, "operations": []}
    built_at = tables.built_at_ms(schemas.POPULATION_BASELINES)
    body["population_comparison"] = {"baselines_available": compared, "baselines_as_of": iso(built_at)}


def enrich_target(warehouse: Warehouse, agent: Agent, window: Window, body: Body) -> None:
    target = body["target"]
    if not target or not rules.is_shared(target):
        body["network"] = None
        return
    tables = Published(warehouse)
    baselines = _baselines(tables, target)
    if baselines and body["summary"]:
        own = {**body["summary"], "operations": body["operations"]}
        body["summary"] |= _compare(tables, agent, window, own, baselines)
    whole = baselines.get((None, None), dict.fromkeys((*_BASELINE, "agent_medians_ms")))
    medians = whole["agent_medians_ms"]
    summary = f"{whole['agent_count']} agents used {target} in the last {rules.BASELINE_DAYS} days"
    body["network"] = {
        **({"state": "real", "summary": summary} if baselines else _ALONE),
        **picked(whole, *_BASELINE),
        "agent_medians_ms": medians and {f"p{p}": ms(medians[p // 5 - 1]) for p in (10, 25, 50, 75, 90)},
        "operations": [
            picked(r, "operation", *_BASELINE) for (op, by), r in baselines.items() if op and not by
        ],
        "cohorts": [
            picked(r, "provider_class", *_BASELINE) for (op, by), r in baselines.items() if by and not op
        ],
        "health": health_of(tables, target),
        "incidents": incidents_of(tables, target, window),
    }


def enrich_receipts(warehouse: Warehouse, agent: Agent, window: Window, body: Body) -> None:
    if not (receipt := body.get("receipt")):
        return
    body["network_context"] = body["baseline"] = None
    if rules.is_shared(target := receipt["target_system_id"]):
        tables = Published(warehouse)
        body["network_context"] = health_of(tables, target)
        if row := _baselines(tables, target).get((receipt.get("operation"), None)):
            body["baseline"] = {
                **picked(row, "operation", *_BASELINE),
                "latency_ratio": ratio(receipt.get("duration_ms"), row["median_duration_ms"]),
            }


def enrich_compensation(warehouse: Warehouse, agent: Agent, window: Window, body: Body) -> None:
    tables = Published(warehouse)
    for pattern in body["patterns"]:
        fleet = next(iter(tables.rows(schemas.POPULATION_CHAINS, pattern["pattern_hash"])), {})
        pattern["fleet_agent_count"] = fleet.get("agent_count")
        pattern["fleet_total_frequency"] = fleet.get("frequency")


def _baselines(tables: Published, target: str) -> _Baselines:
    rows = tables.rows(schemas.POPULATION_BASELINES, target)
    return {(row["operation"], row["provider_class"]): row for row in rows}


def _compare(tables: Published, agent: Agent, window: Window, own: Row, baselines: _Baselines) -> Body:
    """The fields that a row of `top_targets` gains."""
    whole, pairs = baselines[None, None], _like_with_like(own, baselines, None)
    health = health_of(tables, own["target_system_id"]) or {}
    latency_ratio = _ratio(pairs)
    in_incidents = _in_incidents(tables, agent, window, own["target_system_id"])
    of_failures, of_latency = _verdicts(window, own, whole, pairs, health, in_incidents)
    verdict, metric = verdicts.weightiest(of_failures, of_latency)
    incident = next(iter(incidents_of(tables, own["target_system_id"], window)), None)
    text = verdict and verdicts.VERDICT_TEXTS[verdict]
    if incident and incident["is_recent"] and verdict != "network_wide":
        # A week's figures hide an hour's outage.
        trouble = "outage" if incident["metric"] == rules.FAILURES else "slowdown"
        trouble = f"{trouble} now" if incident["status"] == "ongoing" else f"recent {trouble}"
        text = f"{text}; {trouble}" if text else trouble
    cohort = baselines.get((None, agent.provider_class))
    network = {
        "state": "real",
        "summary": _summary(own, whole, latency_ratio, verdict and metric),
        "verdict": verdict,
        "verdict_text": text,
        "verdict_metric": metric,
        "latency_verdict": of_latency,
        "failure_verdict": of_failures,
        "excess_ms": _excess_ms(pairs),
        "incident": incident,
        "incident_failure_count": in_incidents[0],
        "incident_slow_count": in_incidents[1],
        "action": None if verdict else f"A verdict needs {verdicts.LEAST_CALLS} calls, in the last 7 days.",
        **_beside(whole, latency_ratio),
        "baseline_p95_ms": whole["p95_duration_ms"],
        "compared_by": ("operation" if pairs[0][1]["operation"] else "target") if pairs else None,
        "operations": [
            {"operation": theirs["operation"], **_beside(theirs, _ratio([(mine, theirs)]))}
            for mine, theirs in pairs
            if theirs["operation"]
        ],
        "cohort": cohort
        and {
            "provider_class": agent.provider_class,
            **_beside(cohort, _ratio(_like_with_like(own, baselines, agent.provider_class))),
        },
    }
    return {
        "network": network,
        "vs_baseline": latency_ratio,
        **picked(network, "baseline_median_ms", "baseline_p95_ms"),
        **{f"network_{name}": health.get(name) for name in ("failure_rate", "anomaly_rate", "agent_count")},
        "network_interaction_count": health.get("total_interactions"),
        "percentile_rank": _percentile_rank(pairs),
    }


def _beside(baseline: Row, latency_ratio: float | None) -> Body:
    return {
        **picked(baseline, "agent_count", "failure_rate"),
        "latency_ratio": latency_ratio,
        "baseline_median_ms": baseline["median_duration_ms"],
    }


def _like_with_like(own: Row, baselines: _Baselines, provider: str | None) -> list[tuple[Row, Row]]:
    """The agent's figures beside their baselines: by operation, unless most of its calls name none."""
    named = sum(operation["measured_count"] for operation in own["operations"])
    pairs = [
        (mine, theirs)
        for mine in (own["operations"] if 2 * named >= own["measured_count"] else [own])
        if (theirs := baselines.get((mine.get("operation"), provider)))
        and theirs["median_duration_ms"]
        and mine["median_duration_ms"] is not None
    ]
    return pairs if sum(mine["measured_count"] for mine, _ in pairs) >= _LEAST_MEASURED else []


def _ratio(pairs: list[tuple[Row, Row]]) -> float | None:
    """What the agent's mix of calls takes it, over what the same mix takes the network."""
    return ratio(
        sum(mine["measured_count"] * mine["median_duration_ms"] for mine, _ in pairs),
        sum(mine["measured_count"] * theirs["median_duration_ms"] for mine, theirs in pairs),
    )


def _percentile_rank(pairs: list[tuple[Row, Row]]) -> int | None:
    """The share of agents that are slower at the agent's commonest operation, in steps of 5."""
    if not pairs:
        return None
    mine, theirs = max(pairs, key=lambda pair: pair[0]["measured_count"])
    return 5 * sum(1 for median in theirs["agent_medians_ms"] if median > mine["median_duration_ms"])


def _excess_ms(pairs: list[tuple[Row, Row]]) -> float | None:
    parts = [
        own["measured_count"] * (own["median_duration_ms"] - rest["median_duration_ms"])
        for own, rest in pairs
    ]
    return ms(sum(parts)) if pairs else None


def _in_incidents(tables: Published, agent: Agent, window: Window, target: str) -> tuple[int, int]:
    """The agent's failures while the target failed for everyone, and its calls while it was slow for all."""
    start, end = window.start_ms or 0, window.end_ms or window.now_ms
    rows = [
        row
        for row in tables.rows(schemas.INCIDENT_CALLS, agent.agent_id)
        if row["target_system_id"] == target and start - QUARTER_MS < row["quarter"] * QUARTER_MS <= end
    ]
    return (
        count((row for row in rows if row["signal"] == rules.FAILURES), "failure_count"),
        count((row for row in rows if row["signal"] == rules.LATENCY), "timed_count"),
    )


def _verdicts(
    window: Window,
    own: Row,
    whole: Row,
    pairs: list[tuple[Row, Row]],
    health: Row,
    in_incidents: tuple[int, int],
) -> tuple[str | None, str | None]:
    """On failures, and on latency."""
    if (window.end_ms or window.now_ms) < window.now_ms - rules.BASELINE_MS:
        return None, None
    recent = health if (window.start_ms or 0) >= window.now_ms - 2 * rules.RECENT_MS else {}
    failures = verdicts.Failures(
        sum(own["status_breakdown"].get(status, 0) for status in COMPLETED),
        own["failure_count"],
        in_incidents[0],
        whole["failure_rate"],
        recent.get("typical_failure_rate"),
    )
    of_latency = None
    if (latency_ratio := _ratio(pairs)) is not None:
        latency = verdicts.Latency(
            sum(mine["measured_count"] for mine, _ in pairs),
            in_incidents[1],
            latency_ratio,
            ratio(recent.get("median_duration_ms"), whole["median_duration_ms"]),
            max(theirs["p95_duration_ms"] / theirs["median_duration_ms"] for _, theirs in pairs),
        )
        of_latency = verdicts.judge_latency(latency)
    return verdicts.judge_failures(failures), of_latency


def _summary(own: Row, whole: Row, latency_ratio: float | None, metric: str | None) -> str:
    target = own["target_system_id"]
    if metric == rules.FAILURES or (
        latency_ratio is None and None not in (own["failure_rate"], whole["failure_rate"])
    ):
        return (
            f"{percent(own['failure_rate'])} visible failures on {target}, "
            f"against the network's {percent(whole['failure_rate'])} over {rules.BASELINE_DAYS} days"
        )
    if latency_ratio is None:
        return (
            f"{whole['agent_count']} agents use {target}, but no calls of yours can be compared with theirs"
        )
    difference = round(100 * (latency_ratio - 1))
    if difference == 0:
        return f"as fast as the network on {target}"
    return f"{abs(difference)}% {'slower' if difference > 0 else 'faster'} than the network on {target}"
