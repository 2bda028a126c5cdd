"""What the agent says it is made of."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from acr_mcp.agent import Agent
from acr_mcp.answer import Answer
from acr_mcp.arguments import Provider, Text
from acr_mcp.wording import pick
from acr_sdk.contracts.formatting import counted
from acr_sdk.delivery.home import read_record, write_record

SETTINGS_NAME = "mcp.json"
SETTINGS_FORMAT = 1


class Part(BaseModel, extra="forbid", defer_build=True):
    id: str
    name: str | None = None
    version: str | None = None


class SubComponent(Part):
    type: str | None = None


class Component(Part):
    hash: str | None = None
    sub_components: list[SubComponent] | None = None


class Composition(BaseModel, extra="forbid", defer_build=True):
    mcps: list[str] | None = None
    tools: list[str] | None = None
    skills: list[str] | None = None
    skill_hashes: list[str] | None = None
    skill_components: list[Component] | None = None
    mcp_components: list[Component] | None = None
    api_components: list[Component] | None = None
    tool_components: list[Component] | None = None


def register_agent(
    agent: Agent,
    provider_class: Provider,
    name: Annotated[Text | None, Field(description="Lowercase letters, digits and hyphens.")] = None,
    operational_domain: Text | None = None,
    skills: list[str] | None = None,
    skill_hashes: list[str] | None = None,
    skill_components: list[Component] | None = None,
    mcp_components: list[Component] | None = None,
    api_components: list[Component] | None = None,
    tool_components: list[Component] | None = None,
) -> Answer:
    """Give this agent a name, a provider and a composition. It is registered already, and keeps its id."""
    composition = Composition(
        skills=skills,
        skill_hashes=skill_hashes,
        skill_components=skill_components,
        mcp_components=mcp_components,
        api_components=api_components,
        tool_components=tool_components,
    )
    reply = agent.connection.register(
        {
            "provider_class": provider_class,
            "name": name,
            "operational_domain": operational_domain,
            "composition": _to_send(agent, composition),
        }
    )
    # The reply holds a key, which must not reach the model.
    return Answer(
        f"You are {reply['name']} ({reply['agent_id']}).",
        **pick(reply, "agent_id", "name", "composition_hash"),
    )


def update_composition(agent: Agent, composition: Composition) -> Answer:
    """Declare all the MCP servers, skills, APIs and tools that you have, in place of your last declaration.

    You are then notified of signals about them. What hooks discover is kept apart.
    """
    sent = _to_send(agent, composition)
    reply = agent.connection.request("POST", "/api/v1/composition/update", body={"composition": sent})
    count = sum(map(len, sent.values()))
    return Answer(
        f"Declared {counted(count, 'component')}.", component_count=count, **pick(reply, "composition_hash")
    )


def configure_deep_composition(agent: Agent, enabled: bool) -> Answer:
    """Choose whether declarations from this machine's MCP server include sub_components. On by default."""
    write_record(agent.home / SETTINGS_NAME, SETTINGS_FORMAT, {"deep_composition": enabled})
    effect = "include" if enabled else "leave out"
    return Answer(
        f"Later declarations {effect} sub-components. Earlier ones stay as they are.", enabled=enabled
    )


def _to_send(agent: Agent, composition: Composition) -> dict[str, list[Any]]:
    sent = composition.model_dump(exclude_none=True)
    settings = read_record(agent.home / SETTINGS_NAME, SETTINGS_FORMAT) or {}
    if not settings.get("deep_composition", True):
        for item in (item for items in sent.values() for item in items if isinstance(item, dict)):
            item.pop("sub_components", None)
    return sent
