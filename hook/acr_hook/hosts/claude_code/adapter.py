"""Where Claude Code keeps its settings and transcripts."""

import os
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acr_hook.hosts.claude_code import installed
from acr_hook.hosts.configuration import read_object
from acr_hook.hosts.host import Components, HookedHost

if TYPE_CHECKING:
    from acr_hook.hosts.reading import Reading

_DESKTOP_DEPTH = 4
_TRANSCRIPTS_FOR_VERSION = 20


class ClaudeCode(HookedHost):
    name = "claude-code"
    title = "Claude Code"
    settings_name = "settings.json"
    # Before 2.1.101, one unknown name made the host ignore the whole file. These date from 2.0.
    call_events = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest")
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
        home = Path.home()
        configs = [home / ".config", *_folders_named_by("XDG_CONFIG_HOME")]
        # Some versions kept their files under `.config`.
        folders = [self.folder() / "projects", *(config / "claude" / "projects" for config in configs)]
        # The desktop app gives each of its sessions a folder that is laid out like the host's own.
        apps = [*configs, home / "Library" / "Application Support", home / "AppData" / "Roaming"]
        apps += [
            *_folders_named_by("APPDATA"),
            *home.glob("AppData/Local/Packages/Claude_*/LocalCache/Roaming"),
        ]
        for app in apps:
            for sessions in ("local-agent-mode-sessions", "claude-code-sessions"):
                for depth in range(1, _DESKTOP_DEPTH + 1):
                    pattern = "*/" * depth + ".claude/projects"
                    folders += sorted((app / "Claude" / sessions).glob(pattern))
        return list(dict.fromkeys(folders))

    def newer_events(self) -> tuple[str, ...]:
        """Only if the versions that wrote the latest transcripts all know them."""
        from acr_hook.hosts.claude_code.lines import latest_version
        from acr_hook.hosts.finding import find_files

        latest = find_files([self.folder() / "projects"])[-_TRANSCRIPTS_FOR_VERSION:]
        versions = [version for path in latest if (version := latest_version(path))]
        return ("PermissionDenied",) if versions and min(versions) >= (2, 1, 101) else ()

    def session_files(self, transcript: Path) -> list[Path]:
        return [transcript, transcript.parent / transcript.stem / "subagents"]

    def recognises(self, keys: Container[str]) -> bool:
        is_message = "sessionId" in keys and ("uuid" in keys or "message" in keys) and "messageId" not in keys
        return "type" in keys and (is_message or "leafUuid" in keys)

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.claude_code.transcript import TranscriptReader

        TranscriptReader(reading).read()


def _folders_named_by(variable: str) -> list[Path]:
    return [Path(value)] if (value := os.environ.get(variable)) else []


HOST = ClaudeCode()
