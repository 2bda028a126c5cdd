"""What an agent is made of, what it can rely on, and what capture sees of it."""

from typing import NotRequired, TypedDict

from acr_sdk.answers import Figures, Ms, Report, Share, Split, Time


class DiffedTarget(TypedDict):
    target: str
    # A declared one has a kind, an id and a name; any other has a type.
    kind: NotRequired[str]
    id: NotRequired[str]
    name: NotRequired[str | None]
    target_type: NotRequired[str]
    # A used one has a count. An unused one says whether enough was seen to call it that.
    interaction_count: NotRequired[int]
    is_conclusive: NotRequired[bool]


class CompositionDiff(Figures):
    window_days: int | None
    declared_source: str | None
    declared_updated_at: Time
    counts: dict[str, int]
    declared_and_used: list[DiffedTarget]
    declared_but_unused: list[DiffedTarget]
    used_but_undeclared: list[DiffedTarget]
    declared_by_hash_only: list[str]
    built_in_targets: list[str]


class CompositionDiffReport(Report, CompositionDiff):
    split: NotRequired[Split[CompositionDiff]]


class Preferred(TypedDict):
    target_system_id: str
    classification: str
    call_count: int
    binding_sources: list[str]
    last_called: Time
    is_conclusive: bool


class Preference(Figures):
    summary: dict[str, int]
    targets: list[Preferred]
    built_in_targets: list[str]


class PreferenceReport(Report, Preference):
    split: NotRequired[Split[Preference]]


class Corridor(TypedDict):
    target: str
    target_type: str
    operation: NotRequired[str]
    interaction_count: int
    failure_count: int
    anomaly_count: int
    median_duration_ms: Ms
    stddev_duration_ms: Ms
    coefficient_of_variation: float | None


class Corridors(Figures):
    filter_applied: dict[str, float]
    candidate_count: int
    match_count: int
    matches: list[Corridor]
    stable_operations: list[Corridor]
    unstable_targets: list[Corridor]


class CorridorsReport(Report, Corridors):
    split: NotRequired[Split[Corridors]]


class CoverageRule(TypedDict):
    signal: str
    title: str
    rule: str
    observed: dict[str, int]
    filled_share: Share
    triggered: bool
    unlocks: str
    how: str


class HostCoverage(TypedDict):
    host: str | None
    total_receipts: int
    measured_share: Share
    timed_share: Share
    known_outcome_share: Share
    exact_time_share: Share
    session_share: Share
    has_model_time: bool


class UnknownRecords(TypedDict):
    host: str
    host_version: str | None
    count: int


class Coverage(Figures):
    signals: dict[str, float | None]
    gap_count: int
    rules: list[CoverageRule]
    by_host: list[HostCoverage]
    unknown_records: list[UnknownRecords]


class CoverageReport(Report, Coverage):
    split: NotRequired[Split[Coverage]]


class ProfileCounts(TypedDict):
    total_receipts: int
    receipts_last_24h: int
    distinct_targets: int
    distinct_categories: int
    distinct_chains: int
    days_active: int
    first_signal_at: Time
    last_signal_at: Time


class CompositionDelta(TypedDict):
    mcp_only: list[str]
    agent_only: list[str]
    last_observed_at: Time
    last_reported_at: Time


class Profile(Figures):
    provider_class: str
    operational_domain: str | None
    composition_hash: str | None
    composition_summary: dict[str, int]
    registered_at: Time
    last_active_at: Time
    counts: ProfileCounts
    composition_delta: CompositionDelta | None


class ProfileReport(Report, Profile):
    split: NotRequired[Split[Profile]]
