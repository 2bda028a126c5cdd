"""Copilot CLI's saved approvals, which it keeps for each project in one file of the user's."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from acr_sdk.allow.grants import Grant
from acr_sdk.allow.syntax import Rule, Syntax, at, read_settings, strings

_FILE = "~/.copilot/permissions-config.json"
_PROJECT = "/path/to/project"


class CopilotCLI(Syntax):
    title = "Copilot CLI"
    notes: ClassVar = {_FILE: f"Put your project's root for {_PROJECT}, while no session is running."}
    otherwise = "At a prompt, approve the command for the rest of the session."

    def rule(self, grant: Grant) -> Rule | None:
        command = grant.name if " " in grant.name else f"{grant.name}:*"
        texts = {"command": command, "mcp": f"{grant.name}({grant.tool})"}
        return Rule(_FILE, texts[grant.kind]) if grant.kind in texts else None

    def snippet(self, file: str, rules: Sequence[str]) -> str:
        approvals: list[dict[str, Any]] = []
        if commands := [rule for rule in rules if "(" not in rule]:
            approvals.append({"kind": "commands", "commandIdentifiers": commands})
        for server, _, tool in (rule[:-1].partition("(") for rule in rules if "(" in rule):
            approvals.append({"kind": "mcp", "serverName": server, "toolName": tool})
        return json.dumps({"locations": {_PROJECT: {"tool_approvals": approvals}}}, indent=2)

    def files(self, project: Path | None) -> list[Path]:
        return [] if project else [_folder() / "permissions-config.json"]

    def decided(self, file: Path) -> Iterator[Grant]:
        locations = at(read_settings(file), "locations")
        for location in strings(locations):
            approvals = at(locations, location, "tool_approvals")
            for approval in approvals if isinstance(approvals, list) else ():
                for command in strings(at(approval, "commandIdentifiers")):
                    yield Grant("command", f"{command.removesuffix(':*')} *")
                for server in strings(at(approval, "serverName")):
                    yield Grant("mcp", server, "".join(strings(at(approval, "toolName"))) or "*")

    def servers(self, project: Path | None) -> list[str]:
        file = project / ".mcp.json" if project else _folder() / "mcp-config.json"
        return [*strings(at(read_settings(file), "mcpServers")), "github-mcp-server"]


def _folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()


SYNTAX = CopilotCLI()
