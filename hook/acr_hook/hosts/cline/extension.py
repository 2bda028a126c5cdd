"""What the adapters of Cline and its forks share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from acr_hook.hosts.configuration import read_object, skill_files
from acr_hook.hosts.editors import VS_CODE, entries, user_folder, user_folders
from acr_hook.hosts.host import Components, Host
from acr_hook.percall.lean import mapping

if TYPE_CHECKING:
    from acr_hook.hosts.reading import Reading

PANEL = "ui_messages.json"
CLINE, ROO_CODE, KILO_CODE = "saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline", "kilocode.kilo-code"


class Extension(Host):
    identifier: ClassVar[str]
    # In the home folder and in a project.
    own_folder: ClassVar[str]
    mcp_settings: ClassVar[str] = "mcp_settings.json"

    def folder(self) -> Path:
        return Path(user_folder("Code"), "globalStorage", self.identifier)

    def stores(self) -> list[str]:
        editors = user_folders((*VS_CODE, "Cursor", "Windsurf"))
        return [os.path.join(user, "globalStorage", self.identifier) for user in editors]

    def is_installed(self) -> bool:
        return any(map(os.path.isdir, self.stores()))

    def components(self, project: str) -> Components:
        own = [Path(base, self.own_folder) for base in (Path.home(), project) if base]
        files = [Path(store, "settings", self.mcp_settings) for store in self.stores()]
        servers, skills = {}, {}
        for file in (*files, *(folder / "mcp.json" for folder in own)):
            servers.update(mapping(read_object(file).get("mcpServers")))
        for folder in own:
            skills.update(skill_files(folder / "skills"))
        return Components([name for name in servers if not mapping(servers[name]).get("disabled")], skills)

    def transcript_folders(self) -> list[str]:
        return [task + os.sep + PANEL for store in self.stores() for task in entries(store, "tasks")]

    def owns(self, path: Path) -> bool:
        if path.name != PANEL:
            return False
        # Of a task that was copied elsewhere, only this file tells.
        likely = ROO_CODE if path.with_name("history_item.json").exists() else CLINE
        return self.identifier == next(
            (one for one in (ROO_CODE, KILO_CODE, CLINE) if one in path.parts), likely
        )

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.cline.task import read_task

        read_task(reading, self, is_fork=self.identifier != CLINE)
