"""Says what a server is told about this machine."""

from collections.abc import Mapping
from typing import Any

from acr_cli.terminal import plain, table
from acr_hook.shipping.introduction import chosen
from acr_sdk.delivery.connection import Connection
from acr_sdk.settings import env

_ALWAYS = (
    "tool and program names, times, outcomes and sizes; host, model and tokens; hashed session ids",
    "the names of your MCP servers and skills, and each skill's hash",
)


def what_is_shared(connection: Connection, agent: Mapping[str, Any]) -> list[str]:
    """The name and the team are as the server has them."""
    choices = chosen(connection)

    def said(choice: str, value: str | None) -> str:
        return (value or "not shared") + (f"  (by {choices[choice][1]})" if choice in choices else "")

    rows = [("name", said("name", agent.get("shared_name"))), ("team", said("team", agent.get("team")))]
    if connection.remote_url is None:
        heading = "Nothing leaves this machine."
        return [heading, *table(rows, "ll")] if agent.get("shared_name") or agent.get("team") else [heading]
    is_shared = choices.get("share_project", (False,))[0]
    rows.append(("project", said("share_project", "each call's folder name, never a path" * is_shared)))
    rows += [("label", env.label)] if env.label else []
    rows += zip(("calls", "set-up"), _ALWAYS, strict=True)
    return [plain(f"Shared with {connection.remote_url}:"), *table(rows, "ll")]
