"""Where the time goes."""

from typing import NotRequired, TypedDict

from acr_sdk.answers import Figures, Ms, Report, Share, Split, State, Time
from acr_sdk.answers.why import Why


class ShadowTax(TypedDict):
    failed_call_ms: Ms
    retry_ms: Ms
    chain_queue_ms: Ms
    total_ms: Ms
    percentage_of_wait: Share


class FrictionSummary(TypedDict):
    total_interactions: int
    outcomes: dict[str, int]
    total_failures: int
    failure_rate: Share
    hidden_status_count: int
    session_count: int
    target_count: int
    first_call_at: Time
    last_call_at: Time
    measured_count: int
    gap_count: int
    total_wait_time_ms: Ms
    is_upper_bound: bool
    active_span_ms: Ms
    friction_percentage: float | None
    queue_wait_ms: Ms
    shadow_tax: ShadowTax
    total_tokens_used: float | None
    cache_read_tokens: int | None
    wasted_tokens: int | None


class TimeSplit(TypedDict):
    total_ms: Ms
    tools_ms: Ms
    model_ms: Ms
    waiting_on_you_ms: Ms
    unattributed_ms: Ms
    tools_share: Share
    model_share: Share
    waiting_on_you_share: Share
    unattributed_share: Share
    host_overhead_ms: Ms
    away_ms: Ms
    is_upper_bound: bool
    sessions_without_model_time: int


class Waits(TypedDict):
    questions_ms: Ms
    refusals_ms: Ms
    approval_ms: Ms
    probable_approval_ms: Ms


class Timings(TypedDict):
    interaction_count: int
    failure_count: int
    failure_rate: Share
    wall_ms: Ms
    total_duration_ms: Ms
    is_upper_bound: bool
    proportion_of_total: Share
    measured_count: int
    median_duration_ms: Ms
    p95_duration_ms: Ms
    gap_count: int
    gap_median_ms: Ms
    gap_p95_ms: Ms
    waiting_on_you_ms: Ms


class OperationSink(Timings):
    operation: str


class Beside(TypedDict):
    agent_count: int | None
    failure_rate: Share
    latency_ratio: float | None
    baseline_median_ms: Ms


class OperationBeside(Beside):
    operation: str


class CohortBeside(Beside):
    provider_class: str


class Incident(TypedDict):
    metric: str
    started_at: str
    # For one that goes on: the end of the last quarter of an hour that showed it.
    ended_at: str
    # ongoing, recovered, or unknown if nobody has called since.
    status: str
    # It was seen in the last 24 hours.
    is_recent: bool
    text: str


class AgainstNetwork(State, Beside):
    summary: str
    verdict: str | None
    verdict_text: str | None
    verdict_metric: str | None
    latency_verdict: str | None
    failure_verdict: str | None
    # What its calls took beyond the network's medians, had each been a median one.
    excess_ms: Ms
    # The latest in the window, and the agent's calls in any.
    incident: Incident | None
    incident_failure_count: int
    incident_slow_count: int
    baseline_p95_ms: Ms
    compared_by: str | None
    operations: list[OperationBeside]
    cohort: CohortBeside | None


class TargetTimings(Timings):
    target_system_id: str
    target_system_type: str
    status_breakdown: dict[str, int]
    operation_count: int
    anomaly_count: int
    wasted_tokens: int | None
    network: NotRequired[AgainstNetwork | None]
    percentile_rank: NotRequired[int | None]


class Sink(TargetTimings):
    operations: list[OperationSink]


class Delegation(TypedDict):
    subagent_type: str | None
    interaction_count: int
    failure_count: int
    total_duration_ms: Ms


class ErrorCode(TypedDict):
    error_code: str
    count: int
    top_target: str
    top_target_count: int


class Breakdown(TypedDict, total=False):
    """Has the one label that its list is named after."""

    category: str
    source: str
    transport: str
    activity_class: str
    target_type: str
    interaction_purpose: str
    interaction_count: int
    failure_count: int
    total_duration_ms: Ms
    wall_ms: Ms


class RetriedTarget(TypedDict):
    target_system_id: str
    retry_count: int
    avg_duration_ms: Ms
    wasted_ms: Ms


class Retries(TypedDict):
    explicit_retries: int | None
    implicit_retries: int | None
    implicit_retries_are_inferred: bool
    total_retries: float | None
    total_wasted_ms: Ms
    # Of the failed attempts behind the inferred retries.
    cost_usd: float | None
    detection_window_seconds: int
    top_retry_targets: list[RetriedTarget]


class ChainPattern(TypedDict):
    pattern: list[str]
    frequency: int
    avg_overhead_ms: Ms


class Chains(TypedDict):
    chain_count: int
    avg_chain_length: float | None
    total_chain_overhead_ms: Ms
    top_patterns: list[ChainPattern]


class Population(TypedDict):
    baselines_available: int
    baselines_as_of: Time


class Friction(Figures):
    why: Why
    summary: FrictionSummary
    time_split: TimeSplit
    waiting_on_you: Waits
    top_targets: list[Sink]
    delegation: list[Delegation]
    by_error_code: list[ErrorCode]
    by_category: list[Breakdown]
    by_source: list[Breakdown]
    by_transport: list[Breakdown]
    by_activity_class: list[Breakdown]
    by_target_type: list[Breakdown]
    by_interaction_purpose: list[Breakdown]
    retry_overhead: Retries
    chain_analysis: Chains | None
    not_available: dict[str, str]
    population_comparison: NotRequired[Population]


class FrictionReport(Report, Friction):
    split: NotRequired[Split[Friction]]
