"""How capture says that a host has changed its format."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_api.shapes.bodies import MOST_ITEMS, Name
from acr_sdk.answers.setup import UnknownRecords
from acr_warehouse.catalog.unknown_records import set_unknown_records

router = APIRouter(tags=["ingestion"])


class HostRecords(BaseModel):
    host: Name
    host_version: Annotated[str, Field(pattern=r"^[0-9.]{1,32}$")] | None = None
    count: int = Field(ge=1, le=10**12)


@router.post("/api/v1/agent/{agent_id}/unknown-records", openapi_extra=NEEDS_KEY)
def report_unknown_records(
    hosts: Annotated[list[HostRecords], Body(embed=True, max_length=MOST_ITEMS)],
    agent: PathAgent,
    server: ServerDep,
) -> dict[str, Any]:
    """Replace the counts of tool records that capture did not understand. `coverage` shows them."""
    rows = [UnknownRecords(host=one.host, host_version=one.host_version, count=one.count) for one in hosts]
    with server.warehouse.catalog.write() as connection:
        set_unknown_records(connection, agent.agent_id, rows)
    return {"success": True}
