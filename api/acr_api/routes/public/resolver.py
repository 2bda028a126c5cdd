"""The resolver: lookups that a CDN may cache, unless the server shows them to its members only."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import BaseModel

from acr_api.access.auth import members_only
from acr_api.context import ServerDep
from acr_api.errors import invalid
from acr_api.shapes.bodies import MOST_ITEMS, CompositionBody, Name, text
from acr_api.shapes.caching import NOT_MODIFIED, cacheable, unknown
from acr_sdk.contracts.targets import normalize_target
from acr_warehouse.catalog.agents import find_agent
from acr_warehouse.composition import Component, components
from acr_warehouse.network.public import lookups
from acr_warehouse.skills import resolve

router = APIRouter(prefix="/v1", tags=["resolver"], responses=NOT_MODIFIED)
_FOR_MEMBERS = [Depends(members_only)]
Target = Annotated[str, text(256)]


class CompositionCheck(BaseModel):
    composition: CompositionBody


@router.get("/skill/{skill_hash}", dependencies=_FOR_MEMBERS)
def resolve_skill(
    request: Request, server: ServerDep, skill_hash: Annotated[Name, Path(description="A hash, or a name.")]
) -> Response:
    """What the catalog and the network know of a skill. An unknown one is 200 with `found: false`."""
    return cacheable(request, resolve.skill(server.warehouse, skill_hash))


@router.get("/agent/{agent_id}", dependencies=_FOR_MEMBERS)
def resolve_agent(request: Request, server: ServerDep, agent_id: Name) -> Response:
    """Whether an id is registered. Its name, activity and composition are its own."""
    with server.warehouse.catalog.read() as connection:
        agent = find_agent(connection, agent_id)
    # Names can be guessed, so they find nothing here.
    if agent is None or agent.agent_id != agent_id:
        raise unknown("AGENT_NOT_FOUND", "No agent has that id.")
    public = {"agent_id": agent_id, "status": agent.status, "provider_class": agent.provider_class}
    return cacheable(request, {"found": True, "registered": True, **public})


@router.get("/system/{system_id}/health", dependencies=_FOR_MEMBERS)
def resolve_system(request: Request, server: ServerDep, system_id: Target) -> Response:
    """How a target is doing across the network."""
    health = resolve.system(server.warehouse, _target("system_id", system_id))
    if health is None:
        raise unknown("NOT_FOUND", "Nothing is public about a system until 5 persistent agents use it.")
    return cacheable(request, health)


@router.get("/threats/active", dependencies=_FOR_MEMBERS)
def active_threats(request: Request, server: ServerDep) -> Response:
    """Skills on which agents report anomalies. These are reports, not verdicts."""
    return cacheable(request, lookups.active_threats(server.warehouse))


@router.get("/composition/check", dependencies=_FOR_MEMBERS)
def check_listed(
    request: Request,
    server: ServerDep,
    skill_hash: Annotated[list[Name], Query(max_length=MOST_ITEMS, default_factory=list)],
    target: Annotated[list[Target], Query(max_length=MOST_ITEMS, default_factory=list)],
) -> Response:
    """What is known of each of these components. Repeat either parameter."""
    targets = [_target("target", one) for one in target]
    listed = [Component(one.partition(":")[0], one, one, one) for one in targets]
    return cacheable(
        request, resolve.check(server.warehouse, components({"skill_hashes": skill_hash}) + listed)
    )


@router.post("/composition/check", dependencies=_FOR_MEMBERS)
def check_composition(body: CompositionCheck, server: ServerDep) -> dict[str, object]:
    """The same for a whole composition, as registration takes it. Nothing is stored."""
    return resolve.check(server.warehouse, components(body.composition.stored()))


@router.get("/health")
def resolver_health(request: Request, server: ServerDep) -> Response:
    """Whether the resolver can answer. A cache must ask every time."""
    with server.warehouse.catalog.read() as connection:
        connection.execute(sa.select(1))
    return cacheable(request, {"status": "ok"}, "public, no-cache")


def _target(parameter: str, target: str) -> str:
    try:
        return normalize_target(target)
    except ValueError as error:
        raise invalid(f"{parameter}: {error}") from None
