"""Where Cursor keeps its settings."""

from pathlib import Path
from typing import Any, ClassVar

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.host import Components, HookedHost
from acr_hook.percall.lean import mapping


class Cursor(HookedHost):
    name = "cursor"
    title = "Cursor"
    settings_name = "hooks.json"
    # Not preToolUse: its answer decides a permission, and an observer must have no say in that.
    call_events = ("postToolUse", "postToolUseFailure", "afterShellExecution", "afterMCPExecution")
    start_event = "sessionStart"
    end_event = "sessionEnd"
    shows_start_message = False
    required_settings: ClassVar[dict[str, Any]] = {"version": 1}
    next_step = "Restart Cursor if its Hooks settings do not list them."

    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def components(self, project: str) -> Components:
        servers, skills = [], {}
        for folder in [self.folder(), *([Path(project, ".cursor")] if project else [])]:
            servers += list(mapping(read_object(folder / "mcp.json").get("mcpServers")))
            skills.update(skill_files(folder / "skills"))
        return Components(servers, skills)

    def entry(self, event: str, command: str, timeout_seconds: int) -> dict[str, Any]:
        return {"command": command, "timeout": timeout_seconds}


HOST = Cursor()
