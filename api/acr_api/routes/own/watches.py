"""Watches, which an agent sets, and patterns, which the pipeline notices."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_api.errors import ApiError
from acr_api.shapes.bodies import text
from acr_sdk.contracts.watches import METRICS
from acr_warehouse.alerts.posting import check_address
from acr_warehouse.catalog.alerts import patterns, watches, webhooks
from acr_warehouse.lenses.query import one_of

router = APIRouter(prefix="/api/v1/agent/{agent_id}", tags=["notifications"])


class NewWatch(BaseModel):
    lens: str = Field(description="The metric's lens.")
    target_system_id: str = Field(description="A target, or `all` for failure_rate and cost_usd.")
    metric: str = Field(description=", ".join(f"{name} of {one.lens}" for name, one in METRICS.items()) + ".")
    threshold: float = Field(description="Milliseconds, US dollars, or a fraction: 0.2 is 20%.")
    condition: str | None = Field(None, description="above (the default), or below.")


class NewWebhook(BaseModel):
    url: Annotated[str, text(1024)] | None = Field(description="An incoming webhook's URL. Null removes it.")


@router.get("/watches", openapi_extra=NEEDS_KEY)
def list_watches(
    agent: PathAgent,
    server: ServerDep,
    enabled: Annotated[bool, Query(description="False also lists those that were deleted.")] = True,
) -> dict[str, Any]:
    """The agent's watches, each with its latest value."""
    with server.warehouse.catalog.read() as connection:
        found = watches.list_watches(connection, agent.agent_id, include_disabled=not enabled)
        webhook = next((one.body() for one in webhooks.list_webhooks(connection, agent.agent_id)), None)
    return {"agent_id": agent.agent_id, "watches": [watch.body() for watch in found], "webhook": webhook}


@router.post("/watches/webhook", openapi_extra=NEEDS_KEY)
def set_webhook(body: NewWebhook, agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Also post the matches of the agent's watches to a Slack webhook. Its address is never served."""
    if body.url is not None:
        check_address(body.url, is_own_server=server.options.guards.is_private)
    with server.warehouse.catalog.write() as connection:
        webhooks.set_webhook(connection, agent.agent_id, body.url)
    return {"success": True}


@router.post("/watches", openapi_extra=NEEDS_KEY)
def set_watch(body: NewWatch, agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Be notified, at most once a day, while a 7-day figure is past a threshold. Again changes it."""
    with server.warehouse.catalog.write() as connection:
        watch = watches.set_watch(
            connection,
            *(agent.agent_id, body.lens, body.target_system_id, body.metric),
            body.threshold,
            body.condition or "above",
        )
    return {"success": True, **watch.body()}


@router.delete("/watches/{watch_id}", openapi_extra=NEEDS_KEY)
def delete_watch(
    agent: PathAgent, server: ServerDep, watch_id: Annotated[str, text(64), Path()]
) -> dict[str, Any]:
    """Switch a watch off. Setting it again switches it on."""
    with server.warehouse.catalog.write() as connection:
        if not watches.disable_watch(connection, agent.agent_id, watch_id):
            raise ApiError(404, "NOT_FOUND", "This agent has no watch with that id.")
    return {"success": True}


@router.get("/patterns", openapi_extra=NEEDS_KEY)
def list_patterns(
    agent: PathAgent,
    server: ServerDep,
    active: Annotated[bool, Query(description="False also lists those that were dismissed.")] = True,
) -> dict[str, Any]:
    """What stands out in the agent's last 7 days, most confident first."""
    with server.warehouse.catalog.read() as connection:
        found = patterns.list_patterns(connection, agent.agent_id, include_dismissed=not active)
    return {"agent_id": agent.agent_id, "patterns": found}


@router.post("/patterns/{pattern_type}/dismiss", openapi_extra=NEEDS_KEY)
def dismiss_pattern(agent: PathAgent, server: ServerDep, pattern_type: str) -> dict[str, Any]:
    """Never show this type of pattern again. A `reason` in the body is free text, and is not stored."""
    one_of("pattern type", pattern_type, patterns.PATTERN_TYPES)
    with server.warehouse.catalog.write() as connection:
        patterns.dismiss_pattern(connection, agent.agent_id, pattern_type)
    return {"success": True, "pattern_type": pattern_type}
