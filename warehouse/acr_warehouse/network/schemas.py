"""The network's tables in the lake. Those with `is_public` hold nothing that is under the floor."""

import polars as pl

from acr_warehouse.network.rules import FLOOR
from acr_warehouse.receipts.columns import receipt_columns
from acr_warehouse.storage import checks
from acr_warehouse.storage.columns import Column
from acr_warehouse.storage.step import Table

ABOVE_FLOOR = "no_row_is_under_the_floor"
_PRIVATE = {checks.SCHEMA: "The file has the declared columns and no other."}
_PUBLIC = {
    ABOVE_FLOOR: f"Every row, and every duration, rests on at least {FLOOR} persistent agents.",
    **_PRIVATE,
}


def _count(name: str, description: str) -> Column:
    return Column(name, pl.Int64(), description)


def _number(name: str, description: str) -> Column:
    return Column(name, pl.Float64(), description)


def _text(name: str, description: str) -> Column:
    return Column(name, pl.String(), description)


def _private(name: str, description: str, *columns: Column) -> Table:
    return Table(name, description, columns, _PRIVATE)


def _public(name: str, description: str, *columns: Column) -> Table:
    return Table(name, description, columns, _PUBLIC, is_public=True)


_AGENT, _TARGET, _OPERATION = receipt_columns("agent_id", "target_system_id", "operation")
_ANY_OPERATION = _text("operation", "The operation; null for the whole target.")
_PROVIDER = _text("provider_class", "The provider that the agent registered with.")
_PERSISTENT = Column("is_persistent", pl.Boolean(), "The agent counts towards the floor in this window.")
_CALLS = _count("call_count", "Calls.")
_COMPLETED = _count("completed_count", "Calls that ran to an end.")
_FAILURES = _count("failure_count", "Visible failures.")
_ANOMALIES = _count("anomaly_count", "Calls flagged as anomalous.")
_MEDIAN = _number("median_ms", "The median of measured durations.")
_P95 = _number("p95_ms", "Their 95th percentile.")
_FIRST_CALL = _count("first_call_ms", "When the first call started.")
_LAST_CALL = _count("last_call_ms", "When the last call started.")
_QUARTER = _count("quarter", "Quarters of an hour since the epoch.")
_TIMED = _count("timed_count", "Measured calls whose agent has a norm for the operation.")
_LOG_RATIO = _number("log_ratio_sum", "Sum of ln(duration ÷ the agent's norm).")
_VARIANCE = _number("variance_sum", "Sum of the variance that the norms expect of those.")
_AGENTS = _count("agent_count", "Persistent agents. Those that share a vote count as one.")
_TIMED_AGENTS = _count("timed_agent_count", "Those of them with measured durations.")
_INTERACTIONS = _count("interaction_count", "Their calls.")
_VOTED_MEDIAN = _number("median_duration_ms", "The median of the agents' medians.")
_VOTED_P95 = _number("p95_duration_ms", "The median of the agents' 95th percentiles.")
_ANOMALY_RATE = _number("anomaly_rate", "The share of calls that were flagged.")

