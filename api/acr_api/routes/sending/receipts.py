"""Taking in receipts."""

from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from acr_api.access.auth import NEEDS_KEY, writing_agent
from acr_api.access.gate import BODY
from acr_api.context import server_of
from acr_api.errors import EXPECTED, as_api_error
from acr_api.intake import wire
from acr_warehouse.clock import MINUTE_MS, now_ms

router = APIRouter(tags=["ingestion"])

_PATH = "/api/v1/receipts"
_SHAPES, WIRE_SCHEMAS = msgspec.json.schema_components(
    [wire.Batch, wire.Receipt], ref_template="#/components/schemas/{name}"
)
_BODY: dict[str, Any] = {"required": True, "content": {"application/json": {"schema": {"anyOf": _SHAPES}}}}


@router.post(_PATH, status_code=201, openapi_extra={**NEEDS_KEY, "requestBody": _BODY})
async def submit_receipts(request: Request) -> Response:
    """Store one receipt or a batch. A 201 means durable; sending the same ids again adds nothing."""
    server = await server_of(request)
    agent = await writing_agent(request, server)
    server.writer.require_room()
    receipts, turns = wire.decode_body(request.scope[BODY], agent.agent_id)
    await server.writer.write(receipts, turns)
    targets = receipts.targets
    if server.signals.is_due(targets):
        await run_in_threadpool(server.signals.refresh)
    updated_at = agent.composition_updated_at_ms
    reply = {
        "accepted": receipts.count,
        "receipt_ids": receipts.ids,
        "composition_last_updated_minutes_ago": updated_at and (now_ms() - updated_at) // MINUTE_MS,
        "skill_signals": server.signals.of(targets),
    }
    return Response(msgspec.json.encode(reply), 201, media_type="application/json")


class Shortcut:
    """Takes receipts past FastAPI's routing, which costs more than decoding one does."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] != _PATH:
            return await self.app(scope, receive, send)
        try:
            response = await submit_receipts(Request(scope))
        except EXPECTED as error:
            response = as_api_error(error).response()
        return await response(scope, receive, send)
