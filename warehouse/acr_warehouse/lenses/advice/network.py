"""Advice that follows the network's verdict: trouble that is everybody's, and slowness that is only yours."""

from acr_sdk.contracts.formatting import counted, duration
from acr_warehouse.lenses.advice.item import LEAST_MS, Findings, Item, Seen
from acr_warehouse.network import rules

_ACTIONS = {
    "ongoing": "Change nothing on your side. Wait, or give the agent another way until it is over.",
    "unknown": "Change nothing on your side. Try one call before you rely on it.",
    "recovered": "Change nothing on your side. Retry whatever it held up.",
}
_OWN_WAY = (
    "The cause is on your side. Compare your route to it with a teammate's: proxy or VPN, region, "
    "the version of its client, and the size of your requests."
)


def incidents(seen: Seen) -> Findings:
    for target, network in seen.network.items():
        incident, own = network["incident"], seen.totals.targets[target]
        if incident is None or not incident["is_recent"]:
            continue
        failed, timed = network["incident_failure_count"], network["incident_slow_count"]
        if incident["status"] == "recovered" and not (failed or timed):
            continue  # It never touched this agent.
        evidence = f"You made {counted(own['call_count'], 'call')} to it in this window."
        if incident["metric"] == rules.FAILURES and failed:
            total = own["failure_count"]
            evidence = f"{min(failed, total):,} of your {counted(total, 'failure')} on it came in an outage."
        figures = {**incident, "incident_failure_count": failed}
        yield Item(f"{target} {incident['text']}", evidence, _ACTIONS[incident["status"]], figures, target)


def slow_for_you(seen: Seen) -> Findings:
    for target, network in seen.network.items():
        ratio, own = network["latency_ratio"], seen.totals.targets[target]
        if network["latency_verdict"] != "your_setup" or not ratio:
            continue
        # By medians, so that no outlier counts.
        saved_ms = min(network["excess_ms"] or 0, (own["wall_ms"] or 0) * (1 - 1 / ratio))
        if saved_ms >= LEAST_MS:
            yield Item(
                title=f"{target} is slow for you alone",
                evidence=f"The same operations take you {ratio:.1f} times as long as the network's "
                f"{network['agent_count']:,} agents; your {counted(own['call_count'], 'call')} took "
                f"{duration(own['wall_ms'], own['gap_count'] > 0)}.",
                action=_OWN_WAY,
                figures={"latency_ratio": ratio, "agent_count": network["agent_count"]},
                target=target,
                time_saved_ms=saved_ms,
            )
