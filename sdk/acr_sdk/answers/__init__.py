"""The type of every answer. They are plain dictionaries, and may gain keys.

OpenAPI's response schemas and the TypeScript SDK's types are made from these. None is "not measured",
never zero. A lens has two types: its figures, and its report, which adds the window that they cover.
"""

from typing import Generic, Literal, NotRequired, TypedDict, TypeVar

Ms = float | None
Share = float | None
# ISO 8601, in UTC.
Time = str | None
Severity = Literal["info", "low", "medium", "high", "critical"]


class State(TypedDict):
    state: Literal["real", "insufficient"]
    action: NotRequired[str | None]


class Archive(TypedDict):
    first_day: str
    last_day: str
    call_count: int
    is_included: bool
    note: str


class Missing(TypedDict):
    first_day: str
    last_day: str
    call_count: int | None
    files: list[str]
    note: str
    action: str


class Figures(State):
    archive: NotRequired[Archive | None]
    # In a group of a split: the host, label or project that it stands for.
    value: NotRequired[str | None]


class Report(Figures):
    agent_id: str
    name: str
    scope: str
    session_id: str | None
    period_start: Time
    period_end: str
    timezone: str
    as_of: str
    filters: dict[str, str | None]
    served_from: str
    missing: NotRequired[Missing | None]
    # In an insufficient answer: the window has sessions, and none of them called a tool.
    has_only_turns: NotRequired[bool]


F = TypeVar("F", bound=Figures)


class Split(TypedDict, Generic[F]):
    by: str
    group_count: int
    groups: list[F]
