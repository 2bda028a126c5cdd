"""Claude Code's `permissions`: https://code.claude.com/docs/en/permissions"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from acr_sdk.allow.grants import Grant
from acr_sdk.allow.syntax import Rule, Syntax, at, read_settings, strings

_USER, _PROJECT = "~/.claude/settings.json", ".claude/settings.local.json"
_WHOLE_PROJECT = ("*", "**", "/**", "./**", "**/*", "//**", "~/**")
_EDITS = (Grant("edit"), Grant("write"))


class ClaudeCode(Syntax):
    title = "Claude Code"
    notes: ClassVar = dict.fromkeys((_USER, _PROJECT), "If it has an allow list already, add to that.")
    otherwise = "Allow the exact commands that you trust in /permissions, or confine them with /sandbox."

    def rule(self, grant: Grant) -> Rule | None:
        if grant in _EDITS:
            # `Write(path)` is never consulted, and the mode `acceptEdits` lets `rm` through.
            return Rule(_PROJECT, "Edit(/**)")
        texts = {
            "command": f"Bash({grant.name} *)",
            "search": "WebSearch",
            "site": f"WebFetch(domain:{grant.name})",
            "mcp": f"mcp__{grant.name}__{grant.tool}",
        }
        return Rule(_USER, texts[grant.kind])

    def snippet(self, file: str, rules: Sequence[str]) -> str:
        return json.dumps({"permissions": {"allow": list(rules)}}, indent=2)

    def files(self, project: Path | None) -> list[Path]:
        if project:
            return [project / ".claude" / "settings.json", project / _PROJECT]
        return [Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "settings.json"]

    def decided(self, file: Path) -> Iterator[Grant]:
        permissions = at(read_settings(file), "permissions")
        if at(permissions, "defaultMode") in ("acceptEdits", "bypassPermissions"):
            yield from _EDITS
        for rule in (rule for key in ("allow", "ask", "deny") for rule in strings(at(permissions, key))):
            tool, _, inside = rule.removesuffix(")").partition("(")
            inside = inside or "*"
            if tool == "Bash":
                yield Grant("command", f"{inside[:-2]} *" if inside.endswith(":*") else inside)
            elif tool == "Edit" and inside in _WHOLE_PROJECT:
                yield from _EDITS
            elif tool == "WebSearch":
                yield Grant("search")
            elif tool == "WebFetch":
                yield Grant("site", inside.removeprefix("domain:"))
            elif tool.startswith("mcp__"):
                server, _, name = tool.removeprefix("mcp__").partition("__")
                yield Grant("mcp", server, name or "*")
            else:
                yield Grant("other", rule)

    def servers(self, project: Path | None) -> list[str]:
        state = _state()
        scopes = (
            [at(state, "projects", project.as_posix()), read_settings(project / ".mcp.json")]
            if project
            else []
        )
        return [name for scope in scopes or [state] for name in strings(at(scope, "mcpServers"))]

    def known_projects(self) -> list[Path]:
        return list(map(Path, strings(at(_state(), "projects"))))


def _state() -> Any:
    return read_settings(Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~").expanduser() / ".claude.json")


SYNTAX = ClaudeCode()
