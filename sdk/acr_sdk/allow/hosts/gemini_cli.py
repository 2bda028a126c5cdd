"""Gemini CLI's policies: https://geminicli.com/docs/reference/policy-engine"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from acr_sdk.allow.grants import Grant
from acr_sdk.allow.syntax import Rule, Syntax, at, read_settings, strings

# Policies in a workspace are not read, so there is one file for all projects.
_FILE = "~/.gemini/policies/allowed.toml"
_SHELL = "run_shell_command"
_TOOLS = {Grant("edit"): "replace", Grant("write"): "write_file", Grant("search"): "google_web_search"}


class GeminiCLI(Syntax):
    title = "Gemini CLI"
    otherwise = "Choose to allow them for the session at the first prompt, and start it with --sandbox."

    def rule(self, grant: Grant) -> Rule | None:
        if grant.kind == "command":
            conditions = f'toolName = "{_SHELL}"\ncommandPrefix = "{grant.name}"'
        elif grant.kind == "mcp":
            conditions = f'mcpName = "{grant.name}"\ntoolName = "{grant.tool}"'
        elif grant in _TOOLS:
            conditions = f'toolName = "{_TOOLS[grant]}"'
        else:
            return None
        return Rule(_FILE, f'[[rule]]\n{conditions}\ndecision = "allow"\npriority = 100')

    def snippet(self, file: str, rules: Sequence[str]) -> str:
        return "\n\n".join(rules)

    def files(self, project: Path | None) -> list[Path]:
        folder = (project or Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser()) / ".gemini"
        return [folder / "settings.json", *([] if project else sorted(folder.glob("policies/*.toml")))]

    def decided(self, file: Path) -> Iterator[Grant]:
        settings = read_settings(file)
        if at(settings, "general", "defaultApprovalMode") == "auto_edit":
            yield from (Grant("edit"), Grant("write"))
        for older in strings(at(settings, "tools", "allowed")):
            tool, _, prefix = older.removesuffix(")").partition("(")
            yield from _grants(tool, [prefix] if prefix else [])
        rules = at(settings, "rule")
        for rule in rules if isinstance(rules, list) else []:
            tools = strings(at(rule, "toolName")) or ["*"]
            if any(at(rule, key) for key in ("argsPattern", "commandRegex", "modes", "toolAnnotations")):
                yield Grant("other", repr(rule))
            elif servers := strings(at(rule, "mcpName")):
                yield from (Grant("mcp", servers[0], tool) for tool in tools)
            else:
                yield from (
                    one for tool in tools for one in _grants(tool, strings(at(rule, "commandPrefix")))
                )

    def servers(self, project: Path | None) -> list[str]:
        return strings(at(read_settings(self.files(project)[0]), "mcpServers"))


def _grants(tool: str, prefixes: list[str]) -> list[Grant]:
    if prefixes or tool == _SHELL:
        return [Grant("command", f"{prefix.strip()} *") for prefix in prefixes] or [Grant("command", "*")]
    return [grant for grant, name in _TOOLS.items() if name == tool] or [Grant("other", tool)]


SYNTAX = GeminiCLI()
