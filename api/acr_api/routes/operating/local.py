"""How clients on this machine recognise and stop the server of their `ACR_HOME`."""

import hmac
from typing import Annotated

from fastapi import APIRouter, Body, Query

from acr_api.context import Server, ServerDep
from acr_api.errors import ApiError
from acr_sdk.delivery.local_server import LocalServer

router = APIRouter(include_in_schema=False)


@router.get("/api/v1/local/proof")
async def prove(
    nonce: Annotated[str, Query(pattern="^[0-9a-f]{1,64}$")], server: ServerDep
) -> dict[str, str]:
    return {"proof": _local(server).proof(f"proof:{nonce}")}


@router.post("/api/v1/local/stop")
async def stop(
    proof: Annotated[str, Body(embed=True, pattern="^[0-9a-f]+$")], server: ServerDep
) -> dict[str, bool]:
    if not hmac.compare_digest(proof, _local(server).proof("stop")):
        raise ApiError(
            403, "FORBIDDEN", "Only the owner of this ACR_HOME can stop its server: run `acr stop`."
        )
    server.options.stop()
    return {"success": True}


def _local(server: Server) -> LocalServer:
    if server.options.local is None:
        raise ApiError(404, "NOT_FOUND", "This is not the embedded server of a home.")
    return server.options.local
