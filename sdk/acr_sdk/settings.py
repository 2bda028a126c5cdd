"""Declared settings. An attribute `name` is the variable `ACR_NAME`, read and checked at each use."""

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from acr_sdk.errors import ACRError

T = TypeVar("T")


class Setting(Generic[T]):
    """`parse` raises a ValueError that says what a value must be. `unset` is the default, in words."""

    def __init__(self, parse: Callable[[str], T], default: T, meaning: str, unset: str = "") -> None:
        self._parse, self._default = parse, default
        self.meaning, self.unset = meaning, unset or str(default or "")

    def __set_name__(self, owner: type, name: str) -> None:
        self.variable = f"ACR_{name.upper()}"

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = os.environ.get(self.variable, "")
        try:
            return self._parse(value) if value.strip() else self._default
        except ValueError as error:
            raise ACRError(f"{self.variable} {error}.") from None


class Declared:
    def declared(self) -> list[Setting[Any]]:
        return [value for value in vars(type(self)).values() if isinstance(value, Setting)]

    def check(self) -> None:
        """Refuses a bad value now, and not hours later when it is first needed."""
        for setting in self.declared():
            setting.__get__(self)


def text(meaning: str, unset: str = "") -> Setting[str]:
    return Setting(str.strip, "", meaning, unset)


def token(meaning: str, unset: str = "") -> Setting[str]:
    def parse(value: str) -> str:
        if not (value.isascii() and value.strip().isprintable()):
            raise ValueError("travels in a header, so it must be printable ASCII")
        return value.strip()

    return Setting(parse, "", meaning, unset)


def whole(default: T, meaning: str, unset: str = "", *, least: int = 1) -> Setting[int | T]:
    def parse(value: str) -> int:
        if not value.strip().isdecimal() or int(value) < least:
            raise ValueError(f"must be a whole number of at least {least}, not {value.strip()!r}")
        return int(value)

    return Setting(parse, default, meaning, unset)


def shared_label(value: str) -> str:
    """A name or a team, as a server takes it."""
    if len(value := value.strip()) > 64 or not value.isprintable():
        raise ValueError("must be at most 64 printable characters")
    return value


def flag(meaning: str, default: T, unset: str = "0") -> Setting[bool | T]:
    def parse(value: str) -> bool:
        word = value.strip().lower()
        if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
            raise ValueError(f"must be 1 or 0, not {value.strip()!r}")
        return word in ("1", "true", "yes", "on")

    return Setting(parse, default, meaning, unset)


class ClientSettings(Declared):
    # Not stripped: the per-call hook takes it as it stands.
    home = Setting(str, "", "Where everything is kept. `acr doctor` prints it", "The user's data folder")
    api_url = text("The server to use", "The one this home joined, else the embedded one")
    agent_id = text("With `ACR_API_KEY`: act as this agent", "This home's agent")
    api_key = token("That agent's key")
    enrolment_token = token("What a new agent shows to a team's server")
    operator_key = token("The server's operator key, for `acr operator` and `/metrics`")
    label = text("A label for calls, such as `ci`. Filter by it with `acr report --label ci`")
    project = text("The project of what the SDKs log. They never take it from a folder's name")
    name = Setting(shared_label, "", "A name for this agent, which its server's operator sees", "As saved")
    team = Setting(shared_label, "", "This agent's team, for `acr fleet --by team`", "As saved")
    share_project = flag("1 sends a team's server the folder name of each call's project", None, "As saved")
    prices = text("A file of [your own prices](cost.md#your-own-prices)", "`prices.toml` in `ACR_HOME`")
    advanced = flag("1 makes `acr-mcp` offer all its tools", False)


env = ClientSettings()
