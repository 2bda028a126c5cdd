"""The whole fleet, as its operator sees it."""

from typing import TypedDict

from acr_sdk.answers import Ms, Share, State, Time

GROUPINGS = ("team", "project", "host", "model", "target")


class FleetWindow(State):
    scope: str
    period_start: Time
    period_end: str
    timezone: str
    filters: dict[str, str]
    missing_note: str | None


class FleetTotals(TypedDict):
    agent_count: int
    interaction_count: int
    failure_count: int
    failure_rate: Share
    wall_ms: Ms
    is_upper_bound: bool
    waiting_on_you_ms: Ms
    cost_usd: float | None
    has_unpriced: bool


class FleetGroup(FleetTotals):
    # None: those that did not share it.
    value: str | None
    previous: FleetTotals | None


class FleetDay(FleetTotals):
    day: str


class FleetReport(FleetWindow):
    by: str
    previous_start: Time
    totals: FleetTotals
    previous: FleetTotals | None
    group_count: int
    groups: list[FleetGroup]
    days: list[FleetDay]
    unpriced_models: list[str | None]
    # Two identities sent some of the same calls, which count once.
    has_copies: bool


class FleetSuggestion(TypedDict):
    kind: str
    title: str
    evidence: str
    action: str
    target: str
    operation: str | None
    agent_count: int
    time_saved_ms: Ms
    is_upper_bound: bool


class FleetSnippet(TypedDict):
    host: str
    host_title: str
    file: str
    rules: list[str]
    text: str
    note: str


class FleetComponent(TypedDict):
    """The counts that are not of calls or versions are of agents."""

    target: str
    installed_count: int
    agent_count: int
    unused_count: int
    interaction_count: int
    failure_count: int
    failure_rate: Share
    failing_agent_count: int
    failed_ms: Ms
    version_count: int | None
    outdated_count: int | None


class FleetAdvice(FleetWindow):
    agent_count: int
    advice: list[FleetSuggestion]
    snippets: list[FleetSnippet]
    components: list[FleetComponent]
