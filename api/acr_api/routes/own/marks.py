"""Marks, which date a change. The trend lens takes one as `around`."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_api.errors import ApiError, invalid
from acr_api.shapes.bodies import Name, text
from acr_warehouse.catalog import change_marks
from acr_warehouse.clock import now_ms
from acr_warehouse.lenses.query import parse_moment, parse_query

router = APIRouter(prefix="/api/v1/agent/{agent_id}", tags=["marks"])


class NewMark(BaseModel):
    name: Name = Field(description="What changed. It is stored as given.")
    at: Name | None = Field(None, description="When, in the forms of a lens's `since`. Default: now.")
    tz: Name = Field("UTC", description="The time zone of a date or a local time in `at`.")
    kind: Literal["user", "allow_rules"] = "user"


@router.get("/marks", openapi_extra=NEEDS_KEY)
def list_marks(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """The agent's marks, newest first."""
    with server.warehouse.catalog.read() as connection:
        return {"agent_id": agent.agent_id, "marks": change_marks.list_marks(connection, agent.agent_id)}


@router.post("/marks", openapi_extra=NEEDS_KEY)
def add_mark(body: NewMark, agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Record that something changed, to compare before with after."""
    if not (name := body.name.strip()):
        raise invalid("name: say what changed, such as allowed edits.")
    at_ms = parse_moment("at", body.at, parse_query({"tz": body.tz}).zone) if body.at else now_ms()
    if at_ms > now_ms() and body.kind == "user":
        raise invalid("at: that is in the future. Mark a change once you have made it.")
    with server.warehouse.catalog.write() as connection:
        return dict(change_marks.add_mark(connection, agent.agent_id, name, body.kind, min(at_ms, now_ms())))


@router.delete("/marks/{mark_id}", openapi_extra=NEEDS_KEY)
def remove_mark(
    agent: PathAgent, server: ServerDep, mark_id: Annotated[str, text(64), Path()]
) -> dict[str, Any]:
    """Remove a mark. No call is touched."""
    with server.warehouse.catalog.write() as connection:
        if not change_marks.remove_mark(connection, agent.agent_id, mark_id):
            raise ApiError(404, "NOT_FOUND", "This agent has no mark with that id.")
    return {"success": True}
