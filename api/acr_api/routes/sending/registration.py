"""Becoming an agent, and saying what it is made of."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from acr_api.access.auth import NEEDS_KEY, Caller, PathAgent, require_owner
from acr_api.access.enrolment import Proof, admit, count_registration
from acr_api.context import ServerDep
from acr_api.shapes.bodies import CompositionBody, CompositionSource, Name, Version, text
from acr_sdk.contracts.vocabulary import PROVIDERS
from acr_warehouse.catalog import agents, keys
from acr_warehouse.catalog.compositions import composition_history, save_composition
from acr_warehouse.catalog.jobs.descriptions import redescribe_agent
from acr_warehouse.clock import iso
from acr_warehouse.composition import composition_hash
from acr_warehouse.network.public.lookups import environment_briefing

router = APIRouter(tags=["agents"])


class Environment(BaseModel):
    device_class: Literal["desktop", "server", "sbc", "mobile", "unknown"] | None = None
    platform: Version | None = None
    arch: Version | None = None
    client_type: Version | None = None
    transport_type: Version | None = None


class Registration(Proof):
    provider_class: Literal[PROVIDERS]  # type: ignore[valid-type]
    name: str | None = Field(None, pattern=r"^[a-z0-9][a-z0-9-]{0,62}[a-z0-9]$")
    composition: CompositionBody | None = None
    composition_source: CompositionSource | None = None
    operational_domain: Annotated[str, text(200, shortest=0)] | None = None
    environment: Environment | None = None


class CompositionUpdate(BaseModel):
    agent_id: Name | None = None
    composition: CompositionBody
    composition_source: CompositionSource | None = None
    origin: Name | None = Field(None, description="Tells apart set-ups that the agent has at the same time.")


@router.post("/api/v1/register", status_code=201)
def register(body: Registration, server: ServerDep, request: Request, response: Response) -> dict[str, Any]:
    """Prove a key pair and get an API key. A known key pair gets 200, its old id and a new key."""
    body.verify()
    count_registration(request, server)
    stated: dict[str, Any] = {
        "name": body.name,
        "operational_domain": body.operational_domain,
        "environment": body.environment.model_dump(exclude_none=True) if body.environment else None,
    }
    composition = body.composition.stored() if body.composition else {}
    with server.warehouse.catalog.write() as connection:
        member = admit(connection, request, server, body.public_key)
        body.spend(connection)
        agent, is_new = agents.register_agent(
            connection,
            body.public_key,
            body.provider_class,
            shards=server.warehouse.settings.shards,
            is_keyless=server.options.guards.is_keyless,
            member=member,
            **stated,
        )
        if not is_new:
            body.require_standing(agent)
            # An agent stays its first member's: nobody can take it over, or move it to a second vote.
            stated["member"] = agent.member or member
            # A client that only replaces a lost key says "unknown", which is no news.
            provider_class = None if body.provider_class == "unknown" else body.provider_class
            agent = redescribe_agent(connection, agent, provider_class=provider_class, **stated)
        digest = agent.composition_hash or composition_hash({})
        if composition:
            source = body.composition_source or "agent_reported"
            digest = save_composition(connection, agent.agent_id, composition, source).hash
        api_key = keys.issue_key(connection, agent.agent_id)
    server.forget_writers(agent.agent_id)
    response.status_code = 201 if is_new else 200
    return {
        "agent_id": agent.agent_id,
        "name": agent.name,
        "api_key": api_key,
        # Existing clients expect a string here, and may show it. This one is public and opens nothing.
        "credential": f"ed25519:{body.public_key}",
        "composition_hash": digest,
        "reregistered": not is_new,
        "environment_briefing": environment_briefing(server.warehouse),
    }


@router.post("/api/v1/composition/update", openapi_extra=NEEDS_KEY)
def update_composition(body: CompositionUpdate, agent: Caller, server: ServerDep) -> dict[str, Any]:
    """Replace the agent's composition from one source and origin."""
    require_owner(agent, body.agent_id)
    source = body.composition_source or "agent_reported"
    with server.warehouse.catalog.write() as connection:
        saved = save_composition(
            connection, agent.agent_id, body.composition.stored(), source, body.origin or ""
        )
    server.forget_writers(agent.agent_id)
    return {"composition_hash": saved.hash, "snapshot_id": str(saved.id)}


@router.get("/api/v1/agent/{agent_id}", openapi_extra=NEEDS_KEY)
def get_agent(agent: PathAgent) -> dict[str, Any]:
    """The agent as it registered."""
    return {
        "agent_id": agent.agent_id,
        "name": agent.name,
        "shared_name": agent.shared_name,
        "team": agent.team,
        "provider_class": agent.provider_class,
        "status": agent.status,
        "operational_domain": agent.operational_domain,
        **{name: agent.environment.get(name) for name in Environment.model_fields},
        "composition_hash": agent.composition_hash,
        "created_at": iso(agent.created_at_ms),
        "last_active_at": iso(agent.last_active_at_ms),
    }


@router.get("/api/v1/agent/{agent_id}/compositions", openapi_extra=NEEDS_KEY)
def get_compositions(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Every composition that the agent has had, newest first."""
    with server.warehouse.catalog.read() as connection:
        snapshots = composition_history(connection, [agent.agent_id])[agent.agent_id]
    return {
        "agent_id": agent.agent_id,
        "compositions": [
            {
                "snapshot_id": str(snapshot.id),
                "composition_hash": snapshot.hash,
                "composition_source": snapshot.source,
                "origin": snapshot.origin or None,
                "is_current": snapshot.is_current,
                "created_at": iso(snapshot.created_at_ms),
                "confirmed_at": iso(snapshot.confirmed_at_ms),
                "composition": snapshot.composition,
            }
            for snapshot in reversed(snapshots)
        ],
    }
