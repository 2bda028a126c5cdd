"""Where OpenCode keeps its settings and sessions."""

import os
import time
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.host import Components, Host, Notifier
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading

_SERVER = """\
async function server({ directory }) {
  tell(directory);
  return { event: async ({ event }) => void (event.type === "session.idle" && tell(directory)) };
}

"""
# 1.x runs `server`, and 2.x `setup`. Before 1.4, every export had to be a function.
_EXPORT = (
    'export default { id: "acr", server, setup: async (context) => tell(context.location?.directory) };\n'
)
_OLD_EXPORT = "export default server;\n"
_ACTIVE_SECONDS = 86_400


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"

    def folder(self) -> Path:
        return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"

    def is_installed(self) -> bool:
        return super().is_installed() or any(map(Path.is_file, self.databases()))

    def databases(self) -> list[Path]:
        named = [self.folder() / name] if (name := os.environ.get("OPENCODE_DB")) else []
        return [*named, *sorted(self.folder().glob("opencode*.db"))]

    def transcript_folders(self) -> list[Path]:
        return [*self.databases(), self.folder() / "storage" / "session"]

    def companions(self, transcript: Path) -> list[Path]:
        """In the older layout, a running session rewrites its last message and that one's parts."""
        if transcript.parent.parent.name != "session":
            return []
        storage = transcript.parents[2]
        messages = storage / "message" / transcript.stem
        with suppress(OSError, ValueError):
            if time.time() - messages.stat().st_mtime < _ACTIVE_SECONDS:
                last = max(messages.iterdir())
                return [messages, last, *(storage / "part" / last.stem).iterdir()]
        return [messages]

    def settings(self, project: str) -> list[dict[str, Any]]:
        """Its configuration files, the one that wins last."""
        files = [one / f"opencode.{kind}" for one in self._own_folders(project) for kind in ("json", "jsonc")]
        files += [Path(name)] if (name := os.environ.get("OPENCODE_CONFIG")) else []
        return [read_object(file) for file in (_config_folder() / "config.json", *files)]

    def components(self, project: str) -> Components:
        servers, skills = {}, {}
        for mcp in (mapping(settings.get("mcp")) for settings in self.settings(project)):
            nested = mapping(mcp.get("servers"))
            servers.update(nested if nested and "type" not in nested else mcp)
        bases = [Path.home(), *([Path(project)] if project else [])]
        shared = [base / name for base in bases for name in (".claude", ".agents")]
        for folder in (*shared, _config_folder(), *(base / ".opencode" for base in bases)):
            skills.update({**skill_files(folder / "skill"), **skill_files(folder / "skills")})
        is_on = {name: one.get("enabled") is not False for name, one in servers.items() if type(one) is dict}
        return Components([name for name in is_on if is_on[name]], skills)

    def notifier(self, command: list[str]) -> Notifier:
        from acr_hook.hosts.opencode.stores import latest_version

        is_old = max(map(latest_version, self.databases()), default=[]) < [1, 4]
        exports = _SERVER + (_OLD_EXPORT if is_old else _EXPORT)
        return Notifier.in_javascript(_config_folder() / "plugins" / "acr.js", command, exports)

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        is_export = "info" in keys and "messages" in keys
        return is_export or all(key in keys for key in ("id", "projectID", "directory", "time"))

    def recognises_database(self, tables: Container[str]) -> bool:
        return "session_message" in tables or all(name in tables for name in ("session", "message", "part"))

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.opencode.stores import sessions_in
        from acr_hook.hosts.opencode.transcript import SessionReader

        for session, messages in sessions_in(reading):
            SessionReader(reading, self, session).read(messages)

    def _own_folders(self, project: str) -> list[Path]:
        above = [Path(project), *Path(project).parents] if project else []
        root = next((index for index, one in enumerate(above) if os.path.exists(one / ".git")), 0)
        return [_config_folder(), *(one / name for one in above[root::-1] for name in ("", ".opencode"))]


def _config_folder() -> Path:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "opencode"
    return Path(os.environ.get("OPENCODE_CONFIG_DIR") or usual).expanduser()


HOST = OpenCode()
