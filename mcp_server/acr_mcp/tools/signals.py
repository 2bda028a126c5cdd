"""Notifications, watches and patterns: what ACR brings to the agent's notice."""

from typing import Annotated, Any, Literal

from pydantic import Field

from acr_mcp.agent import Agent
from acr_mcp.answer import Answer
from acr_mcp.arguments import Sort, Target, Text
from acr_mcp.tools.lenses import show
from acr_sdk.delivery.transport import segment
from acr_sdk.present.alerts import watches

_MOST_NOTIFICATIONS = 200


def get_notifications(agent: Agent) -> Answer:
    """Unread signals about components that you use: anomalies that other agents reported, measured
    slowdowns or failures, and your watches.
    """
    answer = show(agent, "notifications", limit=_MOST_NOTIFICATIONS)
    answer.may_shorten = True
    answer.note("These are observations, not verdicts. Tell the user of any, then call acknowledge_signal.")
    return answer


def acknowledge_signal(
    agent: Agent,
    notification_id: Annotated[Text, Field(description="From get_notifications.")],
) -> Answer:
    """Mark a notification as reviewed, once the user knows of it. You hear again if it gets worse."""
    agent.post(f"notifications/{segment(notification_id)}/acknowledge")
    unread = agent.get("notifications", limit=1)["unread_count"]
    return Answer(
        f"Acknowledged notification {notification_id}. {unread:,} still unread.",
        acknowledged=notification_id,
        unread_count=unread,
    )


def whats_new(agent: Agent, sort: Sort = None) -> Answer:
    """A digest of the last 24 hours: your calls, what got worse, and network signals on what you called."""
    return show(agent, "whats-new", sort)


def set_watch(
    agent: Agent,
    lens: Literal["friction", "trend"],
    target_system_id: Annotated[Target, Field(description="Such as mcp:github.")],
    metric: Annotated[
        Literal["failure_rate", "proportion_of_wait", "failure_rate_delta"],
        Field(description="The first two belong to friction, the last to trend."),
    ],
    threshold: Annotated[float, Field(description="A share: 0.2 is 20%.")],
    condition: Literal["above", "below"] = "above",
) -> Answer:
    """Get a notification, at most one a day, when a 7-day figure of one target crosses a threshold.

    Setting the same watch again changes its threshold.
    """
    watch: Any = agent.post(
        "watches",
        lens=lens,
        target_system_id=target_system_id,
        metric=metric,
        threshold=threshold,
        condition=condition,
    )
    return Answer("Matches arrive in get_notifications.", id=watch["id"]).show([watches.listed([watch])])


def list_watches(agent: Agent, include_disabled: bool = False, sort: Sort = None) -> Answer:
    """Your watches, each with its latest value."""
    answer = show(agent, "watches", sort, enabled=not include_disabled)
    answer.may_shorten = False
    return answer


def dismiss_pattern(
    agent: Agent,
    pattern_type: Literal["composition_staleness", "retry_burst", "lens_call_spike", "skill_version_drift"],
) -> Answer:
    """Stop orient_me and whats_new from showing one type of pattern, for good."""
    agent.post(f"patterns/{pattern_type}/dismiss")
    return Answer(f"{pattern_type} will not be shown again.", dismissed=pattern_type)
