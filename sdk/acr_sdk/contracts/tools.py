"""What a host's tool is called in a receipt. Claude Code's tool names are the common vocabulary."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

from acr_sdk.contracts.targets import shortened, target_for
from acr_sdk.contracts.vocabulary import DELEGATION_TARGET, QUESTION_TARGETS


class Tool(NamedTuple):
    target: str
    category: str = "tool_call"
    purpose: str | None = None
    activity_class: str | None = None
    operation: str | None = None


_SHELL = Tool("platform:bash", "code", "execute", "deterministic")
_EDIT = Tool("platform:fs-edit", "code", "transform", "deterministic")
_TODO = Tool("platform:todo", "tool_call", "write", "deterministic")
_DELEGATION = Tool(DELEGATION_TARGET, "delegation", "delegate", "language")
_BUILT_IN = {
    "Bash": _SHELL,
    "PowerShell": _SHELL,
    "Read": Tool("platform:fs-read", "data_exchange", "read", "deterministic"),
    "Write": Tool("platform:fs-write", "data_exchange", "write", "deterministic"),
    "Glob": Tool("platform:fs-glob", "data_exchange", "search", "deterministic"),
    "Grep": Tool("platform:fs-grep", "data_exchange", "search", "deterministic"),
    "Edit": _EDIT,
    "MultiEdit": _EDIT,
    "NotebookEdit": _EDIT._replace(target="platform:notebook-edit"),
    **dict.fromkeys(("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList"), _TODO),
    "Task": _DELEGATION,
    "Agent": _DELEGATION,
    "WebSearch": Tool("api:web-search", "research", "search", "language"),
    "WebFetch": Tool("api:webfetch", "research", "read", "language"),
}


@lru_cache(maxsize=4096)
def describe_tool(name: str, detail: str | None = None) -> Tool:
    """The target and operation of a call. A tool that is not listed keeps its own name.

    `detail` is a name that the caller has already vetted: a shell call's program, a subagent's
    type, a skill, or the host of a fetched URL.
    """
    if name.startswith("mcp__"):
        # Either half may hold `__`. Tool names do so more often than server names.
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return Tool(target_for("mcp", server), operation=operation_name(tool))
    if name == "Skill" and detail:
        return Tool(target_for("skill", detail))
    if name == "WebFetch" and detail and (site := target_for("api", detail)) != "api:unknown":
        return _BUILT_IN[name]._replace(target=site)
    if built_in := _BUILT_IN.get(name):
        return built_in._replace(operation=None if name == "WebFetch" else operation_name(detail))
    target = target_for("platform", name)
    return Tool(target, "communication", "elicitation") if target in QUESTION_TARGETS else Tool(target)


def is_own_tool(target: str) -> bool:
    """Whether this is ACR's own MCP server, alone or in a plugin. Reading a profile must not change it."""
    return target == "mcp:acr" or (target.startswith("mcp:plugin_") and target.endswith("_acr"))


def call_name(target: str, operation: str | None) -> str:
    """A shell program stands alone, in backticks; any other operation follows its target."""
    if target == _SHELL.target and operation and operation != "other":
        return f"`{operation}`"
    return f"{target} {operation}" if operation else target


def operation_name(name: str | None) -> str | None:
    return shortened(unicodedata.normalize("NFC", "".join(filter(str.isprintable, name or "")))) or None
