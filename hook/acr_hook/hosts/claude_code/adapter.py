"""Where Claude Code keeps its settings and transcripts."""

import os
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acr_hook.configuration import read_object
from acr_hook.host import Components, Host
from acr_hook.hosts.claude_code import installed

if TYPE_CHECKING:
    from acr_hook.reading import Reading


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    settings_name = "settings.json"
    # No newer events: before 2.1.101, one unknown name made the host ignore the whole file.
    call_events = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
    end_route = "stderr"
    takes_args_on_windows = True
    next_step = "Nothing more to do: it reloads its settings by itself."

    def folder(self) -> Path:
        return installed.config_folder()

    def is_installed(self) -> bool:
        return bool(os.environ.get("CLAUDE_CONFIG_DIR")) or super().is_installed()

    def components(self, project: str) -> Components:
        return Components(installed.mcp_servers(project), installed.skills(project))

    def why_disabled(self, settings: dict[str, Any]) -> str | None:
        # The file nearest to the project decides.
        for name in ("settings.local.json", "settings.json"):
            own = Path(".claude", name)
            if (is_off := read_object(own).get("disableAllHooks")) is not None:
                return f"disableAllHooks is true in {own.absolute()}" if is_off is True else None
        return "disableAllHooks is true" if settings.get("disableAllHooks") is True else None

    def is_headless(self) -> bool:
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")

    def transcript_folders(self) -> list[Path]:
        return [self.folder() / "projects"]

    def session_files(self, transcript: Path) -> list[Path]:
        return [transcript, transcript.parent / transcript.stem / "subagents"]

    def recognises(self, keys: Container[str]) -> bool:
        is_message = "sessionId" in keys and ("uuid" in keys or "message" in keys) and "messageId" not in keys
        return "type" in keys and (is_message or "leafUuid" in keys)

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.claude_code.transcript import TranscriptReader

        TranscriptReader(reading).read()


HOST = ClaudeCode()
