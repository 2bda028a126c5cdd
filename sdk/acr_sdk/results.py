"""What requests take, and the commonest replies. `acr_sdk.answers` has the type of every reply."""

from datetime import date
from typing import Any, Literal, NotRequired, TypedDict

from acr_sdk.answers.account import Accepted as Accepted
from acr_sdk.answers.account import Agent as Agent
from acr_sdk.answers.account import CompositionUpdate as CompositionUpdate
from acr_sdk.answers.account import Registration as Registration
from acr_sdk.answers.account import Success as Success
from acr_sdk.answers.alerts import Notification as Notification
from acr_sdk.answers.alerts import Notifications as Notifications
from acr_sdk.answers.friction import FrictionReport as FrictionReport
from acr_sdk.answers.friction import FrictionSummary as FrictionSummary
from acr_sdk.answers.friction import Sink as Sink
from acr_sdk.answers.skills import SkillSearch as SkillSearch

Json = dict[str, Any]
Scope = Literal["session", "day", "yesterday", "week", "month", "all"]
# A date or a time, as an object or ISO text, or milliseconds since the epoch.
Moment = date | str | int


class Component(TypedDict):
    id: str
    name: NotRequired[str]
    version: NotRequired[str]
    hash: NotRequired[str]
    sub_components: NotRequired[list[dict[str, str]]]


class Composition(TypedDict, total=False):
    mcps: list[str]
    tools: list[str]
    skills: list[str]
    skill_hashes: list[str]
    skill_components: list[Component]
    mcp_components: list[Component]
    api_components: list[Component]
    tool_components: list[Component]


class LensOptions(TypedDict, total=False):
    """What every lens takes. `tz` defaults to this machine's zone."""

    scope: Scope
    since: Moment
    until: Moment
    tz: str
    session: str
    host: str
    label: str
    project: str
    source: str
    transport_type: str
    include_env: bool
    split: Literal["host", "label", "project"]
    limit: int


class LogOptions(LensOptions, total=False):
    target: str
    operation: str
    category: str
    status: str
    anomaly: bool
    cursor: str
    receipt_id: str


class ExportOptions(TypedDict, total=False):
    table: str
    format: Literal["parquet", "csv", "jsonl"]
    since: Moment
    until: Moment
    tz: str


class SkillFilters(TypedDict, total=False):
    source: str
    category: str
    tags: str
    status: str
    min_agents: int
    min_anomaly_signals: int
    limit: int
    offset: int
