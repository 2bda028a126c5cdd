"""Where VS Code keeps its MCP servers and chats."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from acr_hook.hosts.configuration import read_object
from acr_hook.hosts.editors import VS_CODE, entries, user_folder, user_folders
from acr_hook.hosts.host import Components, Host
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading

_SUFFIXES = (".json", ".jsonl")


class VSCode(Host):
    name = "vscode"
    title = "VS Code"

    def folder(self) -> Path:
        return Path(user_folder("Code"))

    def is_installed(self) -> bool:
        """The editor alone is no agent."""
        return bool(self.transcript_folders())

    def components(self, project: str) -> Components:
        folders = [*user_folders(VS_CODE), *[os.path.join(project, ".vscode")] * bool(project)]
        files = (read_object(Path(folder, "mcp.json")) for folder in folders)
        return Components([name for file in files for name in mapping(file.get("servers"))], {})

    def transcript_folders(self) -> list[str]:
        found = []
        for user in user_folders(VS_CODE):
            found += entries(user, "globalStorage", "emptyWindowChatSessions", ending=_SUFFIXES)
            for workspace in entries(user, "workspaceStorage"):
                found += entries(workspace, "chatSessions", ending=_SUFFIXES)
        return found

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        if "kind" in keys and "v" in keys and "k" not in keys:
            return b'"requests"' in bytes(keys["v"])
        return "requests" in keys and ("responderUsername" in keys or "creationDate" in keys)

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.vscode.transcript import read_chat

        read_chat(reading, self)


HOST = VSCode()
