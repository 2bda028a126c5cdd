"""Where Gemini CLI keeps its settings and chats."""

import os
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.host import Components, HookedHost
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from acr_hook.hosts.reading import Reading


class GeminiCLI(HookedHost):
    name = "gemini-cli"
    title = "Gemini CLI"
    settings_name = "settings.json"
    call_events = ("BeforeTool", "AfterTool")
    allows_comments = True
    next_step = "Restart any open Gemini CLI session."

    def folder(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser() / ".gemini"

    def components(self, project: str) -> Components:
        servers, skills = [], {}
        extensions = sorted((self.folder() / "extensions").glob("*/gemini-extension.json"))
        own = [Path(project, ".gemini", self.settings_name)] if project else []
        for file in (*extensions, self.settings_path, *own):
            servers += list(mapping(read_object(file).get("mcpServers")))
            skills.update(skill_files(file.parent.parent / ".agents" / "skills"))
            skills.update(skill_files(file.parent / "skills"))
        return Components(servers, skills)

    def entry(self, event: str, command: str, timeout_seconds: int) -> dict[str, Any]:
        entry = super().entry(event, command, timeout_seconds)
        entry["hooks"][0].update(name="acr", timeout=timeout_seconds * 1000)
        return entry

    def why_disabled(self, settings: dict[str, Any]) -> str | None:
        config = mapping(settings.get("hooksConfig"))
        if isinstance(config.get("disabled"), list) and "acr" in config["disabled"]:
            return "hooksConfig.disabled lists acr"
        return "hooksConfig.enabled is false" if config.get("enabled") is False else None

    def transcript_folders(self) -> list[Path]:
        return sorted((self.folder() / "tmp").glob("*/chats")) or [self.folder() / "tmp"]

    def recognises(self, keys: Container[str]) -> bool:
        return "sessionId" in keys and "type" not in keys and ("projectHash" in keys or "startTime" in keys)

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.gemini_cli.transcript import read_chat

        read_chat(reading, self)


HOST = GeminiCLI()
