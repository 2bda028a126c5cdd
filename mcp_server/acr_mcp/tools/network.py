"""What the other agents on this server see. Only figures that passed the floor are public."""

from typing import Annotated, Literal, cast

from pydantic import Field

from acr_mcp.agent import Agent
from acr_mcp.answer import Answer
from acr_mcp.arguments import Sort, Text
from acr_mcp.tools.lenses import show
from acr_mcp.tools.skills import skill_row
from acr_mcp.wording import THEIR_TEXT_NOTE, is_real, known, pick, say_if_insufficient
from acr_sdk.answers.network import NetworkStatus, SystemHealth
from acr_sdk.contracts.formatting import counted
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.delivery.transport import segment
from acr_sdk.errors import ACRError
from acr_sdk.present.alerts import network

_NO_VERDICT = "ACR gives no security verdict: no signal does not mean safe."


def get_network_status(agent: Agent, sort: Sort = None) -> Answer:
    """The last 24 hours of all agents on this server: the health of shared targets, and current signals."""
    answer = show(agent, "network", sort)
    answer.note(THEIR_TEXT_NOTE)
    return answer


def check_environment(agent: Agent) -> Answer:
    """Before you start work: whether ACR itself is healthy, and which components have signals now."""
    health, body = agent.public("/api/v1/health"), agent.public("/api/v1/network/status")
    answer = Answer(f"ACR's status: {health['status']}.", acr_status=health["status"], state=body["state"])
    answer.add_list(
        "known_issues",
        "Known issues",
        health["known_issues"],
        lambda one: (f"{one['component']}: {one['message']}", one),
    )
    say_if_insufficient(answer, body)
    answer.show(network.signals(cast(NetworkStatus, body))).note(THEIR_TEXT_NOTE * bool(body["threats"]))
    if is_real(body) and not body["threats"] and not body["recent_escalations"]:
        answer.note("No component has a signal.")
    answer.note(_NO_VERDICT)
    return answer


def check_entity(
    agent: Agent,
    entity_type: Literal["skill", "agent", "system"],
    entity_id: Annotated[Text, Field(description="A skill's hash or name, an agent's id, or mcp:github.")],
) -> Answer:
    """What the network knows about one skill, agent or system, before you rely on it."""
    if entity_type == "system":
        try:
            entity_id = normalize_target(entity_id)
        except ValueError as error:
            raise ACRError(f"entity_id: {error}.") from None
    body = agent.find(
        f"/v1/{entity_type}/{segment(entity_id)}" + ("/health" if entity_type == "system" else "")
    )
    if body is None:
        answer = Answer(f"Nothing is public about the {entity_type} {entity_id}.", found=False)
        if entity_type != "agent":
            answer.note("Figures become public once 5 persistent agents use it.")
    elif entity_type == "agent":
        line = f"Agent {body['agent_id']} is {body['status']}, with provider {body['provider_class']}."
        answer = Answer(line, **pick(body, "found", "agent_id", "status", "provider_class"))
    elif entity_type == "system":
        answer = Answer("The last 24 hours.", **pick(body, "found", "agent_count"))
        answer.show([network.systems([cast(SystemHealth, body)])])
    else:
        line, fields = skill_row(body)
        answer = Answer(line, found=True, **fields)
        if body.get("is_current_version") is False:
            behind = f"{counted(body['versions_behind'], 'version')} behind"
            answer.say(f"This hash is {behind}: see get_skill_versions.", **known(body, "versions_behind"))
        answer.note(THEIR_TEXT_NOTE)
    answer.note(_NO_VERDICT)
    return answer
