"""Friction's figures for the whole window."""

from typing import cast

from acr_sdk.answers.friction import Friction, FrictionSummary, TimeSplit, Waits
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import Body, ms, ratio, total
from acr_warehouse.lenses.friction import overhead
from acr_warehouse.lenses.shared.totals import Totals, failure_rate, outcomes, waiting_percentage
from acr_warehouse.storage.engine import Row

_REASONS = {
    ("summary", "total_wait_time_ms"): "No call carries a duration or an end time.",
    ("summary", "failure_rate"): "No call has a known outcome.",
    ("summary", "total_tokens_used"): "Hooks see no tokens; SDKs and most hosts' transcripts give them.",
    ("summary", "wasted_tokens"): "No call carries tokens.",
    ("summary", "queue_wait_ms"): "Hooks cannot see queueing; only a caller can report it.",
    (
        "time_split",
        "model_ms",
    ): "Only a transcript shows the model's time, and not every host's. `acr import` reads them.",
    ("time_split", "waiting_on_you_ms"): "No call tells a wait for you from the tool's own time.",
    ("retry_overhead", "explicit_retries"): "Hooks cannot see retries; only a caller can report them.",
}


def summary(totals: Totals, time: Row) -> FrictionSummary:
    calls = totals.whole
    waited = ms(time["tools_ms"]) if calls["tool_ms"] is not None else None
    percentage = waiting_percentage(waited, time.get("active_ms"))
    return {
        "total_interactions": calls["call_count"],
        "outcomes": outcomes(calls),
        "total_failures": calls["failure_count"],
        "failure_rate": failure_rate(calls),
        "hidden_status_count": calls["hidden_status_count"],
        "session_count": time.get("session_count", 0),
        "target_count": len(totals.targets),
        "first_call_at": iso(calls["first_call_ms"]),
        "last_call_at": iso(calls["last_call_ms"]),
        "measured_count": calls["measured_count"],
        "gap_count": calls["gap_count"],
        "total_wait_time_ms": waited,
        "is_upper_bound": calls["gap_count"] > 0,
        "active_span_ms": ms(time.get("active_ms")),
        "friction_percentage": percentage,
        "queue_wait_ms": ms(calls["queue_wait_ms"]),
        "shadow_tax": overhead.shadow_tax(calls),
        "total_tokens_used": total([calls["tokens_used"], time.get("tokens_used")]),
        "cache_read_tokens": time.get("cache_read_tokens"),
        "wasted_tokens": None if calls["attributed_tokens"] is None else calls["wasted_tokens"] or 0,
    }


def time_split(calls: Row, time: Row) -> TimeSplit:
    """The parts add up to the whole: what cannot be seen is null, and lies in `unattributed`."""
    whole = time.get("total_ms")
    tools = time["tools_ms"] if calls["tool_ms"] is not None else None
    model = time["model_ms"] if time.get("turn_count") or time.get("model_ms") else None
    waiting = time["waiting_on_you_ms"] if calls["human_ms"] is not None else None
    rest = None if whole is None else max(0, whole - sum(part or 0 for part in (tools, model, waiting)))
    return {
        "total_ms": ms(whole),
        "tools_ms": ms(tools),
        "model_ms": ms(model),
        "waiting_on_you_ms": ms(waiting),
        "unattributed_ms": ms(rest),
        "tools_share": ratio(tools, whole),
        "model_share": ratio(model, whole),
        "waiting_on_you_share": ratio(waiting, whole),
        "unattributed_share": ratio(rest, whole),
        "host_overhead_ms": ms(time["overhead_ms"]) if calls["human_ms"] is not None else None,
        "away_ms": ms(time.get("away_ms")),
        "is_upper_bound": calls["gap_count"] > 0,
        "sessions_without_model_time": time.get("sessions_without_turns", 0),
    }


def waiting_on_you(calls: Row) -> Waits:
    """Why the agent waited on the user. The parts are disjoint, and add up to that wait."""
    before_tools, probable = calls["before_tools_ms"], calls["probable_approval_ms"]
    return {
        "questions_ms": ms(calls["questions_ms"]),
        "refusals_ms": ms(calls["refusals_ms"]),
        "approval_ms": None if before_tools is None else ms(before_tools - (probable or 0)),
        "probable_approval_ms": ms(probable),
    }


def reasons_for_nulls(figures: Friction) -> dict[str, str]:
    body = cast(Body, figures)
    reasons = {name: reason for (part, name), reason in _REASONS.items() if body[part][name] is None}
    if body["chain_analysis"] is None:
        reasons["chain_analysis"] = "No two calls are declared as one chain; only a caller can do that."
    return reasons