COPIED_CALLS = _private(
    "copied_calls",
    "One row for each call of the last 7 days that a newer identity sent too, and that counts only there.",
    *receipt_columns("agent_id", "receipt_id"),
    Column("day", pl.Date(), "The UTC day on which it started."),
    _text("counted_for", "The agent that it counts for."),
)
AGENT_BASELINES = _private(
    "agent_baselines",
    "One row for each agent, target and operation in the last 7 days: the agent's vote in a baseline.",
    *(_AGENT, _PROVIDER, _PERSISTENT, _TARGET, _ANY_OPERATION),
    *(_CALLS, _COMPLETED, _FAILURES, _ANOMALIES, _MEDIAN, _P95, _FIRST_CALL),
)
AGENT_NORMS = _private(
    "agent_norms",
    "One row for each agent, shared target and operation: what was usual in 7 days, less the last hour.",
    *(_AGENT, _TARGET, _OPERATION, _COMPLETED, _FAILURES),
    _count("timed_count", "Calls with a measured duration."),
    _number("log_mean", "The mean of ln(duration in ms); null with too few calls."),
    _number("log_variance", "Its variance."),
    _number("p95_ms", "The 95th percentile of measured durations. A call above it is slow."),
)
TARGET_HOURS = _private(
    "target_hours",
    "One row for each shard, shared target and hour of the last 7 days: what thresholds are learned from.",
    _TARGET,
    _count("hour_ms", "When the hour started."),
    *(_COMPLETED, _FAILURES, _TIMED, _LOG_RATIO, _VARIANCE),
)
AGENT_RECENT = _private(
    "agent_recent",
    "One row for each agent and target in the last 24 hours.",
    *(_AGENT, _PROVIDER, _PERSISTENT, _TARGET, _CALLS, _COMPLETED, _FAILURES, _ANOMALIES, _MEDIAN, _P95),
    _number("p99_ms", "Their 99th percentile."),
    *(_FIRST_CALL, _LAST_CALL),
    _count("first_anomaly_ms", "When the first flagged call started."),
    _count("last_anomaly_ms", "When the last one started."),
)
AGENT_QUARTERS = _private(
    "agent_quarters",
    "One row for each agent, shared target and quarter of an hour in the last 24 hours.",
    *(_AGENT, _TARGET, _QUARTER, _COMPLETED, _FAILURES, _TIMED),
    _count("slow_count", "Those of them above the agent's usual 95th percentile."),
    *(_LOG_RATIO, _VARIANCE),
    _number("norm_error_sum", "Sum of the standard errors of the norms themselves."),
)
ANOMALY_THRESHOLDS = _private(
    "anomaly_thresholds",
    "One row for each shared target: bounds for an hour's latency and failure rate, from its own 7 days.",
    _TARGET,
    _count("hour_count", "Hours with calls."),
    _COMPLETED,
    _number("mean_failure_rate", "The failure rate over all hours."),
    _number("usual_failure_rate", "The failure rate without the hours of past incidents."),
    _number("failure_rate_bound", "An hour above this is unusual."),
    _number("usual_latency_ratio", "A usual hour's durations, as a multiple of each agent's own norm."),
    _number("latency_ratio_bound", "An hour above this multiple is unusual."),
    _number("latency_spread", "How much the logarithm of that multiple varies from hour to hour."),
)
INCIDENT_CALLS = _private(
    "incident_calls",
    "One row for each agent, target, signal and quarter of an hour in a measured incident, for 30 days.",
    *(_AGENT, _TARGET, _text("signal", "latency, or failures."), _QUARTER, _FAILURES, _TIMED),
)

POPULATION_BASELINES = _public(
    "population_baselines",
    "One row for each target, operation and provider cohort in the last 7 days. Each agent has one vote.",
    *(_TARGET, _ANY_OPERATION, _text("provider_class", "The cohort; null for the whole network.")),
    *(_AGENTS, _TIMED_AGENTS, _INTERACTIONS, _VOTED_MEDIAN, _VOTED_P95),
    Column("agent_medians_ms", pl.List(pl.Float64), "The 5th, 10th, … 95th percentile of agents' medians."),
    _number("failure_rate", "The median of the agents' failure rates."),
    _number("anomaly_rate", "The median of the agents' shares of flagged calls."),
)
PROVIDER_COHORTS = _public(
    "provider_cohorts", "One row for each provider in the last 7 days.", _PROVIDER, _AGENTS, _INTERACTIONS
)
POPULATION_CHAINS = _public(
    "population_chains",
    "One row for each chain pattern in the last 7 days.",
    _text("pattern_hash", "The hash of the chain's targets, in order."),
    _AGENTS,
    _count("frequency", "Their chains of this pattern."),
)
SYSTEM_HEALTH = _public(
    "system_health",
    "One row for each target in the last 24 hours, worst first.",
    *(_TARGET, _AGENTS, _TIMED_AGENTS, _INTERACTIONS, _ANOMALIES),
    _number("failure_rate", "Visible failures, as a share of all completed calls."),
    _number("typical_failure_rate", "The median of the agents' failure rates."),
    *(_ANOMALY_RATE, _VOTED_MEDIAN, _VOTED_P95),
    _number("p99_duration_ms", "The median of the agents' 99th percentiles."),
    _LAST_CALL,
)
NETWORK_TOTALS = _public(
    "network_totals",
    "One row for the whole network in the last 24 hours.",
    _AGENTS,
    _INTERACTIONS,
    _ANOMALY_RATE,
)
SKILL_SIGNALS = _public(
    "skill_signals",
    "One row for each skill by name, and one for each of its hashes: adoption and reported anomalies.",
    _text("skill_key", "What the row is found by: skill:NAME, or the hash."),
    _text("skill_name", "The name; null for a hash whose name is not public."),
    _text("skill_hash", "The hash; for a name, its most declared public one."),
    _count("agent_count", "Persistent agents that declare it, or called it in the last 7 days."),
    _count("interaction_count", "Their calls to it in the last 24 hours."),
    _ANOMALIES,
    _count("reporter_count", "Agents that flagged one."),
    _count("first_seen_ms", "When it was first declared or called."),
    Column(
        "providers",
        pl.List(pl.Struct({"provider_class": pl.String, "agent_count": pl.Int64, "anomaly_count": pl.Int64})),
        "The same by provider, for each that is above the floor, and leaves no remainder under it.",
    ),
)
