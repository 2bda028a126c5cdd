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
