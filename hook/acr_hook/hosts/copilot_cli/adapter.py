"""Where Copilot CLI keeps its settings and sessions."""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.host import Components, Host, Notifier
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading

_EVENTS = (b'"session.', b'"tool.execution_', b'"assistant.', b'"user.message"')


class CopilotCLI(Host):
    name = "copilot-cli"
    title = "Copilot CLI"

    def folder(self) -> Path:
        return Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()

    def components(self, project: str) -> Components:
        files, folders = [self.folder() / "mcp-config.json"], [Path.home() / ".agents", self.folder()]
        if project:
            files += [Path(project, ".mcp.json"), Path(project, ".github", "mcp.json")]
            folders += [Path(project, name) for name in (".claude", ".agents", ".github")]
        servers = [name for file in files for name in mapping(read_object(file).get("mcpServers"))]
        skills = {name: file for one in folders for name, file in skill_files(one / "skills").items()}
        return Components(servers, skills)

    def transcript_folders(self) -> list[str]:
        """A session's folder also holds the files that the agent made."""
        root, events = os.path.abspath(self.folder() / "session-state"), f"{os.sep}events.jsonl"
        try:
            names = os.listdir(root)
        except OSError:
            return [root]
        return [root + os.sep + name + ("" if ".jsonl" in name else events) for name in names]

    def notifier(self, command: list[str]) -> Notifier:
        quoted = " ".join("'" + word.replace("'", "''") + "'" for word in command)
        hook = {"type": "command", "bash": shlex.join(command), "powershell": f"& {quoted}", "timeoutSec": 10}
        settings = {"version": 1, "hooks": {"sessionStart": [hook], "sessionEnd": [hook]}}
        return Notifier(self.folder() / "hooks" / "acr.json", json.dumps(settings, indent=2) + "\n")

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        return "data" in keys and "timestamp" in keys and bytes(keys.get("type", b"")).startswith(_EVENTS)

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.copilot_cli.transcript import EventReader

        EventReader(reading, self).read()


HOST = CopilotCLI()
