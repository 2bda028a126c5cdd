"""The few causes that explain a session or a week."""

from typing import TypedDict

from acr_sdk.answers import Ms, Share, Time


class Cause(TypedDict):
    kind: str
    title: str
    detail: str
    target: str | None
    operation: str | None
    count: int | None
    time_ms: Ms
    cost_usd: float | None
    # Of all the time, or of all the cost.
    share: Share
    is_upper_bound: bool


class LongWait(TypedDict):
    # `tool`, or what was waited for, such as `approval` or `compaction`.
    kind: str
    started_at: Time
    duration_ms: Ms
    is_upper_bound: bool
    away_ms: Ms
    target: str | None
    operation: str | None
    error_code: str | None


class Why(TypedDict):
    by_time: list[Cause]
    by_cost: list[Cause]
    # An estimate at list prices.
    cost_usd: float | None
    # Only for one session.
    longest_waits: list[LongWait]
