"""What anyone may know of the network."""

from typing import NotRequired, TypedDict

from acr_sdk.answers import Ms, Severity, Share, State, Time


class SystemHealth(TypedDict):
    system_id: str
    system_type: str
    is_shared: bool
    total_interactions: int
    anomaly_signal_count: int
    agent_count: int
    failure_rate: Share
    typical_failure_rate: Share
    anomaly_rate: Share
    median_duration_ms: Ms
    p95_duration_ms: Ms
    p99_duration_ms: Ms
    last_seen_at: Time


class Escalation(TypedDict):
    target: str
    signal: str
    severity: Severity
    agents_affected: int
    anomaly_count: int
    interaction_count: int
    anomaly_rate: Share
    started_at: str
    last_seen_at: str
    detected_at: str


class SkillSignal(TypedDict):
    skill_hash: str | None
    skill_name: str | None
    agent_count: int
    interaction_count: int
    reporter_count: int
    anomaly_signal_count: int
    anomaly_signal_rate: Share
    severity: Severity | None
    first_seen: Time
    last_updated: Time


class NetworkTotals(TypedDict):
    active_agents: int | None
    active_systems: int | None
    interactions_24h: int | None
    anomaly_rate_24h: Share


class NetworkStatus(State):
    as_of: Time
    timestamp: str
    stale: bool
    totals: NetworkTotals
    systems: list[SystemHealth]
    threats: list[SkillSignal]
    recent_escalations: list[Escalation]


class CohortTarget(TypedDict):
    target_system_id: str
    target_system_type: str
    cohort_size: int
    total_interactions: int
    median_duration_ms: Ms
    p95_duration_ms: Ms
    failure_rate: Share
    anomaly_rate: Share


class Cohort(State):
    as_of: Time
    reason: NotRequired[str]
    provider_class: str
    window_days: int
    cohort_size: int | None
    total_interactions: int | None
    targets: list[CohortTarget]


class NetworkSkills(State):
    as_of: Time
    skills: list[SkillSignal]
    total: int
    next_cursor: str | None
    limit: int


class ProviderSignals(TypedDict):
    provider_class: str
    agent_count: int
    anomaly_signal_count: int


class NetworkSkill(State, SkillSignal):
    matched_by: str
    provider_breakdown: list[ProviderSignals]
    cross_provider_anomalies: bool


class KnownSystem(SystemHealth):
    found: bool
    distinct_agents: int


class KnownAgent(TypedDict):
    found: bool
    registered: bool
    agent_id: str
    status: str
    provider_class: str
