"""The outcome and the time of OpenCode's calls. A command that fails is still `completed`."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from acr_hook.hosts.opencode.messages import Metadata, Part, State, Time
from acr_hook.hosts.records import Call, result_size
from acr_hook.hosts.toolbox import whole
from acr_hook.percall.fields import UNKNOWN_TOOL, exit_outcome, milliseconds
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.vocabulary import TIMEOUT_GRACE_MS

TOOLS = {
    "bash": "Bash",
    "shell": "Bash",
    "read": "Read",
    "write": "Write",
    "grep": "Grep",
    "glob": "Glob",
    **dict.fromkeys(("edit", "multiedit", "patch", "apply_patch"), "Edit"),
    "list": "LS",
    "lsp": "LSP",
    "todowrite": "TodoWrite",
    "todoread": "TodoRead",
    "skill": "Skill",
    "task": "Agent",
    "subagent": "Agent",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
    "question": "AskUserQuestion",
    "plan_enter": "EnterPlanMode",
    "plan_exit": "ExitPlanMode",
    # The host runs this one in place of a call that it could not make sense of.
    "invalid": UNKNOWN_TOOL,
}
AGENTS = ("general", "explore", "scout")
STATUSES = ("pending", "streaming", "running", "completed", "error")
_PERMISSIONS = {"Bash": ("bash", "shell"), "Edit": ("edit",), "Write": ("edit",)}
_DEFAULT_TIMEOUT_MS = 120_000
_TRAILER = re.compile(r"tool terminated command after exceeding timeout|(User aborted the command)")
_BY_THE_USER = ("The user rejected permission", "The user dismissed", "The user declined")
_STOPPED = ("Tool execution aborted", "Tool execution interrupted", "The operation was aborted")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
# What even a slow model needs to write a command.
_WRITING_MS, _WRITING_MS_PER_BYTE = 2000, 25
# An id begins with the time: the last 36 bits of its milliseconds.
_TIME_IN_ID = re.compile(r"prt_([0-9a-f]{9})")


def set_outcome(call: Call, name: str, state: State, command: str) -> None:
    facts = state.metadata or (state.structured if type(state.structured) is Metadata else Metadata())
    problem = mapping(state.error)
    error, kind = text(problem.get("message") or state.error).removeprefix("Error: "), problem.get("type")
    if state.status == "error":
        call.is_prompted = error.startswith(_BY_THE_USER)
        is_denied = kind == "permission.rejected" or error.startswith("The user has specified a rule")
        call.status = "interrupted" if kind == "aborted" or error.startswith(_STOPPED) else "failure"
        call.status = "refused" if call.is_prompted or is_denied else call.status
        call.result_bytes = result_size(error)
    elif state.status == "completed":
        call.status = "failure" if name == "invalid" else "success"
        call.result_bytes = result_size(state.output or state.content)
        call.is_background = facts.status == "running" or facts.background is True
        if TOOLS.get(name) != "Bash":
            return
        code = whole(facts.exit)
        trailer = _TRAILER.search(text(state.output)[-400:]) if code is None else None
        if facts.timeout is True or trailer:
            call.status = "interrupted" if trailer and trailer[1] else "timeout"
        elif code is not None:
            call.status, call.error_code = exit_outcome(code, command)
        elif facts.exit is None and not call.is_background:
            call.status = "failure"


def set_time(call: Call, part: Part, state: State, given: dict[str, Any], *, may_ask: bool) -> None:
    """`call.start` comes as its message's. A prompt is not recorded, and falls within the call's time."""
    times, is_shell = state.time or part.time or Time(), TOOLS.get(part.tool or part.name) == "Bash"
    start, end = int(times.start or times.ran or 0), int(times.end or times.completed or 0)
    begun = int(times.created or 0) or _first_written(part, call.start, start or end or 1 << 62)
    # 1.x stamps a command's start anew with each piece of output, and any call's when it is aborted.
    writing = _WRITING_MS + _WRITING_MS_PER_BYTE * len(state.input)
    is_reset = bool(state.time) and is_shell and 0 < begun < start - writing
    is_reset |= call.status == "interrupted" and end - start <= 1
    call.start = (begun if is_reset else 0) or start or begun or call.start
    call.end = end if end >= call.start and (begun or not is_reset) else None
    if is_shell:
        call.timeout = milliseconds(given.get("timeout", _DEFAULT_TIMEOUT_MS)) or None
    if call.end is None:
        return
    is_overdue = call.end - call.start > (call.timeout or 1 << 62) + TIMEOUT_GRACE_MS + writing
    call.can_prompt = call.is_prompted or may_ask or (is_overdue and call.status != "timeout")
    if start and not (is_reset or call.can_prompt or call.status == "refused"):
        call.duration = milliseconds(call.end - call.start)


def _first_written(part: Part, earliest: int, latest: int) -> int:
    """When the model began to write the call, or 0. A fork's copy has the fork's time."""
    found = _TIME_IN_ID.match(text(part.id))
    times = (found and (earliest >> 36 << 36) + int(found[1], 16), part.time_created)
    return next((at for at in times if type(at) is int and earliest <= at <= latest), 0)


def asking(settings: list[dict[str, Any]]) -> list[str]:
    """The patterns of the tools that any rule makes ask. By default none does."""
    return [pattern for one in settings for pattern in _asking(one)]


def _asking(settings: dict[str, Any]) -> Iterator[str]:
    permission, listed = settings.get("permission"), settings.get("permissions")
    for name, rule in ({"*": permission} if isinstance(permission, str) else mapping(permission)).items():
        if rule == "ask" or "ask" in mapping(rule).values():
            yield name
    rules = map(mapping, listed if isinstance(listed, list) else ())
    yield from (text(rule.get("action")) for rule in rules if rule.get("effect") == "ask")
    for agent in mapping(settings.get("agent")).values():
        yield from _asking(mapping(agent))


def may_ask(name: str, given: dict[str, Any], folder: str, patterns: list[str]) -> bool:
    """A path outside the project asks by default."""
    path = text(given.get("filePath") or given.get("path") or given.get("workdir")).replace("\\", "/")
    if _ABSOLUTE.match(path) and not f"{path}/".startswith(folder.replace("\\", "/").rstrip("/") + "/"):
        return True
    permissions = _PERMISSIONS.get(TOOLS.get(name, ""), (name,))
    return any(fnmatchcase(permission, pattern) for permission in permissions for pattern in patterns)
