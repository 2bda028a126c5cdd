"""The whole fleet, for whoever holds `ACR_OPERATOR_KEY`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from acr_api.access.auth import NEEDS_KEY, require_operator
from acr_api.context import ServerDep
from acr_api.errors import degraded
from acr_api.shapes.downloads import Export, download
from acr_sdk.answers.fleet import GROUPINGS
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.fleet.advice import fleet_advice
from acr_warehouse.fleet.report import fleet_report
from acr_warehouse.fleet.scope import PARAMETERS, scope_of
from acr_warehouse.fleet.summary import MOST_QUIET_HOURS, QUIET_HOURS, fleet_summary

router = APIRouter(prefix="/api/v1/operator", tags=["operations"], dependencies=[Depends(require_operator)])
QuietHours = Annotated[
    int, Query(ge=1, le=MOST_QUIET_HOURS, description="The silence after which an agent is quiet.")
]
_OF_A_REPORT = {"by": f"{', '.join(GROUPINGS)}. Default: team.", "limit": "The most groups. Default: 50."}


def _taking(parameters: Mapping[str, str]) -> dict[str, Any]:
    described = [
        {"name": name, "in": "query", "description": description, "schema": {"type": "string"}}
        for name, description in parameters.items()
    ]
    return {**NEEDS_KEY, "parameters": described}


@contextmanager
def _or_degraded() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        raise degraded(error) from error


@router.get("/fleet", openapi_extra=NEEDS_KEY)
def read_fleet(server: ServerDep, quiet_hours: QuietHours = QUIET_HOURS) -> dict[str, Any]:
    """The fleet's totals for 7 UTC days, and the agents that have gone quiet. Takes `ACR_OPERATOR_KEY`."""
    with _or_degraded():
        return fleet_summary(server.warehouse, now_ms(), quiet_hours)


@router.get("/report", openapi_extra=_taking(_OF_A_REPORT | PARAMETERS))
def read_report(request: Request, server: ServerDep) -> dict[str, Any]:
    """The fleet's time, failures and cost by group, against the period before. Takes `ACR_OPERATOR_KEY`."""
    with _or_degraded():
        return dict(fleet_report(server.warehouse, request.query_params, now_ms()))


@router.get("/advice", openapi_extra=_taking(PARAMETERS))
def read_advice(request: Request, server: ServerDep) -> dict[str, Any]:
    """What would help the fleet most, and its MCP servers and skills. Takes `ACR_OPERATOR_KEY`."""
    with _or_degraded():
        return dict(fleet_advice(server.warehouse, request.query_params, now_ms()))


@router.get("/export", response_class=Response, openapi_extra=NEEDS_KEY)
def export_fleet(server: ServerDep, asked: Annotated[Export, Query()]) -> Response:
    """One table of every agent's rows, as a file. Takes `ACR_OPERATOR_KEY`."""
    return download(server.warehouse, scope_of(server.warehouse, {}, now_ms()).agents, asked)
