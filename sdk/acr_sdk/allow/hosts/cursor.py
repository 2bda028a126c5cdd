"""Cursor's allowlists: https://cursor.com/docs/reference/permissions"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from acr_sdk.allow.grants import Grant
from acr_sdk.allow.syntax import Rule, Syntax, at, read_settings, strings

_FILE = "~/.cursor/permissions.json"


class Cursor(Syntax):
    title = "Cursor"
    notes: ClassVar = {_FILE: "A list here replaces the one in Cursor Settings, so copy that one in too."}
    otherwise = "Let commands run in Cursor's sandbox, under Cursor Settings, Agents."

    def rule(self, grant: Grant) -> Rule | None:
        texts = {"command": grant.name, "mcp": f"{grant.name}:{grant.tool}"}
        return Rule(_FILE, texts[grant.kind]) if grant.kind in texts else None

    def snippet(self, file: str, rules: Sequence[str]) -> str:
        lists: dict[str, list[str]] = {}
        for rule in rules:
            lists.setdefault("mcpAllowlist" if ":" in rule else "terminalAllowlist", []).append(rule)
        return json.dumps(lists, indent=2)

    def files(self, project: Path | None) -> list[Path]:
        return [(project or Path.home()) / ".cursor" / "permissions.json"]

    def decided(self, file: Path) -> Iterator[Grant]:
        settings = read_settings(file)
        for entry in strings(at(settings, "terminalAllowlist")):
            yield Grant("command", entry.replace(":", " ", 1) if ":" in entry else f"{entry} *")
        for entry in strings(at(settings, "mcpAllowlist")):
            server, _, tool = entry.partition(":")
            yield Grant("mcp", server, tool)

    def servers(self, project: Path | None) -> list[str]:
        return strings(at(read_settings(self.files(project)[0].with_name("mcp.json")), "mcpServers"))


SYNTAX = Cursor()
