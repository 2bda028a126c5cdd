"""What ACR needs to know about a host's permission rules. Each host has a module in `acr_sdk.allow.hosts`."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from acr_sdk.allow.grants import Grant

_COMMENT_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[]}])', re.DOTALL)


class Rule(NamedTuple):
    # As the host's manual names it. Without `~`, it lies in a project.
    file: str
    text: str


class Syntax(ABC):
    title: ClassVar[str]
    # What to know before pasting into a file.
    notes: ClassVar[dict[str, str]] = {}
    # The way to fewer prompts for commands that no rule of ours may cover.
    otherwise: ClassVar[str]

    @abstractmethod
    def rule(self, grant: Grant) -> Rule | None:
        """None if the host has no rule that is as narrow."""

    def snippet(self, file: str, rules: Sequence[str]) -> str:
        return "\n".join(rules)

    @abstractmethod
    def files(self, project: Path | None) -> list[Path]:
        """Where this machine keeps the user's rules, or those of one project."""

    @abstractmethod
    def decided(self, file: Path) -> Iterator[Grant]:
        """What the file's rules allow, or ask about or deny on purpose."""

    def servers(self, project: Path | None) -> list[str]:
        """The MCP servers as the user spelled them, which a target does not keep."""
        return []

    def known_projects(self) -> list[Path]:
        return []


def read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace")
    except (OSError, ValueError):
        return ""


def read_settings(file: Path) -> Any:
    """TOML, or JSON with comments. A file that the host cannot read either holds no rule."""
    text = read_text(file)
    with suppress(ValueError, RecursionError):
        if file.suffix == ".toml":
            return tomllib.loads(text)
        with suppress(ValueError):
            return json.loads(text)
        return json.loads(_COMMENT_OR_LAST_COMMA.sub(r"\1", text))
    return {}


def at(settings: Any, *keys: str) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def strings(value: Any) -> list[str]:
    """A string, a list's strings, or a table's keys."""
    return [one for one in (value if isinstance(value, list | dict) else [value]) if isinstance(one, str)]
