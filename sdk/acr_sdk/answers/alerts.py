"""What an agent is told, and what it has asked to be told of."""

from typing import Any, TypedDict

from acr_sdk.answers import Severity, Share, State, Time
from acr_sdk.answers.friction import Sink
from acr_sdk.answers.network import Escalation


class Notification(TypedDict):
    id: str
    notification_type: str
    basis: str
    severity: Severity
    title: str
    message: str
    target_system_id: str | None
    skill_hash: str | None
    metadata: dict[str, Any]
    read: bool
    acknowledged: bool
    created_at: str


class Notifications(State):
    agent_id: str
    notifications: list[Notification]
    unread_count: int


class Subscription(TypedDict):
    id: str
    target_system_id: str | None
    skill_hash: str | None
    skill_name: str | None
    skill_source: str | None
    origin: str
    notify_on: str
    min_anomaly_signals: int
    active: bool
    created_at: str


class Subscriptions(TypedDict):
    agent_id: str
    subscriptions: list[Subscription]


class SavedWatch(TypedDict):
    id: str
    lens: str
    target_system_id: str
    metric: str
    threshold: float
    condition: str
    enabled: bool
    last_value: float | None
    last_evaluated_at: Time
    last_matched_at: Time
    created_at: str


class WatchSet(SavedWatch):
    success: bool


class Webhook(TypedDict):
    host: str
    last_posted_at: Time
    failure: str | None


class Watches(TypedDict):
    agent_id: str
    watches: list[SavedWatch]
    webhook: Webhook | None


class Pattern(TypedDict):
    id: str
    pattern_type: str
    confidence: float
    title: str
    message: str
    metadata: dict[str, Any]
    detected_at: str
    expires_at: str
    dismissed_at: Time


class Patterns(TypedDict):
    agent_id: str
    patterns: list[Pattern]


class Dismissed(TypedDict):
    success: bool
    pattern_type: str


class CallCounts(TypedDict):
    total_interactions: int
    total_failures: int
    failure_rate: Share


class Worsened(TypedDict):
    target: str
    latency_change_ratio: float | None
    failure_rate_delta: float | None


class Verdict(TypedDict):
    target_system_id: str
    verdict: str
    verdict_text: str
    summary: str


class News(Notifications):
    name: str
    as_of: str
    since: str
    summary: CallCounts
    top_target: Sink | None
    worsened: list[Worsened]
    verdicts: list[Verdict]
    escalations: list[Escalation]
    patterns: list[Pattern]


class Acknowledged(TypedDict):
    success: bool
