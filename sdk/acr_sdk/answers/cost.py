"""What the model's work cost, and what filled its context. A cost of None is unpriced, never free."""

from typing import NotRequired, TypedDict

from acr_sdk.answers import Figures, Report, Share, Split, Time

Usd = float | None


class Spent(TypedDict):
    """`input_tokens` are the uncached ones. `cost_usd` leaves out `unpriced_tokens`."""

    request_count: int
    input_tokens: int | None
    output_tokens: int | None
    cache_write_tokens: int | None
    cache_read_tokens: int | None
    cache_hit_rate: Share
    cost_usd: Usd
    unpriced_tokens: int


class ModelCost(Spent):
    model: str | None


class DayCost(Spent):
    day: str


class ProjectCost(Spent):
    project: str | None


class HostCost(Spent):
    host: str | None


class SessionCost(Spent):
    session_id: str | None
    host: str | None
    project: str | None
    # To the quarter of an hour.
    started_about: Time


class SubagentCost(Spent):
    subagent_id: str
    session_id: str | None
    model: str | None


class CostPart(TypedDict):
    kind: str
    cost_usd: Usd
    share: Share


class Cost(Figures):
    note: str
    totals: Spent
    # Against sending all input uncached.
    cache_saved_usd: Usd
    subagents_usd: Usd
    # The failed calls' shares of the messages that made them.
    failed_calls_usd: Usd
    unpriced_models: list[str | None]
    session_count: int
    subagent_count: int
    by_kind: list[CostPart]
    by_model: list[ModelCost]
    by_day: list[DayCost]
    by_project: list[ProjectCost]
    by_host: list[HostCost]
    by_session: list[SessionCost]
    by_subagent: list[SubagentCost]


class CostReport(Report, Cost):
    split: NotRequired[Split[Cost]]


class Carried(TypedDict):
    """`result_tokens` counts each result once, and `carried_tokens` each time that it was sent."""

    result_count: int
    result_bytes: int
    result_tokens: int
    largest_tokens: int | None
    carried_tokens: int
    share_of_input: Share
    carry_cost_usd: Usd
    share_of_cost: Share


class CarriedOperation(Carried):
    operation: str


class CarriedTarget(Carried):
    target: str
    operations: list[CarriedOperation]


class SessionStarts(TypedDict):
    host: str | None
    project: str | None
    session_count: int
    median_tokens: int
    largest_tokens: int


class CacheExpiries(TypedDict):
    """`cost_usd` is what sending the tokens again cost beyond reading them from the cache."""

    session_id: str
    project: str | None
    expiry_count: int
    resent_tokens: int
    cost_usd: Usd


class Context(Figures):
    note: str
    cost_usd: Usd
    totals: Carried
    target_count: int
    targets: list[CarriedTarget]
    median_start_tokens: int | None
    starts: list[SessionStarts]
    expiry_count: int
    expiry_cost_usd: Usd
    expiries: list[CacheExpiries]


class ContextReport(Report, Context):
    split: NotRequired[Split[Context]]
