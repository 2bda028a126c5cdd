"""The agent and its counts."""

from acr_sdk.answers.setup import ProfileReport
from acr_sdk.contracts.formatting import counted
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Facts, Figure, Headline

TITLE = "Profile"
_KINDS = {"mcp_count": "MCP server", "skill_count": "skill", "api_count": "API", "tool_count": "tool"}


def present(body: ProfileReport) -> list[Block]:
    counts, sizes, delta = body["counts"], body["composition_summary"], body["composition_delta"]
    span = f"{words.when(counts['first_signal_at'], body)} to {words.when(counts['last_signal_at'], body)}"
    figures = [
        words.count("Tool calls", counts["total_receipts"], "total_receipts"),
        words.count("In the last 24 hours", counts["receipts_last_24h"], "receipts_last_24h"),
        words.count("Targets", counts["distinct_targets"], "distinct_targets"),
        words.count("Active days", counts["days_active"], "days_active", span),
    ]
    declared = ", ".join(counted(sizes[key], noun) for key, noun in _KINDS.items() if sizes[key])
    facts = [
        Figure("Name", body["name"], f"({body['agent_id']})"),
        Figure("Provider", body["provider_class"]),
        Figure("Domain", body["operational_domain"]),
        Figure("Registered", body["registered_at"], kind="time"),
        Figure("Declared", declared or "nothing", data={"composition": sizes}),
        Figure("Only the hook found", delta and delta["mcp_only"]),
        Figure("Only the agent declared", delta and delta["agent_only"]),
    ]
    return [Headline(figures), Facts("Agent", [fact for fact in facts if fact.value])]
