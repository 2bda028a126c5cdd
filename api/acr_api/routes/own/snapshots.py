"""Sharing the text of one lens behind a link that expires. Nothing is shared unless its agent asks."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, FiniteFloat

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_api.dashboard.blocks import Page, Panel, Text
from acr_api.dashboard.render import PageRoute, respond, zone_of
from acr_api.errors import ApiError
from acr_api.shapes.bodies import Name, text
from acr_sdk.present.tables import local_time
from acr_warehouse.catalog import snapshots
from acr_warehouse.lenses.query import one_of
from acr_warehouse.lenses.registry import LENSES

router = APIRouter(tags=["snapshots"])
_pages = APIRouter(include_in_schema=False, route_class=PageRoute)
_OWN = "/api/v1/agent/{agent_id}/snapshots"
QueryValue = bool | int | FiniteFloat | Annotated[str, text(512, shortest=0)] | None


class NewSnapshot(BaseModel):
    lens: Name = Field(description="A lens's name, with hyphens or underscores.")
    query: dict[Name, QueryValue] | None = Field(None, max_length=32, description="What was asked of it.")
    result_text: str = Field(pattern=r"^[^\x00]+$", description="What to show, up to 256 Ki characters.")
    expires_in_days: int = Field(snapshots.LONGEST_DAYS, ge=1, le=snapshots.LONGEST_DAYS)


@router.post(_OWN, status_code=201, openapi_extra=NEEDS_KEY)
def create_snapshot(
    body: NewSnapshot, agent: PathAgent, request: Request, server: ServerDep
) -> dict[str, Any]:
    """Share a lens's text. Anyone who has the link can read it until it expires."""
    one_of("lens", body.lens.replace("_", "-"), tuple(LENSES))
    if len(body.result_text) > snapshots.MOST_CHARACTERS:
        message = f"result_text may have {snapshots.MOST_CHARACTERS:,} characters."
        raise ApiError(413, "PAYLOAD_TOO_LARGE", message)
    with server.warehouse.catalog.write() as connection:
        created = snapshots.create_snapshot(
            connection, agent.agent_id, body.lens, body.query or {}, body.result_text, body.expires_in_days
        )
    return {**created, "url": f"{request.base_url}s/{created['short_id']}"}


@router.get(_OWN, openapi_extra=NEEDS_KEY)
def list_snapshots(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """What this agent is sharing now, newest first."""
    with server.warehouse.catalog.read() as connection:
        return {"snapshots": snapshots.list_snapshots(connection, agent.agent_id)}


@router.delete(f"{_OWN}/{{short_id}}", openapi_extra=NEEDS_KEY)
def revoke_snapshot(short_id: str, agent: PathAgent, server: ServerDep) -> dict[str, bool]:
    """End a snapshot before it expires."""
    with server.warehouse.catalog.write() as connection:
        if not snapshots.revoke_snapshot(connection, agent.agent_id, short_id):
            raise _gone()
    return {"success": True}


@router.get("/api/v1/snapshots/{short_id}")
def read_snapshot(short_id: str, server: ServerDep) -> dict[str, Any]:
    """A shared snapshot. Its id is the only key."""
    with server.warehouse.catalog.read() as connection:
        snapshot = snapshots.find_snapshot(connection, short_id)
    if snapshot is None:
        raise _gone()
    return snapshot


@_pages.get("/s/{short_id}")
def snapshot_page(short_id: str, request: Request, server: ServerDep) -> Response:
    snapshot = read_snapshot(short_id, server)
    shared, expires = (local_time(snapshot[key], zone_of(request)) for key in ("created_at", "expires_at"))
    title = snapshot["lens"].replace("_", " ").replace("-", " ").capitalize()
    panel = Panel(title, Text(snapshot["result_text"]), "As its agent shared it. It does not update.")
    return respond(request, Page("Snapshot", [panel], f"Shared {shared} · expires {expires}"))


def _gone() -> ApiError:
    return ApiError(404, "NOT_FOUND", "There is no such snapshot. It may have expired, or been revoked.")


router.include_router(_pages)
