"""Who counts, what may be public, and what is worth a notification."""

import re

from acr_warehouse.clock import DAY_MS
from acr_warehouse.settings import env

# Nothing about a target is public until this many persistent agents use it.
FLOOR = 5
PERSISTENT_CALLS = 5
BASELINE_DAYS = 7
BASELINE_MS = BASELINE_DAYS * DAY_MS
RECENT_MS = DAY_MS
# A signal needs this many agents with anomalies, over this many interactions.
SIGNAL_AGENTS = 3
SIGNAL_INTERACTIONS = 20
# The same thing for everybody who calls it, which one agent's shell and another's are not.
_SHARED_PATTERN = "^(mcp|api|skill):"
# Stands for many targets, such as those beyond an agent's cap, so nothing is said about it.
CATCH_ALL_PATTERN = "^[a-z_]+:(other|unknown|unknown-tool)$"

REPORTED, LATENCY, FAILURES = "reported", "latency", "failures"


def is_shared(target: str) -> bool:
    return re.match(_SHARED_PATTERN, target) is not None and not re.match(CATCH_ALL_PATTERN, target)


def persistent_days() -> int:
    """On how many UTC days of the last week a persistent agent must have been active."""
    return min(env.persistent_days, BASELINE_DAYS)


def is_signal(agent_count: int, interaction_count: int) -> bool:
    return agent_count >= SIGNAL_AGENTS and interaction_count >= SIGNAL_INTERACTIONS


def severity(anomaly_count: int, interaction_count: int) -> str:
    for name, under_percent in (("low", 10), ("medium", 25), ("high", 50)):
        if 100 * anomaly_count < under_percent * interaction_count:
            return name
    return "critical"
