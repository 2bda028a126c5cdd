"""Calls by day, by session, by target and one by one."""

from typing import NotRequired, TypedDict

from acr_sdk.answers import Figures, Ms, Report, Share, Split, State, Time
from acr_sdk.answers.friction import Incident, OperationSink, TargetTimings
from acr_sdk.answers.network import SystemHealth


class Day(TypedDict):
    day: str
    interaction_count: int
    failure_count: int
    failure_rate: Share
    wall_ms: Ms
    total_duration_ms: Ms
    is_upper_bound: bool


class Activity(Figures):
    total_interactions: int
    days: list[Day]


class ActivityReport(Report, Activity):
    split: NotRequired[Split[Activity]]


class TopSink(TypedDict):
    target: str
    operation: str | None
    wall_ms: Ms
    total_duration_ms: Ms


class Session(TypedDict):
    session_id: str | None
    host: str | None
    project: str | None
    label: str | None
    started_at: Time
    ended_at: Time
    interaction_count: int
    failure_count: int
    subagent_count: int
    total_ms: Ms
    tools_ms: Ms
    model_ms: Ms
    waiting_on_you_ms: Ms
    away_ms: Ms
    active_ms: Ms
    friction_percentage: float | None
    is_upper_bound: bool
    tokens_used: int | None
    cost_usd: float | None
    # Requests to the model that met an API error or a rate limit.
    failed_request_count: int
    top_sink: TopSink | None


class Sessions(Figures):
    session_count: int
    sessions: list[Session]


class SessionsReport(Report, Sessions):
    split: NotRequired[Split[Sessions]]


class Timeline(Figures):
    """Each call and turn is an array, in the order of its fields."""

    started_at_ms: int | None
    span_ms: Ms
    call_count: int
    is_truncated: bool
    subagents: list[str]
    call_fields: list[str]
    calls: list[list[str | float | bool | None]]
    turn_fields: list[str]
    turns: list[list[str | float | None]]


class TimelineReport(Report, Timeline):
    split: NotRequired[Split[Timeline]]


class Baseline(TypedDict):
    agent_count: int | None
    median_duration_ms: Ms
    p95_duration_ms: Ms
    failure_rate: Share


class OperationBaseline(Baseline):
    operation: str | None
    latency_ratio: NotRequired[float | None]


class CohortBaseline(Baseline):
    provider_class: str


class LoggedCall(TypedDict):
    receipt_id: str
    target_system_id: str
    target_system_type: str
    operation: str | None
    interaction_category: str
    status: str
    error_code: str | None
    started_at: Time
    duration_ms: Ms
    gap_ms: Ms
    waiting_on_you_ms: Ms
    anomaly_flagged: bool
    anomaly_category: str | None
    session_id: str | None
    subagent_id: str | None
    host: str | None
    project: str | None
    label: str | None
    source: str
    is_piped: bool | None
    is_background: bool | None
    retry_count: int | None
    queue_wait_ms: Ms
    tokens_used: int | None
    chain_id: str | None
    chain_position: int | None
    emitter_provider_class: str
    emitter_composition_hash: str | None
    created_at: Time


class Log(Figures):
    receipts: list[LoggedCall]
    match_count: int
    limit: int
    next_cursor: str | None
    # With `receipt_id`.
    receipt: NotRequired[LoggedCall | None]
    network_context: NotRequired[SystemHealth | None]
    baseline: NotRequired[OperationBaseline | None]


class LogReport(Report, Log):
    split: NotRequired[Split[Log]]


class Step(TypedDict):
    from_ms: int
    to_ms: int
    measured_count: int
    gap_count: int


class TargetDay(Day):
    median_duration_ms: Ms
    p95_duration_ms: Ms
    gap_median_ms: Ms


class FailureKind(TypedDict):
    operation: str | None
    status: str
    error_code: str | None
    count: int
    last_failed_at: Time


class TargetNetwork(State, Baseline):
    summary: str
    agent_medians_ms: dict[str, float] | None
    operations: list[OperationBaseline]
    cohorts: list[CohortBaseline]
    health: SystemHealth | None
    incidents: list[Incident]


class Target(Figures):
    target: str | None
    target_type: str | None
    summary: TargetTimings | None
    operations: list[OperationSink]
    distribution: list[Step]
    days: list[TargetDay]
    failures: list[FailureKind]
    network: NotRequired[TargetNetwork | None]


class TargetReport(Report, Target):
    split: NotRequired[Split[Target]]
