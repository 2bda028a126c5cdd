"""OpenCode's permissions: https://opencode.ai/docs/permissions"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from acr_sdk.allow.grants import Grant
from acr_sdk.allow.syntax import Rule, Syntax, at, read_settings, strings

_FILE = "~/.config/opencode/opencode.json"


class OpenCode(Syntax):
    title = "OpenCode"
    notes: ClassVar = {_FILE: "The last rule that matches wins, so put these after your own."}
    otherwise = "Answer `always` at a prompt: that holds until the session ends."

    def rule(self, grant: Grant) -> Rule | None:
        texts = {"command": f"{grant.name} *", "mcp": f"{grant.name}_{grant.tool}", "search": "websearch"}
        return Rule(_FILE, texts[grant.kind]) if grant.kind in texts else None

    def snippet(self, file: str, rules: Sequence[str]) -> str:
        permission: dict[str, Any] = {}
        for rule in rules:
            if rule.endswith(" *"):  # The pattern would also match a redirection into a file.
                permission.setdefault("bash", {}).update({rule: "allow", f"{rule}>*": "ask"})
            else:
                permission[rule] = "allow"
        return json.dumps({"permission": permission}, indent=2)

    def files(self, project: Path | None) -> list[Path]:
        own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
        folders = [project, project / ".opencode"] if project else [own]
        return [folder / f"opencode.{kind}" for folder in folders for kind in ("json", "jsonc")]

    def decided(self, file: Path) -> Iterator[Grant]:
        permission = at(read_settings(file), "permission")
        commands = at(permission, "bash")
        for pattern in commands if isinstance(commands, dict) else ():
            if pattern != "*":
                yield Grant("command", pattern)
        for name in permission if isinstance(permission, dict) else ():
            if name == "websearch":
                yield Grant("search")
            # Where the server's name ends cannot be told.
            for cut in (index for index, letter in enumerate(name) if letter == "_"):
                if name[cut + 1 :] != "*":
                    yield Grant("mcp", name[:cut], name[cut + 1 :])

    def servers(self, project: Path | None) -> list[str]:
        return [name for file in self.files(project) for name in strings(at(read_settings(file), "mcp"))]


SYNTAX = OpenCode()
