"""Where pi keeps its settings and sessions."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.host import Components, Host, Notifier
from acr_hook.percall.lean import mapping, text

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading

_EXTENSION = """\
export default function (pi) {
  for (const name of ["session_start", "agent_end"]) pi.on(name, (_event, context) => tell(context.cwd));
}
"""


class Pi(Host):
    name = "pi"
    title = "pi"

    def folder(self) -> Path:
        return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()

    def components(self, project: str) -> Components:
        servers, skills = {}, {}
        for base, own in [
            (Path.home(), self.folder()),
            *[(Path(project), Path(project, ".pi"))] * bool(project),
        ]:
            servers.update(mapping(read_object(own / "mcp.json").get("mcpServers")))
            skills.update({**skill_files(base / ".agents" / "skills"), **skill_files(own / "skills")})
        enabled = [name for name, server in servers.items() if mapping(server).get("enabled") is not False]
        return Components(enabled, skills)

    def transcript_folders(self) -> list[Path]:
        configured = text(read_object(self.folder() / "settings.json").get("sessionDir"))
        moved = map(os.path.expanduser, (os.environ.get("PI_CODING_AGENT_SESSION_DIR", ""), configured))
        return [self.folder() / "sessions", *map(Path, filter(os.path.isabs, moved))]

    def notifier(self, command: list[str]) -> Notifier:
        return Notifier.in_javascript(self.folder() / "extensions" / "acr.ts", command, _EXTENSION)

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        kind = bytes(keys.get("type", b""))
        if kind == b'"session"':
            return "cwd" in keys and "id" in keys and "timestamp" in keys
        return kind == b'"message"' and "parentId" in keys and "message" in keys and "sessionId" not in keys

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.pi.transcript import SessionReader

        SessionReader(reading, self).read()


HOST = Pi()
