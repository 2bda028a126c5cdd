"""An agent's identity, compositions, keys and snapshots."""

from typing import Any, Literal, NotRequired, TypedDict

from acr_sdk.answers import Missing, Share, Time
from acr_sdk.answers.network import SkillSignal


class Success(TypedDict):
    success: bool


class BriefedSystem(TypedDict):
    name: str
    type: str
    agent_population: int
    failure_rate: Share
    anomaly_rate: Share
    anomaly_signal_count: int


class Briefing(TypedDict):
    state: Literal["real", "insufficient", "degraded"]
    connected_systems: list[BriefedSystem]
    skill_signals: list[SkillSignal]


class NewKey(TypedDict):
    agent_id: str
    api_key: str


class Rotated(NewKey):
    copies_shut_out: bool


class Registration(NewKey):
    name: str
    credential: str
    composition_hash: str
    reregistered: bool
    environment_briefing: Briefing


class CalledSkill(SkillSignal):
    target: str


class Accepted(TypedDict):
    accepted: int
    receipt_ids: list[str]
    composition_last_updated_minutes_ago: int | None
    skill_signals: list[CalledSkill]


class Agent(TypedDict):
    agent_id: str
    name: str
    shared_name: str | None
    team: str | None
    provider_class: str
    status: Literal["active", "expired"]
    operational_domain: str | None
    device_class: str | None
    platform: str | None
    arch: str | None
    client_type: str | None
    transport_type: str | None
    composition_hash: str | None
    created_at: str
    last_active_at: str


class Deleted(Success):
    agent_id: str


class Storage(TypedDict):
    epoch: str
    revision: int
    missing: Missing | None


class TelemetrySender(TypedDict):
    service: str
    exported_at_ms: int
    # When it last gave a call or a turn.
    yielded_at_ms: int | None
    rejected_at_ms: int | None
    cause: str | None


class Telemetry(TypedDict):
    senders: list[TelemetrySender]


class CompositionUpdate(TypedDict):
    composition_hash: str
    snapshot_id: str


class PastComposition(CompositionUpdate):
    composition_source: str
    origin: str | None
    is_current: bool
    created_at: str
    confirmed_at: Time
    composition: dict[str, list[Any]]


class Compositions(TypedDict):
    agent_id: str
    compositions: list[PastComposition]


class SnapshotLink(TypedDict):
    short_id: str
    expires_at: str
    url: str


class Snapshot(TypedDict):
    short_id: str
    agent_id: str
    lens: str
    query: dict[str, str | float | bool | None]
    # Not in a list of snapshots.
    result_text: NotRequired[str]
    created_at: str
    expires_at: str


class Snapshots(TypedDict):
    snapshots: list[Snapshot]
