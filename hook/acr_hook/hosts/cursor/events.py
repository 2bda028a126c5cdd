"""Cursor's hook payloads, whether they come through its own hooks or through Claude Code's."""

from acr_hook.percall.fields import UNKNOWN_TOOL, exit_outcome, milliseconds, tool_name, url_host
from acr_hook.percall.lean import digest, hashed, mapping, parse_json, text
from acr_hook.percall.policy import existing_folder_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMMON_NAMES = {"Shell": "Bash", "StrReplace": "Edit", "Delete": "Edit", "AskQuestion": "AskUserQuestion"}
_BUILT_IN = (*_COMMON_NAMES.values(), "Read", "Write", "Grep", "Glob", "TodoWrite", "WebSearch")
BUILT_IN_AGENTS = {"generalPurpose": "general-purpose", "explore": "Explore", "shell": "Bash"}
_FAILURE_TYPES = {"timeout": "timeout", "permission_denied": "refused"}
_NO_SUCH_TOOL = ("not found", "unknown tool", "no such tool", "not available", "does not exist")


def folders(payload: "dict[str, Any]") -> list[str]:
    roots = payload.get("workspace_roots")
    listed = [text(folder) for folder in [*(roots if isinstance(roots, list) else ()), payload.get("cwd")]]
    # On Windows a root comes as in a URL: /c:/work.
    return [folder[1:] if folder[2:3] == ":" else folder for folder in listed if folder]


def reduce(payload: "dict[str, Any]", programs: tuple[str, ...]) -> "dict[str, Any] | None":
    name, own_name = text(payload.get("hook_event_name")).lower(), text(payload.get("tool_name"))
    server, bare_name = text(payload.get("mcp_server_name"))[:100], tool_name(own_name.removeprefix("MCP:"))
    # These two have no call id. Only they time a call without its prompt, and name its server.
    if name == "aftershellexecution":
        return {"tool": "Bash", **_measure(payload, payload.get("command"))}
    if name == "aftermcpexecution":
        if _is_no_such_tool(own_name, payload.get("result_json"), '"iserror":true'):
            return None
        full_name = f"mcp__{server}__{bare_name}" if server else None
        return {"tool": f"mcp__unknown__{bare_name}", "stands_for": full_name, **_measure(payload, bare_name)}
    call_id = hashed("rcpt", payload.get("tool_use_id"))
    if name not in ("pretooluse", "posttooluse", "posttoolusefailure") or not own_name or call_id is None:
        return None
    arguments, tool = mapping(payload.get("tool_input")), _COMMON_NAMES.get(own_name, bare_name)
    if own_name.startswith("MCP:"):
        tool = f"mcp__{server or 'unknown'}__{bare_name}"
    status, error_code = (None, None) if name == "pretooluse" else _outcome(name, tool, payload)
    detail, is_piped, measure = (
        None,
        False,
        _measure(payload, arguments.get("command") if tool == "Bash" else bare_name),
    )
    if tool == "Bash":
        from acr_hook.percall.shell import main_program

        detail, is_piped = main_program(text(arguments.get("command")), programs)
    elif tool == "WebFetch":
        is_made = status in ("success", "timeout") or (status == "failure" and _has_http_status(payload))
        detail = url_host(arguments.get("url")) if is_made else None
    elif tool == "Task":
        detail = BUILT_IN_AGENTS.get(text(arguments.get("subagent_type")), "other")
    elif tool not in _BUILT_IN and (
        status is None
        or _is_no_such_tool(own_name, payload.get("error_message"))
        or _is_no_such_tool(own_name, payload.get("tool_output"), '"iserror":true')
    ):
        tool = UNKNOWN_TOOL
    return {
        "id": call_id,
        "session": _session(payload),
        "project": existing_folder_name((folders(payload) or [""])[0]),
        "tool": tool,
        "detail": detail,
        "status": status,
        "error_code": error_code,
        **measure,
        "is_piped": is_piped,
        "is_background": arguments.get("is_background") is True,
    }


def _session(payload: "dict[str, Any]") -> str | None:
    return hashed("ses", payload.get("conversation_id") or payload.get("session_id"))


def _measure(payload: "dict[str, Any]", what: object) -> "dict[str, Any]":
    # The conversation's id is never stored, so as a salt it keeps the command from being guessed.
    key = digest(f"{payload.get('conversation_id')}{what}")
    # A command that Cursor put into its sandbox ran unasked.
    can_prompt = 0 if payload.get("sandbox") is True else None
    return {"measure_key": key, "duration": milliseconds(payload.get("duration")), "can_prompt": can_prompt}


def _is_no_such_tool(name: str, answer: object, mark: str = "") -> bool:
    words = text(answer)[:600].lower()
    is_about_it = name.removeprefix("MCP:").lower() in words or "tool" in words
    return is_about_it and mark in words.replace(" ", "") and any(one in words for one in _NO_SUCH_TOOL)


def _has_http_status(payload: "dict[str, Any]") -> bool:
    words = text(payload.get("error_message"))[:200].replace(":", " ").replace("(", " ").replace(")", " ")
    return any(len(word) == 3 and word.isdigit() and word[0] in "45" for word in words.split())


def _outcome(event: str, tool: str, payload: "dict[str, Any]") -> tuple[str, str | None]:
    if event == "posttoolusefailure":
        if payload.get("is_interrupt") is True:
            return "interrupted", None
        return _FAILURE_TYPES.get(text(payload.get("failure_type")), "failure"), None
    if tool != "Bash" and not tool.startswith("mcp__"):
        return "success", None
    try:
        result = mapping(parse_json(text(payload.get("tool_output")).encode("utf-8", "replace")))
    except ValueError:
        return "success", None  # Older versions give the output as plain text.
    if tool == "Bash" and isinstance(result.get("exitCode"), int):
        return exit_outcome(result["exitCode"], text(mapping(payload.get("tool_input")).get("command")))
    return ("failure" if tool != "Bash" and result.get("isError") is True else "success"), None
