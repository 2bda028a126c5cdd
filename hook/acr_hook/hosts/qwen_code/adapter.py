"""Where Qwen Code keeps its settings and sessions."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.editors import entries
from acr_hook.hosts.host import Components, Host
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading

_PARTS = rb'\{\s*("role"\s*:\s*"\w+"\s*,\s*)?"parts"\s*:'


class QwenCode(Host):
    name = "qwen-code"
    title = "Qwen Code"

    def folder(self) -> Path:
        return Path(os.environ.get("QWEN_HOME") or "~/.qwen").expanduser()

    def components(self, project: str) -> Components:
        servers, skills = [], skill_files(Path.home() / ".agents" / "skills")
        for folder in [self.folder(), *[Path(project, ".qwen")] * bool(project)]:
            servers += list(mapping(read_object(folder / "settings.json").get("mcpServers")))
            skills.update(skill_files(folder / "skills"))
        return Components(servers, skills)

    def transcript_folders(self) -> list[str]:
        base = os.path.abspath(os.path.expanduser(os.environ.get("QWEN_RUNTIME_DIR") or self.folder()))
        found = []
        for project in entries(base, "projects"):
            for folder in [os.path.join(project, "chats"), *entries(project, "subagents")]:
                found += entries(folder, ending=".jsonl")
        return found

    def owns(self, path: Path) -> bool:
        """What it wrote while it still had Gemini CLI's format."""
        return path.parts[-5:-3] == (".qwen", "tmp") and path.parent.name == "chats"

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        if "uuid" not in keys or "sessionId" not in keys:
            return False
        return "systemPayload" in keys or bool(re.match(_PARTS, bytes(keys.get("message", b""))))

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.qwen_code.transcript import SessionReader

        if self.owns(reading.path):
            reading.not_understood()
        else:
            SessionReader(reading, self).read()


HOST = QwenCode()
