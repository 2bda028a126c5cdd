"""What a running server is made of, as routes reach it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from acr_api.guards import Guards, RateLimit
from acr_api.intake.ingest import LandingWriter
from acr_sdk.delivery.local_server import LocalServer
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.network.public.lookups import BatchSignals
from acr_warehouse.storage.warehouse import Warehouse


@dataclass(frozen=True)
class ServerOptions:
    # Set when this is the loopback server of an ACR_HOME.
    local: LocalServer | None = None
    guards: Guards = field(default_factory=Guards)
    # Ends the process gracefully.
    stop: Callable[[], None] = lambda: None


@dataclass
class Server:
    warehouse: Warehouse
    options: ServerOptions
    writer: LandingWriter
    last_request_at: float = field(default_factory=time.monotonic)
    # Key to owner and time of lookup: see `auth.writing_agent`.
    recent_writers: dict[str, tuple[Agent, float]] = field(default_factory=dict)
    # Another object after each `forget_writers`.
    writer_changes: object = None

    def __post_init__(self) -> None:
        self.signals = BatchSignals(self.warehouse)
        guards = self.options.guards
        self.request_limit = RateLimit(guards.requests_per_minute, "requests for each agent")
        self.registration_limit = RateLimit(guards.registrations_per_minute, "registrations for each address")

    def forget_writers(self, *agent_ids: str) -> None:
        """After a change to these agents or their keys."""
        self.writer_changes = object()
        for key, (owner, _) in list(self.recent_writers.items()):
            if owner.agent_id in agent_ids:
                self.recent_writers.pop(key, None)


async def server_of(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


ServerDep = Annotated[Server, Depends(server_of)]
