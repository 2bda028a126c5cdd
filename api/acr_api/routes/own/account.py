"""What an agent can do about its own data and keys."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import AfterValidator, BaseModel

from acr_api.access.auth import NEEDS_KEY, PathAgent, key_holder, presented_key, require_owner
from acr_api.access.enrolment import Proof, PublicKey
from acr_api.context import ServerDep
from acr_api.errors import ApiError
from acr_api.shapes.downloads import Export, download
from acr_sdk.contracts import ids
from acr_sdk.settings import shared_label
from acr_warehouse.catalog import keys
from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.retention.erase import order_erasure

router = APIRouter(tags=["agents"])
# Never without a key, even on a keyless server.
_WITH_KEY = [Depends(key_holder)]


class Rotation(Proof):
    """Signed as a registration is. From now on, one must also be signed by `second_key`."""

    second_key: PublicKey


class Introduction(BaseModel):
    """Each is up to 64 characters. Null unsets it, and one that is left out stays."""

    name: Annotated[str, AfterValidator(shared_label)] | None = None
    team: Annotated[str, AfterValidator(shared_label)] | None = None


@router.post("/api/v1/agent/{agent_id}/introduction", openapi_extra=NEEDS_KEY)
def introduce(body: Introduction, agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Set the name and the team that the operator sees. All of the agent's calls count for its team."""
    columns = {"name": "shared_name", "team": "team"}
    if stated := {columns[field]: getattr(body, field) or None for field in body.model_fields_set}:
        with server.warehouse.catalog.write() as connection:
            is_own = (agents.c.agent_id == agent.agent_id) & (agents.c.status != DELETED)
            connection.execute(agents.update().where(is_own).values(stated))
    return {"success": True}


@router.get("/api/v1/agent/{agent_id}/export", response_class=Response, openapi_extra=NEEDS_KEY)
def export_table(agent: PathAgent, server: ServerDep, asked: Annotated[Export, Query()]) -> Response:
    """One table of the agent's own rows, as a file."""
    return download(server.warehouse, [agent], asked)


@router.post("/api/v1/agent/{agent_id}/keys/rotate", dependencies=_WITH_KEY, openapi_extra=NEEDS_KEY)
def rotate_key(
    agent: PathAgent, server: ServerDep, request: Request, body: Rotation | None = None
) -> dict[str, Any]:
    """Get a new API key. Every earlier key, and every dashboard link and cookie, stops working.

    With a body, earlier copies of the identity can no longer register either.
    """
    if body:
        body.verify()
        require_owner(agent, ids.agent_id(body.public_key))
    with server.warehouse.catalog.write() as connection:
        own = agents.c.agent_id == agent.agent_id
        connection.execute(agents.select().where(own).with_for_update())
        # Of two rotations at once, the second must not undo the first with a key that is no longer good.
        current = keys.agent_of_key(connection, presented_key(request) or "")
        if current is None:
            raise ApiError(401, "UNAUTHORIZED", "That API key has just been replaced.")
        if body:
            body.require_standing(current)
            body.spend(connection)
            # Or else naming the agent would still be enough, on a --keyless server.
            connection.execute(
                agents.update().where(own).values(second_key=body.second_key, is_keyless=False)
            )
        connection.execute(keys.api_keys.delete().where(keys.api_keys.c.agent_id == agent.agent_id))
        api_key = keys.issue_key(connection, agent.agent_id)
    server.forget_writers(agent.agent_id)
    return {"agent_id": agent.agent_id, "api_key": api_key, "copies_shut_out": body is not None}


@router.delete("/api/v1/agent/{agent_id}", dependencies=_WITH_KEY, openapi_extra=NEEDS_KEY)
def delete_self(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Delete the agent for good. Its data is unreadable at once, and leaves the lake with the next run."""
    order_erasure(server.warehouse, agent.agent_id)
    server.forget_writers(agent.agent_id)
    return {"success": True, "agent_id": agent.agent_id}
