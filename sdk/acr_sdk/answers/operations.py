"""The server's health, its lenses, and the fleet as its operator sees it."""

from typing import NotRequired, TypedDict

from acr_sdk.answers import Ms, Share, State, Time


class Status(TypedDict):
    status: str


class Job(Status):
    name: str
    every_minutes: int
    last_run_at: Time
    last_success_at: Time
    seconds_since_success: int | None
    failure: str | None


class KnownIssue(TypedDict):
    component: str
    message: str


class Health(Status):
    version: str
    timestamp: str
    database: str
    jobs: list[Job]
    set_aside_files: int | None
    last_data_observed_at: Time
    last_aggregation_at: Time
    freshness_seconds: int | None
    schedule: dict[str, int]
    known_issues: list[KnownIssue]


class ServedLens(TypedDict):
    name: str
    description: str
    default_scope: str


class Lenses(TypedDict):
    lenses: list[ServedLens]


class FleetAgents(TypedDict):
    registered: int
    reporting: int
    quiet: int
    by_provider_class: dict[str, int]


class FleetFigures(TypedDict):
    """In a list, it has the day, the host or the target that it stands for."""

    day: NotRequired[str]
    host: NotRequired[str | None]
    target_system_id: NotRequired[str]
    agent_count: int
    interaction_count: int
    failure_count: int
    failure_rate: Share
    total_duration_ms: Ms
    is_upper_bound: bool


class QuietAgent(Status):
    agent_id: str
    name: str
    provider_class: str
    registered_at: str
    last_active_at: str
    silent_ms: int


class EnrolledAgent(Status):
    agent_id: str
    name: str
    shared_name: str | None
    team: str | None
    member: str | None
    provider_class: str
    registered_at: str
    last_active_at: str
    evicted_at: Time


class EnrolledAgents(TypedDict):
    agents: list[EnrolledAgent]


class Member(TypedDict):
    name: str
    agent_count: int
    issued_at: Time
    revoked_at: Time


class Members(TypedDict):
    members: list[Member]


class IssuedToken(TypedDict):
    member: str
    token: str
    agents_without_member: int


class RevokedToken(TypedDict):
    member: str
    evicted: list[str]


class Fleet(State):
    as_of: str
    first_day: str
    timezone: str
    summarised_at: Time
    rows_awaiting_pipeline: int
    quiet_hours: int
    agents: FleetAgents
    totals: FleetFigures | None
    days: list[FleetFigures]
    hosts: list[FleetFigures]
    top_targets: list[FleetFigures]
    quiet_agents: list[QuietAgent]
