"""Where VS Code and the editors built on it keep their data. Every report looks there, so paths are texts."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from acr_hook.hosts.configuration import read_object
from acr_hook.percall.lean import text

VS_CODE = ("Code", "Code - Insiders", "VSCodium")


def user_folder(editor: str) -> str:
    if sys.platform == "win32":
        base = os.environ.get("APPDATA") or "~/AppData/Roaming"
    elif sys.platform == "darwin":
        base = "~/Library/Application Support"
    else:
        base = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return os.path.abspath(os.path.expanduser(f"{base}/{editor}/User"))


def user_folders(editors: Iterable[str]) -> list[str]:
    """Those that exist, with the one of a machine that VS Code reaches from afar."""
    remote = os.path.abspath(os.path.expanduser("~/.vscode-server/data/User"))
    return [folder for folder in (*map(user_folder, editors), remote) if os.path.isdir(folder)]


def entries(*parts: str, ending: str | tuple[str, ...] = "") -> list[str]:
    """What a folder holds, if it is there."""
    folder = os.path.join(*parts)
    try:
        return [folder + os.sep + name for name in os.listdir(folder) if name.endswith(ending)]
    except OSError:
        return []


def workspace_folder(storage: Path) -> str:
    """The folder that one of `workspaceStorage` is for. A workspace of several has none."""
    from urllib.parse import unquote, urlsplit

    path = unquote(urlsplit(text(read_object(storage / "workspace.json").get("folder"))).path)
    return path[1:] if path[2:3] == ":" else path
