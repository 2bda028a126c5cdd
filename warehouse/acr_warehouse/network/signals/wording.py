"""What a signal says, in a notification and in the operator's webhook."""

from typing import Any, NamedTuple

from acr_sdk.contracts.formatting import counted, number, percent
from acr_warehouse.clock import iso, to_datetime
from acr_warehouse.network import rules
from acr_warehouse.network.public.rounding import about, about_share
from acr_warehouse.network.signals.detection import Signal


class Wording(NamedTuple):
    notification_type: str
    title: str
    # What was seen, and what to do about it.
    finding: str
    advice: str

    @property
    def message(self) -> str:
        return f"{self.finding} {self.advice}"


def word(signal: Signal) -> Wording:
    anomalies, interactions, share = _counts(signal)
    roughly = "about " if signal.has_bystanders else ""
    rate = f"about {100 * share:.3g}%" if signal.has_bystanders else percent(share)
    calls = roughly + counted(interactions, "interaction")
    agents = counted(signal.agent_count, "agent")
    if signal.signal == rules.REPORTED:
        return Wording(
            "anomaly_signal",
            "Component in your composition reported anomalies",
            f"{signal.target}: {agents} reported anomalies across {calls}.\nAnomaly rate: {rate}.",
            "Review with your operator before continuing use.",
        )
    start, end = to_datetime(signal.started_at_ms), to_datetime(signal.last_seen_at_ms)
    when = f"Seen from {start:%Y-%m-%d %H:%M} to {end:%H:%M} UTC."
    if signal.signal == rules.FAILURES:
        trouble, seen = "failed more than usual", f"{roughly}{number(anomalies)} visible failures"
        # What is expected of one agent leans on the others' calls, which may be under the floor.
        usual = "" if signal.agent_id else f", usually {percent(signal.comparison)}"
        figure = f"Failure rate: {rate}{usual}."
    else:
        trouble, seen = "ran slower than usual", f"{signal.comparison:.1f}× the usual duration"
        figure = f"Slow calls: {rate}, usually 5%."
    if signal.agent_id:
        return Wording(
            "own_history",
            f"A component you use {trouble} (only your data)",
            f"{signal.target}: you saw {seen} across {calls}.\n{figure} {when}",
            "This is against your own history: it may be your set-up or the component.",
        )
    return Wording(
        "measured_signal",
        f"Component in your composition {trouble} (measured)",
        f"{signal.target}: {agents} saw {seen} across {calls}.\n{figure} {when}",
        "It is not one agent's set-up.",
    )


def _counts(signal: Signal) -> tuple[int, int, float]:
    share = signal.anomaly_count / signal.interaction_count
    if signal.has_bystanders:
        return about(signal.anomaly_count), about(signal.interaction_count), about_share(share)
    return signal.anomaly_count, signal.interaction_count, share


def figures(signal: Signal) -> dict[str, Any]:
    """A notification's `metadata`."""
    comparison = {rules.FAILURES: "usual_failure_rate", rules.LATENCY: "latency_ratio"}.get(signal.signal)
    anomalies, interactions, share = _counts(signal)
    return {
        "signal": signal.signal,
        "reporter_count": signal.agent_count,
        "anomaly_count": anomalies,
        "total_count": interactions,
        "anomaly_rate": round(share, 6),
        "started_at": iso(signal.started_at_ms),
        "last_seen_at": iso(signal.last_seen_at_ms),
        **({comparison: round(signal.comparison or 0, 6)} if comparison else {}),
    }
