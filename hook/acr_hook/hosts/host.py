"""What ACR needs to know about an agent host.

A host is a folder under `acr_hook/hosts`, found by being there. It holds:

- `adapter.py`, whose `HOST` is a subclass of `Host`. Every report imports it, so it imports its reader late;
- if ACR hooks each of its calls, `events.py`: `folders(payload)`, where the session works, and
  `reduce(payload, programs)`, the fields of an `acr_hook.hosts.event.Event` or None. `HOST` is then a
  `HookedHost`.
"""

import importlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from acr_hook import hosts

if TYPE_CHECKING:
    from msgspec import Raw

    from acr_hook.hosts.reading import Reading

_JAVASCRIPT = """\
// Written by `acr init`, and taken out by `acr-hook remove`. It only tells ACR that there is more to read.
import { spawn } from "node:child_process";

function tell(cwd) {
  const [program, ...words] = COMMAND;
  const options = { stdio: ["pipe", "ignore", "ignore"], detached: true, windowsHide: true };
  try {
    const child = spawn(program, words, options).on("error", () => {});
    child.stdin.on("error", () => {}).end(JSON.stringify({ cwd }));
    child.unref();
  } catch {}
}

"""


class Components(NamedTuple):
    mcp_servers: list[str]
    skills: dict[str, Path]


class Notifier(NamedTuple):
    """A hook or plugin in a file of ACR's own, which only says that there is something new to read."""

    path: Path
    content: str

    @classmethod
    def in_javascript(cls, path: Path, command: list[str], exports: str) -> "Notifier":
        """`exports` may call `tell(cwd)`, which neither waits nor throws."""
        return cls(path, _JAVASCRIPT.replace("COMMAND", json.dumps(command)) + exports)


class Host(ABC):
    name: ClassVar[str]
    title: ClassVar[str]

    @abstractmethod
    def folder(self) -> Path:
        """The host's own folder. It is installed if this exists."""

    def components(self, project: str) -> Components:
        """What a session in that folder can use."""
        return Components([], {})

    def is_installed(self) -> bool:
        return self.folder().is_dir()

    def transcript_folders(self) -> Sequence[Path | str]:
        """Where its sessions are: folders to search, or the files. Many are quicker as absolute texts."""
        return []

    def companions(self, transcript: Path) -> list[Path]:
        """Other files or folders whose change means that this one must be read again."""
        return []

    def notifier(self, command: list[str]) -> Notifier | None:
        """For a host without `events.py`. `command` returns at once, and takes `{"cwd": ...}` on stdin."""
        return None

    def owns(self, path: Path) -> bool:
        """Whether a file's name and place alone mark it as this host's transcript."""
        return False

    def recognises(self, keys: Mapping[str, "Raw"]) -> bool:
        """Whether this JSON record marks a file as this host's transcript."""
        return False

    def recognises_database(self, tables: Container[str]) -> bool:
        return False

    def read(self, reading: "Reading") -> None:
        """Fills in the calls and turns of a file that it has recognised."""
        raise NotImplementedError(f"{self.title} has no transcripts that ACR reads")


class HookedHost(Host):
    settings_name: ClassVar[str]
    call_events: ClassVar[tuple[str, ...]]
    start_event: ClassVar[str] = "SessionStart"
    end_event: ClassVar[str] = "SessionEnd"
    # Without one, Claude Code gives all of a session's end hooks 1.5 s together.
    end_timeout_seconds: ClassVar[int] = 30
    # How the host lets a hook speak to the user as a session ends, and whether it does at the start.
    end_route: ClassVar[Literal["stderr"] | None] = None
    shows_start_message: ClassVar[bool] = True
    # Keys that a new settings file must have.
    required_settings: ClassVar[dict[str, Any]] = {}
    allows_comments: ClassVar[bool] = False
    # Whether a hook can name its program and arguments, where the shell may be PowerShell or Git Bash.
    takes_args_on_windows: ClassVar[bool] = False
    # What the user must do once the hooks are written.
    next_step: ClassVar[str]

    @property
    def settings_path(self) -> Path:
        return self.folder() / self.settings_name

    def entry(self, event: str, command: str, timeout_seconds: int) -> dict[str, Any]:
        """One item of the list `hooks.<event>` in the settings."""
        matcher = {"matcher": "*"} if event not in (self.start_event, self.end_event) else {}
        return {**matcher, "hooks": [{"type": "command", "command": command, "timeout": timeout_seconds}]}

    def newer_events(self) -> tuple[str, ...]:
        """Per-call events besides `call_events`, where the installed version is known to take them."""
        return ()

    def why_disabled(self, settings: dict[str, Any]) -> str | None:
        """The setting that keeps hooks from running, if there is one."""
        return None

    def is_headless(self) -> bool:
        """Whether the session that runs this hook has nobody to read a card."""
        return False

    def session_files(self, transcript: Path) -> list[Path]:
        """The files and folders that hold a session whose main transcript this is."""
        return [transcript]


def host_names() -> list[str]:
    return _folders_with("adapter.py")


def hooked_names() -> list[str]:
    return _folders_with("events.py")


def host_named(name: str) -> Host:
    host: Host = importlib.import_module(f"{hosts.__name__}.{name.replace('-', '_')}.adapter").HOST
    return host


def hooked_host(name: str) -> HookedHost:
    host = host_named(name)
    assert isinstance(host, HookedHost)
    return host


def all_hosts() -> list[Host]:
    return [host_named(name) for name in host_names()]


def watched_hosts() -> list[Host]:
    """Those whose calls are known from their files alone."""
    hooked = hooked_names()
    return [host_named(name) for name in host_names() if name not in hooked]


def _folders_with(file: str) -> list[str]:
    root = hosts.__path__[0]
    found = (name for name in os.listdir(root) if os.path.isfile(os.path.join(root, name, file)))
    return sorted(name.replace("_", "-") for name in found)
