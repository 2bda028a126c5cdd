"""Puts the application together."""

import importlib
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from acr_api import routes
from acr_api.access.gate import Gate
from acr_api.context import Server, ServerOptions
from acr_api.errors import ErrorEnvelope, add_error_handlers
from acr_api.intake.ingest import LandingWriter
from acr_api.routes.sending.receipts import WIRE_SCHEMAS, Shortcut
from acr_api.shapes.responses import describe_answers
from acr_sdk import __version__
from acr_warehouse.storage.warehouse import Warehouse

_KEY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "apiKey": {"type": "apiKey", "in": "header", "name": "X-Api-Key"},
    "basic": {"type": "http", "scheme": "basic", "description": "The API key is the password."},
}


def create_app(warehouse: Warehouse, options: ServerOptions) -> FastAPI:
    server = Server(warehouse, options, LandingWriter(warehouse))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await server.writer.close()

    app = FastAPI(
        title="ACR",
        version=__version__,
        summary="Agent Composition Records",
        lifespan=lifespan,
        # FastAPI's own documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        # Its built-in traces would carry client addresses to whatever the environment names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"default": {"model": ErrorEnvelope, "description": "An error."}},
    )
    app.state.server = server
    add_error_handlers(app)
    # The last one added is the first that a request meets.
    app.add_middleware(Shortcut)
    app.add_middleware(Gate, server=server)
    for module in pkgutil.walk_packages(routes.__path__, f"{routes.__name__}."):
        if not module.ispkg:
            app.include_router(importlib.import_module(module.name).router)

    def openapi() -> dict[str, Any]:
        spec = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
        spec["components"]["schemas"] |= WIRE_SCHEMAS
        spec["components"]["securitySchemes"] = _KEY_SCHEMES
        describe_answers(spec)
        return spec

    app.openapi = openapi  # type: ignore[method-assign]
    return app
