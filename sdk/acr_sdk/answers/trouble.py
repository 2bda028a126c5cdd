"""What fails, what follows a failure, what changed, and what to do about it."""

from typing import Any, NotRequired, TypedDict

from acr_sdk.answers import Figures, Ms, Report, Share, Split, Time


class Failing(TypedDict):
    total_count: int
    interaction_count: int
    failure_rate: Share
    wall_ms: Ms
    total_duration_on_failures_ms: Ms
    is_upper_bound: bool
    error_codes: dict[str, int]


class FailingOperation(Failing):
    operation: str


class FailingTarget(Failing):
    target: str
    target_type: str
    statuses: dict[str, int]
    categories: dict[str, int]
    median_duration_when_failed_ms: Ms
    gap_median_when_failed_ms: Ms
    last_failed_at: Time
    operations: list[FailingOperation]


class Failures(Figures):
    total_interactions: int
    total_failures: int
    failure_rate: Share
    hidden_status_count: int
    distinct_failing_targets: int
    failures: list[FailingTarget]


class FailuresReport(Report, Failures):
    split: NotRequired[Split[Failures]]


class RepeatedChain(TypedDict):
    pattern_hash: str
    chain_pattern: list[str]
    operations: list[str | None]
    is_inferred: bool
    frequency: int
    recovered_count: int | None
    avg_overhead_ms: Ms
    share_of_chains: Share
    fleet_agent_count: int | None
    fleet_total_frequency: int | None


class ChainCounts(TypedDict):
    total_chains: int
    inferred_chains: int
    recovered_chains: int
    distinct_patterns: int
    agent_stability: float | None


class Compensation(Figures):
    summary: ChainCounts
    patterns: list[RepeatedChain]


class CompensationReport(Report, Compensation):
    split: NotRequired[Split[Compensation]]


class Change(TypedDict):
    target: str
    operation: str | None
    metric: str
    verdict: str
    before: float
    after: float
    estimate: float
    low: float
    high: float
    basis: str
    before_count: int
    after_count: int


class Period(TypedDict):
    start: Time
    end: Time


class PeriodFigures(TypedDict):
    receipt_count: int
    measured_count: int
    median_duration_ms: Ms
    failure_count: int
    failure_rate: Share


class Compared(TypedDict):
    current: PeriodFigures
    previous: PeriodFigures | None
    latency_change_ratio: float | None
    failure_rate_delta: float | None


class ComparedOperation(Compared):
    operation: str
    latency_change: str | None
    failure_change: str | None


class ComparedTarget(Compared):
    target: str
    is_changed: bool
    operations: list[ComparedOperation]


class TrendSummary(TypedDict):
    current: PeriodFigures | None
    previous: PeriodFigures | None
    compared_count: int
    changed_count: int


class Trend(Figures):
    current_period: Period
    comparison_period: Period
    inclusion_rules: dict[str, str | bool]
    summary: TrendSummary
    changes: list[Change]
    per_target: list[ComparedTarget]


class TrendReport(Report, Trend):
    split: NotRequired[Split[Trend]]


class Suggestion(TypedDict):
    kind: str
    title: str
    evidence: str
    action: str
    # The numbers in `evidence`. Each kind has its own.
    figures: dict[str, Any]
    target: str | None
    operation: str | None
    time_saved_ms: Ms
    is_upper_bound: bool


class Unchecked(TypedDict):
    kind: str
    reason: str


class Advice(Figures):
    advice_count: int
    advice: list[Suggestion]
    not_checked: list[Unchecked]


class AdviceReport(Report, Advice):
    split: NotRequired[Split[Advice]]
