"""Where Cursor keeps its settings and chats."""

from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.editors import user_folder
from acr_hook.hosts.host import Components, HookedHost
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from acr_hook.hosts.reading import Reading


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

    def transcript_folders(self) -> list[Path]:
        return [Path(user_folder("Cursor"), "globalStorage", "state.vscdb")]

    def recognises_database(self, tables: Container[str]) -> bool:
        return "cursorDiskKV" in tables

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.cursor.chats import chats_in
        from acr_hook.hosts.cursor.transcript import read_chat

        for chat, folder, bubbles in chats_in(reading):
            read_chat(reading, self, chat, folder, bubbles)


HOST = Cursor()
