"""What the readers of hosts without hooks share: a session's origin, its calls' ids and their names."""

import re
from collections.abc import Container, Mapping
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from acr_hook.hosts.host import Components, Host
from acr_hook.hosts.reading import Reading, decode_leniently
from acr_hook.hosts.records import Call, Origin, Turn
from acr_hook.percall.fields import UNKNOWN_TOOL, tool_name, url_host
from acr_hook.percall.lean import digest, is_unique_id, mapping, text
from acr_hook.percall.policy import existing_folder_name, folder_marks
from acr_hook.percall.shell import main_program
from acr_sdk.contracts import ids
from acr_sdk.contracts.tools import describe_tool

_ANY = msgspec.json.Decoder()
_UNKNOWN = describe_tool(UNKNOWN_TOOL)
_folder_marks = lru_cache(maxsize=256)(folder_marks)


def origin_of(host: Host, session: str, folder: str, subagent: str | None = None) -> Origin:
    thread = ids.subagent_id(subagent) if subagent else None
    project = existing_folder_name(folder)
    return Origin(host.name, ids.session_id(session), thread, project, folders=_folder_marks(folder))


def arguments_of(raw: msgspec.Raw) -> dict[str, Any]:
    return mapping(decode_leniently(_ANY, bytes(raw)))


def object_in(value: object) -> dict[str, Any]:
    """An object, also one that the host has put into a string."""
    return mapping(decode_leniently(_ANY, value.encode()) if type(value) is str else value)


def mcp_name(server: str, tool: str) -> str:
    """For hosts where a server's name may be any text."""
    return "mcp__" + "__".join(re.sub(r"[^\w.:-]+", "_", name) for name in (server, tool))


def may_read(reading: Reading, folder: str) -> bool:
    """For hosts that do not always record the folder, which may then be an excluded one."""
    return not (reading.policy.is_excluded(folder) if folder else reading.policy.excluded)


def whole(value: object) -> int | None:
    """An integer, also as a tool that rewrote the file may spell it."""
    if value is None or type(value) is int:
        return value
    try:
        return msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        return None


def count(value: object) -> int:
    return whole(value) or 0


def dollars(value: object) -> float | None:
    """Hosts write 0 for a model whose price they do not know."""
    return float(value) if isinstance(value, int | float) and 0 < value < 1e6 else None


def with_id(turn: Turn, *facts: object) -> Turn:
    """An id from what a fork's copy keeps: its own id is new, or it has none."""
    turn.id = f"turn_{digest(repr((turn.origin.host, turn.kind, facts)))}"
    return turn


class Toolbox:
    """Makes and names the calls of one session. The model can write any name, so the host must vouch."""

    def __init__(
        self,
        reading: Reading,
        host: Host,
        folder: str,
        built_in: Mapping[str, str],
        agents: Container[str] = (),
    ) -> None:
        """`built_in` gives the host's own tools their common names, and `agents` are its own subagents."""
        self._reading, self._host, self._folder = reading, host, folder
        self._built_in, self._agents = built_in, agents
        self._ids: set[str] = set()
        self._known: set[str] = set()
        self._doubtful: list[tuple[Call, str]] = []

    @cached_property
    def components(self) -> Components:
        return self._host.components(self._folder)

    def new_call(self, origin: Origin, host_id: str, at: int, occasion: object) -> Call:
        """Some providers repeat their ids. `occasion` tells those apart, and must be the same in a fork."""
        if host_id in self._ids or not is_unique_id(host_id):
            host_id = f"{host_id} {occasion}"
        while host_id in self._ids:
            host_id += "+"
        self._ids.add(host_id)
        return Call(f"rcpt_{digest(host_id)}", origin, _UNKNOWN, at)

    def name(self, call: Call, name: str, detail: object, *, is_known: bool) -> None:
        """For a call with its outcome. `detail` is its command, URL, skill or type of subagent, as given."""
        tool, given, kept = self._built_in.get(name), text(detail), None
        if tool is None and not is_known:
            self._doubtful.append((call, name))
            return
        if tool is None:
            self._known.add(name)
        elif tool == "Bash":
            kept, call.is_piped = main_program(given, self._reading.policy.programs)
        elif tool == "Agent":
            kept = given if given in self._agents else "other"
        elif tool == "Skill" and given in self.components.skills:
            kept = given
        elif tool == "WebFetch" and is_known:
            kept = url_host(given)
        call.tool = describe_tool(tool or tool_name(name), kept)

    def finish(self) -> None:
        """A name is borne out by another call that the host ran, and a server by the configuration."""
        servers = {_server(name) for name in self._known} if self._doubtful else set()
        for call, name in self._doubtful:
            if name in self._known:
                call.tool = describe_tool(tool_name(name))
            elif (server := _server(name)) and (server in servers or server in self.components.mcp_servers):
                call.tool = describe_tool(f"mcp__{server}")


def _server(name: str) -> str:
    return name.removeprefix("mcp__").partition("__")[0] if name.startswith("mcp__") else ""
