"""The moments at which a set-up changed, and the time before one against the time after it."""

from typing import Literal, TypedDict

from acr_sdk.answers import Time


class Mark(TypedDict):
    id: str
    name: str
    # Who made it: the user, or a change that marks itself.
    kind: Literal["user", "composition", "allow_rules"]
    at: Time
    at_ms: int


class Marks(TypedDict):
    agent_id: str
    marks: list[Mark]


class Measure(TypedDict):
    """For each 100 calls."""

    name: str
    before: float | None
    after: float | None
    before_sessions: int
    after_sessions: int
    # The interval of `after` less `before`.
    low: float | None
    high: float | None
    verdict: Literal["lower", "higher", "unclear", "too_few"]


class Around(TypedDict):
    mark: Mark
    measures: list[Measure]
    # Other marks in either period, whose changes are mixed in.
    other_marks: list[Mark]
