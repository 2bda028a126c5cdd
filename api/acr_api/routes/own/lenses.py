"""One route for each lens in the registry."""

from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_api.errors import degraded, invalid
from acr_api.shapes.legacy import add_aliases
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.answer import answer
from acr_warehouse.lenses.definition import Lens
from acr_warehouse.lenses.query import COMMON_PARAMETERS
from acr_warehouse.lenses.registry import LENSES

router = APIRouter(tags=["lenses"])


@router.get("/api/v1/lenses")
async def list_lenses() -> dict[str, Any]:
    """The lenses that this server has."""
    return {
        "lenses": [
            {"name": lens.name, "description": lens.description, "default_scope": lens.default_scope}
            for lens in LENSES.values()
        ]
    }


def _refuse_other_lenses_parameters(lens: Lens, given: Mapping[str, str]) -> None:
    """A filter that was silently ignored would pass off the whole as the part."""
    for name in sorted(given.keys() - lens.parameters.keys()):
        if given[name] and (takers := [other.name for other in LENSES.values() if name in other.parameters]):
            raise invalid(f"{lens.name} takes no {name}. These do: {', '.join(takers)}.")


def _add_route(lens: Lens) -> None:
    def read(request: Request, agent: PathAgent, server: ServerDep) -> Response:
        _refuse_other_lenses_parameters(lens, request.query_params)
        try:
            body = answer(server.warehouse, lens, agent, request.query_params)
        except StorageError as error:
            raise degraded(error) from error
        add_aliases(lens.name, body)
        return Response(msgspec.json.encode(body), media_type="application/json")

    parameters = [
        {"name": name, "in": "query", "description": description, "schema": {"type": "string"}}
        for name, description in {**COMMON_PARAMETERS, **lens.parameters}.items()
    ]
    router.add_api_route(
        f"/api/v1/agent/{{agent_id}}/{lens.name}",
        read,
        name=lens.table,
        summary=f"Lens: {lens.name}",
        description=f"{lens.description} Default scope: {lens.default_scope}.",
        openapi_extra={**NEEDS_KEY, "parameters": parameters},
    )


for _lens in LENSES.values():
    _add_route(_lens)
