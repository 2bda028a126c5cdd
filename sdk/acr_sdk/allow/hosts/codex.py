"""Codex's rules (https://developers.openai.com/codex/rules), and the approval mode of an MCP tool."""

import ast
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import ClassVar

from acr_sdk.allow.grants import LOOKING_COMMANDS, Grant
from acr_sdk.allow.syntax import Rule, Syntax, at, read_settings, read_text, strings

_RULES, _CONFIG = "~/.codex/rules/default.rules", "~/.codex/config.toml"
_MOST_ALTERNATIVES = 1000


class Codex(Syntax):
    title = "Codex"
    notes: ClassVar = {_RULES: "Codex runs these outside its sandbox, so only commands that look are here."}
    otherwise = (
        "If they ask because the sandbox stops them, give it the folder that they need: "
        "sandbox_workspace_write.writable_roots in ~/.codex/config.toml."
    )

    def rule(self, grant: Grant) -> Rule | None:
        if grant.kind == "command" and grant.name in LOOKING_COMMANDS:
            return Rule(_RULES, f'prefix_rule(pattern={json.dumps(grant.name.split())}, decision="allow")')
        if grant.kind == "mcp":
            return Rule(
                _CONFIG, f'[mcp_servers."{grant.name}".tools."{grant.tool}"]\napproval_mode = "approve"'
            )
        return None

    def files(self, project: Path | None) -> list[Path]:
        folder = (
            project / ".codex" if project else Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
        )
        return [folder / "config.toml", *sorted(folder.glob("rules/*.rules"))]

    def decided(self, file: Path) -> Iterator[Grant]:
        if file.suffix == ".rules":
            yield from _prefixes(read_text(file))
            return
        servers = at(read_settings(file), "mcp_servers")
        for name in strings(servers):
            if at(servers, name, "default_tools_approval_mode") in ("approve", "prompt"):
                yield Grant("mcp", name, "*")
            tools = at(servers, name, "tools")
            yield from (Grant("mcp", name, one) for one in strings(tools) if at(tools, one, "approval_mode"))

    def servers(self, project: Path | None) -> list[str]:
        return strings(at(read_settings(self.files(project)[0]), "mcp_servers"))


def _prefixes(starlark: str) -> Iterator[Grant]:
    """Starlark's syntax is a part of Python's. It is parsed, and never run."""
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(starlark)):
            if isinstance(node, ast.keyword) and node.arg == "pattern":
                with suppress(ValueError, TypeError):
                    choices = product(*map(strings, ast.literal_eval(node.value)))
                    for words in islice(choices, _MOST_ALTERNATIVES):
                        yield Grant("command", " ".join([*words, "*"]))


SYNTAX = Codex()
