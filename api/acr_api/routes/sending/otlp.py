"""OTLP over HTTP, at the paths that exporters use by default."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from acr_api.access.auth import NEEDS_KEY, PathAgent, writing_agent
from acr_api.context import ServerDep, server_of
from acr_api.errors import ApiError, as_api_error
from acr_api.otlp import PATHS
from acr_warehouse.catalog.telemetry_senders import find_senders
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
    """Tool spans become receipts, and model spans turns. Other spans are dropped."""
    return await _export(request, is_traces=True)


@router.post(_LOGS, **_DESCRIBED)
async def export_logs(request: Request) -> Response:
    """The events of Claude Code, Codex and Gemini CLI become receipts and turns. Others are dropped."""
    return await _export(request, is_traces=False)


@router.get("/api/v1/agent/{agent_id}/telemetry", openapi_extra=NEEDS_KEY)
def get_telemetry(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """When each service last exported, gave a call or a turn, and had a record rejected. To the minute."""
    with server.warehouse.catalog.read() as connection:
        return {"senders": find_senders(connection, agent.agent_id)}


async def _export(request: Request, *, is_traces: bool) -> Response:
    from acr_api.otlp import encoding, exports, senders

    server, content_type = await server_of(request), request.headers.get("content-type", "")
    read = exports.read_traces if is_traces else exports.read_logs
    try:
        agent = await writing_agent(request, server)
        server.writer.require_room()
        export = await run_in_threadpool(read, await request.body(), content_type, agent.agent_id)
        if export.calls.count or export.turns.count:
            await server.writer.write(export.calls, export.turns)
        catalog = server.warehouse.catalog
        warning = await run_in_threadpool(senders.note_senders, catalog, agent.agent_id, export.found)
    except (ApiError, StorageError) as error:
        return encoding.error_response(as_api_error(error), content_type)
    return encoding.response(export.reply(warning), content_type)
