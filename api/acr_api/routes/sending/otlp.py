"""OTLP over HTTP, at the paths that exporters use by default."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from acr_api.access.auth import NEEDS_KEY, writing_agent
from acr_api.context import server_of
from acr_api.errors import ApiError, as_api_error
from acr_api.otlp import PATHS
from acr_warehouse.errors import StorageError

router = APIRouter(tags=["ingestion"])
_TRACES, _LOGS = PATHS
_ENCODINGS: dict[str, Any] = {
    "application/json": {"schema": {"type": "object"}},
    "application/x-protobuf": {"schema": {"type": "string", "format": "binary"}},
}
_DESCRIBED: dict[str, Any] = {
    "openapi_extra": {**NEEDS_KEY, "requestBody": {"required": True, "content": _ENCODINGS}},
    "responses": {
        200: {"description": "Stored durably, but for what `partialSuccess` counts.", "content": _ENCODINGS},
        "default": {"description": "A google.rpc.Status, in the request's encoding.", "content": _ENCODINGS},
    },
}


@router.post(_TRACES, **_DESCRIBED)
async def export_traces(request: Request) -> Response:
    """GenAI `execute_tool` spans and MCP client spans become receipts. Other spans are dropped."""
    return await _export(request, is_traces=True)


@router.post(_LOGS, **_DESCRIBED)
async def export_logs(request: Request) -> Response:
    """Claude Code's tool events become receipts. Other records are dropped."""
    return await _export(request, is_traces=False)


async def _export(request: Request, *, is_traces: bool) -> Response:
    from acr_api.otlp import encoding, exports

    server, content_type = await server_of(request), request.headers.get("content-type", "")
    read = exports.read_traces if is_traces else exports.read_logs
    try:
        agent = await writing_agent(request, server)
        server.writer.require_room()
        rows, reply = await run_in_threadpool(read, await request.body(), content_type, agent.agent_id)
        if rows.count:
            await server.writer.write(rows)
    except (ApiError, StorageError) as error:
        return encoding.error_response(as_api_error(error), content_type)
    return encoding.response(reply, content_type)
