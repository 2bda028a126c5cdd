"""Where Codex keeps its settings and rollouts."""

import os
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acr_hook.hosts.configuration import read_text, skill_files
from acr_hook.hosts.host import Components, HookedHost
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from acr_hook.hosts.reading import Reading


class Codex(HookedHost):
    name = "codex"
    title = "Codex"
    settings_name = "hooks.json"
    call_events = ("PreToolUse", "PostToolUse")
    # The most that Codex allows. It warns of a longer one at every start.
    end_timeout_seconds = 3
    next_step = "Open /hooks in Codex and trust them: until then it runs no new or changed hook."

    def folder(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()

    def components(self, project: str) -> Components:
        servers, skills = {}, {}
        for base in [Path.home(), *([Path(project)] if project else [])]:
            own = self.folder() if base == Path.home() else base / ".codex"
            servers.update(mapping(_read_toml(own / "config.toml").get("mcp_servers")))
            skills.update({**skill_files(own / "skills"), **skill_files(base / ".agents" / "skills")})
        enabled = [name for name, server in servers.items() if mapping(server).get("enabled") is not False]
        return Components(enabled, skills)

    def why_disabled(self, settings: dict[str, Any]) -> str | None:
        features = mapping(_read_toml(self.folder() / "config.toml").get("features"))
        off = [name for name in ("hooks", "codex_hooks") if features.get(name) is False]
        return f"features.{off[0]} is false in config.toml" if off else None

    def transcript_folders(self) -> list[Path]:
        return [self.folder() / "sessions", self.folder() / "archived_sessions"]

    def recognises(self, keys: Container[str]) -> bool:
        has_envelope = "timestamp" in keys and "type" in keys and "payload" in keys
        is_oldest_header = "id" in keys and "timestamp" in keys and "instructions" in keys
        return has_envelope or is_oldest_header or ("type" in keys and "call_id" in keys)

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.codex.transcript import RolloutReader

        RolloutReader(reading).read()


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError:
        return {}


HOST = Codex()
