"""Where Cline keeps its tasks, and the sessions that have replaced them."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from acr_hook.hosts.cline.extension import CLINE, PANEL, Extension
from acr_hook.hosts.editors import entries

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading


class Cline(Extension):
    name = "cline"
    title = "Cline"
    identifier = CLINE
    own_folder = ".cline"
    mcp_settings = "cline_mcp_settings.json"

    def stores(self) -> list[str]:
        return [*super().stores(), _data_folder()]

    def transcript_folders(self) -> list[str]:
        sessions = entries(_data_folder(), "sessions")
        files = [file for session in sessions for file in entries(session, ending=".messages.json")]
        return super().transcript_folders() + files

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        return all(key in keys for key in ("version", "updated_at", "agent", "messages"))

    def read(self, reading: "Reading") -> None:
        from acr_hook.hosts.cline.session import read_session

        if reading.path.name == PANEL:
            super().read(reading)
        else:
            read_session(reading, self)


def _data_folder() -> str:
    return os.path.abspath(os.path.expanduser("~/.cline/data"))


HOST = Cline()
