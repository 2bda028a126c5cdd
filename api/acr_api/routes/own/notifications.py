"""What an agent is told, and what it has asked to be told of."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_api.errors import ApiError, degraded, invalid
from acr_api.shapes.bodies import Name, text
from acr_sdk.contracts.targets import normalize_target
from acr_warehouse.alerts.news import whats_new
from acr_warehouse.catalog.alerts import notifications, subscriptions
from acr_warehouse.catalog.registry.skills import published_skills
from acr_warehouse.clock import DAY_MS, iso, now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.query import parse_moment
from acr_warehouse.network.skill_names import PREFIX

router = APIRouter(prefix="/api/v1/agent/{agent_id}", tags=["notifications"])
Since = Annotated[str, Query(description="A date, an ISO time, or milliseconds since the epoch.")]
NotificationId = Annotated[str, text(64), Path()]
_MOST_MANUAL = 1000


class NewSubscription(BaseModel):
    skill_hash: Name | None = None
    target_system_id: Annotated[str, text(256)] | None = None
    notify_on: Literal["anomaly_signal", "all"] = "anomaly_signal"
    min_anomaly_signals: int | None = Field(None, ge=0, le=10**9)


@router.get("/notifications", openapi_extra=NEEDS_KEY)
def list_notifications(
    agent: PathAgent,
    server: ServerDep,
    read: Annotated[bool, Query(description="Also list those that were read.")] = False,
    since: Since = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> dict[str, Any]:
    """The agent's unread notifications, newest first."""
    since_ms = _moment(since, 0)
    try:
        with server.warehouse.catalog.read() as connection:
            inbox = notifications.list_notifications(
                connection, agent.agent_id, include_read=read, since_ms=since_ms, limit=limit
            )
    except StorageError as error:
        raise degraded(error) from error
    return {"agent_id": agent.agent_id, "state": "real", **inbox}


@router.post("/notifications/{notification_id}/read", openapi_extra=NEEDS_KEY)
def read_notification(agent: PathAgent, server: ServerDep, notification_id: NotificationId) -> dict[str, Any]:
    """Mark one as read."""
    return _mark(agent, server, notification_id, acknowledge=False)


@router.post("/notifications/{notification_id}/acknowledge", openapi_extra=NEEDS_KEY)
def acknowledge(agent: PathAgent, server: ServerDep, notification_id: NotificationId) -> dict[str, Any]:
    """Mark one as read and dealt with. A `reason` in the body is free text, and is not stored."""
    # Existing clients read the expiry. It never runs out: only a worse severity brings an episode back.
    return {**_mark(agent, server, notification_id, acknowledge=True), "expires_in_days": None}


@router.get("/subscriptions", openapi_extra=NEEDS_KEY)
def list_subscriptions(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Every component of the agent's compositions, and those that it added. A muted one is not `active`."""
    with server.warehouse.catalog.read() as connection:
        rows = subscriptions.subscriptions_of(connection, agent.agent_id)
        known = published_skills(connection, {row.skill_hash for row in rows if row.skill_hash})
    listed = []
    for row in rows:
        skill = known[row.skill_hash].skill if row.skill_hash in known else None
        name = row.target.removeprefix(PREFIX) if row.target.startswith(PREFIX) else None
        listed.append(
            {
                "id": str(row.id),
                "target_system_id": row.target or None,
                "skill_hash": row.skill_hash or None,
                "skill_name": name or (skill and skill.name),
                "skill_source": skill and skill.source,
                "origin": row.origin,
                "notify_on": row.notify_on,
                "min_anomaly_signals": row.min_anomaly_signals,
                "active": not row.is_muted,
                "created_at": iso(row.created_at_ms),
            }
        )
    return {"agent_id": agent.agent_id, "subscriptions": listed}


@router.post("/subscriptions", status_code=201, openapi_extra=NEEDS_KEY)
def subscribe(body: NewSubscription, agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Hear of a skill's hash or a target, or hear of it again after muting it."""
    if not (body.skill_hash or body.target_system_id):
        raise invalid("Give skill_hash or target_system_id.")
    try:
        target = normalize_target(body.target_system_id) if body.target_system_id else ""
    except ValueError as error:
        raise invalid(f"target_system_id: {error}.") from None
    with server.warehouse.catalog.write() as connection:
        least = body.min_anomaly_signals or 0
        subscriptions.subscribe(
            connection, agent.agent_id, target, body.skill_hash or "", body.notify_on, least
        )
        held = subscriptions.subscriptions_of(connection, agent.agent_id)
        if sum(one.origin == subscriptions.MANUAL for one in held) > _MOST_MANUAL:
            raise invalid(f"An agent may add {_MOST_MANUAL} subscriptions to those of its composition.")
    return {"success": True}


@router.delete("/subscriptions/{component}", openapi_extra=NEEDS_KEY)
def unsubscribe(
    agent: PathAgent,
    server: ServerDep,
    component: Annotated[str, text(256), Path(description="A skill's hash, or a target.")],
) -> dict[str, Any]:
    """Mute a component, also if a later composition declares it again."""
    with server.warehouse.catalog.write() as connection:
        if all(
            one.skill_hash != component for one in subscriptions.subscriptions_of(connection, agent.agent_id)
        ):
            try:
                component = normalize_target(component)
            except ValueError:
                raise ApiError(
                    404, "NOT_FOUND", "That is neither a hash that you follow nor a target."
                ) from None
        subscriptions.mute(connection, agent.agent_id, component)
    return {"success": True}


@router.get("/whats-new", openapi_extra=NEEDS_KEY)
def get_whats_new(agent: PathAgent, server: ServerDep, since: Since = "") -> dict[str, Any]:
    """A digest of the last 24 hours: calls, what got worse, verdicts, notifications and patterns."""
    now = now_ms()
    try:
        return whats_new(server.warehouse, agent, _moment(since, now - DAY_MS), now)
    except StorageError as error:
        raise degraded(error) from error


def _moment(since: str, default: int) -> int:
    return parse_moment("since", since, ZoneInfo("UTC")) if since else default


def _mark(agent: PathAgent, server: ServerDep, notification_id: str, *, acknowledge: bool) -> dict[str, Any]:
    with server.warehouse.catalog.write() as connection:
        if not notifications.mark_read(connection, agent.agent_id, notification_id, acknowledge=acknowledge):
            raise ApiError(404, "NOT_FOUND", "This agent has no notification with that id.")
    return {"success": True}
