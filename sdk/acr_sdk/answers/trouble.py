"""What fails, what follows a failure, what changed, and what to do about it."""

from typing import Any, NotRequired, TypedDict

from acr_sdk.answers import Figures, Ms, Report, Share, Split, Time
from acr_sdk.answers.marks import Around


class Failing(TypedDict):
    total_count: int
    interaction_count: int
    failure_rate: Share
    wall_ms: Ms
    total_duration_on_failures_ms: Ms
    is_upper_bound: bool
    error_codes: dict[str, int]
    # The failed calls' shares of the messages that made them.
    cost_usd: float | None
    last_failed_at: Time


class FailingOperation(Failing):
    operation: str


class FailingTarget(Failing):
    target: str
    target_type: str
    statuses: dict[str, int]
    categories: dict[str, int]
    median_duration_when_failed_ms: Ms
    gap_median_when_failed_ms: Ms
    operations: list[FailingOperation]


class Failures(Figures):
    total_interactions: int
    total_failures: int
    failure_rate: Share
    hidden_status_count: int
    cost_usd: float | None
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
    # The inferred chains whose failed operation has a name, so that its next try can be seen.
    judged_chains: int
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
    around: Around | None


class TrendReport(Report, Trend):
    split: NotRequired[Split[Trend]]


class ProposedRule(TypedDict):
    host: str
    file: str
    text: str
    # Where it was needed, and for which calls.
    projects: list[str]
    target: str
    operation: str | None


class Snippet(TypedDict):
    host: str
    host_title: str
    file: str
    # If the file is a project's: the projects that need it.
    projects: list[str]
    rules: list[str]
    text: str
    note: str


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
    cost_saved_usd: float | None
    host: str | None
    rule: ProposedRule | None


class Unchecked(TypedDict):
    kind: str
    reason: str


class Advice(Figures):
    advice_count: int
    advice: list[Suggestion]
    # Of all the advice, however short `limit` makes its list.
    rules: list[ProposedRule]
    snippets: list[Snippet]
    not_checked: list[Unchecked]
    # Added on the user's machine: the calls whose rules their settings have already.
    already_decided: NotRequired[list[str]]


class AdviceReport(Report, Advice):
    split: NotRequired[Split[Advice]]
