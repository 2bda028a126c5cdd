"""Where Goose keeps its sessions."""

import os
import sys
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

from acr_hook.hosts.host import Host

if TYPE_CHECKING:
    from acr_hook.hosts.reading import Reading


class Goose(Host):
    name = "goose"
    title = "Goose"

    def folder(self) -> Path:
        if os.path.isabs(root := os.environ.get("GOOSE_PATH_ROOT", "")):
            return Path(root, "data")
        if sys.platform == "win32":
            return Path(os.environ.get("APPDATA") or "~/AppData/Roaming", "Block/goose/data").expanduser()
        return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "goose").expanduser()

    def transcript_folders(self) -> list[Path]:
        return [self.folder() / "sessions" / "sessions.db"]

    def recognises_database(self, tables: Container[str]) -> bool:
        return all(name in tables for name in ("schema_version", "sessions", "messages"))

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.goose.transcript import read_sessions

        read_sessions(reading, self)


HOST = Goose()
