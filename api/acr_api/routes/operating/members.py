"""Who takes part, as the operator decides: a token for each member, and the eviction of agents."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Path

from acr_api.access.auth import NEEDS_KEY, require_operator
from acr_api.context import ServerDep
from acr_api.errors import ApiError
from acr_api.shapes.bodies import Name
from acr_warehouse.catalog import members
from acr_warehouse.catalog.agents import Agent, agents, find_agent, list_agents
from acr_warehouse.clock import iso

router = APIRouter(prefix="/api/v1/operator", tags=["operations"], dependencies=[Depends(require_operator)])
Member = Annotated[
    str,
    Path(
        pattern=r"^\w[\w.@+-]{0,63}$",
        description="Any label of up to 64 letters, digits and `_.@+-`. Only the operator sees it.",
    ),
]
AgentName = Annotated[Name, Path(description="The agent's id or name.")]


@router.get("/members", openapi_extra=NEEDS_KEY)
def list_members(server: ServerDep) -> dict[str, Any]:
    """Everybody who was issued a token. Takes `ACR_OPERATOR_KEY`."""
    with server.warehouse.catalog.read() as connection:
        return {"members": members.list_members(connection)}


@router.post("/members/{member}/token", status_code=201, openapi_extra=NEEDS_KEY)
def issue_token(member: Member, server: ServerDep) -> dict[str, Any]:
    """Issue a member's enrolment token, in place of any earlier one. It is shown only this once."""
    with server.warehouse.catalog.write() as connection:
        token = members.issue_token(connection, member)
        others = sa.select(sa.func.count()).where(agents.c.member.is_(None), members.TAKES_PART)
        return {"member": member, "token": token, "agents_without_member": connection.scalar(others)}


@router.delete("/members/{member}/token", openapi_extra=NEEDS_KEY)
def revoke_token(member: Member, server: ServerDep) -> dict[str, Any]:
    """Revoke a member's token, and evict the member's agents."""
    with server.warehouse.catalog.write() as connection:
        evicted = members.revoke_token(connection, member)
    if evicted is None:
        raise ApiError(404, "NOT_FOUND", f"No member is called {member}.")
    server.forget_writers(*evicted)
    return {"member": member, "evicted": evicted}


@router.get("/agents", openapi_extra=NEEDS_KEY)
def list_fleet_agents(server: ServerDep) -> dict[str, Any]:
    """Every agent, oldest first, with its member. Takes `ACR_OPERATOR_KEY`."""
    with server.warehouse.catalog.read() as connection:
        found = sorted(list_agents(connection), key=lambda agent: agent.created_at_ms)
    return {"agents": [_described(agent) for agent in found]}


@router.post("/agents/{agent_id}/eviction", openapi_extra=NEEDS_KEY)
def evict_agent(agent_id: AgentName, server: ServerDep) -> dict[str, Any]:
    """End an agent's keys, links and vote. Its key pair cannot register again, and its data is kept."""
    with server.warehouse.catalog.write() as connection:
        agent = _find(connection, agent_id)
        members.evict(connection, agents.c.agent_id == agent.agent_id)
        agent = _find(connection, agent_id)
    server.forget_writers(agent.agent_id)
    return _described(agent)


@router.delete("/agents/{agent_id}/eviction", openapi_extra=NEEDS_KEY)
def readmit_agent(agent_id: AgentName, server: ServerDep) -> dict[str, Any]:
    """Let an agent's key pair register again, after an eviction or a rotation that shut it out."""
    with server.warehouse.catalog.write() as connection:
        members.readmit(connection, _find(connection, agent_id).agent_id)
        return _described(_find(connection, agent_id))


def _find(connection: sa.Connection, id_or_name: str) -> Agent:
    agent = find_agent(connection, id_or_name)
    if agent is None:
        raise ApiError(404, "AGENT_NOT_FOUND", "No agent has that id or name.")
    return agent


def _described(agent: Agent) -> dict[str, Any]:
    return {
        "agent_id": agent.agent_id,
        "name": agent.name,
        "shared_name": agent.shared_name,
        "team": agent.team,
        "member": agent.member,
        "provider_class": agent.provider_class,
        "status": "evicted" if agent.evicted_at_ms else agent.status,
        "registered_at": iso(agent.created_at_ms),
        "last_active_at": iso(agent.last_active_at_ms),
        "evicted_at": iso(agent.evicted_at_ms),
    }
