"""Whether trouble on a shared target is the agent's own set-up, or everybody's."""

import math
from dataclasses import dataclass

VERDICT_TEXTS = {
    "your_setup": "your set-up",
    "network_wide": "network-wide",
    "better": "better than the network",
    "consistent": "in line with the network",
}
LEAST_CALLS = 10
# A smaller difference is not worth anybody's afternoon, however certain it is.
_NOTABLE_RATIO = 1.25
_NOTABLE_FAILURE_RATE, _HIGH_FAILURE_RATE = 0.05, 0.2
_LEAST_FAILURES = 3
_NORMAL_P95 = 1.645


@dataclass(frozen=True)
class Failures:
    completed_count: int
    failure_count: int
    # Those of them that fell in a measured incident.
    in_incidents: int
    # Of the typical agent: over 7 days, and over 24 hours if that is the window in question.
    network_rate: float | None
    recent_rate: float | None


@dataclass(frozen=True)
class Latency:
    measured_count: int
    in_incidents: int
    # The agent's against the baseline, and the network's last 24 hours against the same.
    ratio: float
    recent_ratio: float | None
    # The baseline's 95th percentile over its median.
    tail: float


def judge_failures(seen: Failures) -> str | None:
    if seen.completed_count < LEAST_CALLS or seen.network_rate is None:
        return None
    rate, network = seen.failure_count / seen.completed_count, max(seen.network_rate, seen.recent_rate or 0)
    if rate < _NOTABLE_FAILURE_RATE or seen.failure_count < _LEAST_FAILURES:
        return "consistent"
    if 2 * seen.in_incidents >= seen.failure_count or min(rate, network) >= _HIGH_FAILURE_RATE:
        return "network_wide"
    chance = 2 * math.sqrt(network * (1 - network) / seen.completed_count)
    return "your_setup" if rate > max(2 * network, network + chance) else "consistent"


def judge_latency(seen: Latency) -> str | None:
    if seen.measured_count < LEAST_CALLS:
        return None
    # Two standard errors of a median, for durations whose logarithms spread as the baseline's do.
    chance = 2 * math.sqrt(math.pi / 2 / seen.measured_count) * math.log(max(seen.tail, 1)) / _NORMAL_P95
    notable = max(_NOTABLE_RATIO, math.exp(chance))
    if seen.ratio <= notable:
        return "better" if seen.ratio < 1 / notable else "consistent"
    recent = seen.recent_ratio or 1
    is_like_the_rest = recent >= _NOTABLE_RATIO and seen.ratio <= recent * notable
    return (
        "network_wide" if is_like_the_rest or 3 * seen.in_incidents >= seen.measured_count else "your_setup"
    )


def weightiest(failures: str | None, latency: str | None) -> tuple[str | None, str | None]:
    """The verdict that matters most, and what it is about."""
    for verdict in ("network_wide", "your_setup", "better", "consistent"):
        if failures == verdict and not latency == verdict == "consistent":
            return verdict, "failures"
        if latency == verdict:
            return verdict, "latency"
    return None, None
