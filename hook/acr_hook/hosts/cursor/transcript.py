"""Turns the bubbles of one Cursor chat into calls. A command that fails or is refused is `completed`."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from acr_hook.hosts.cursor.chats import Bubble, Chat
from acr_hook.hosts.cursor.events import BUILT_IN_AGENTS
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, to_ms
from acr_hook.hosts.records import BY_TIME, Call, model_name
from acr_hook.hosts.toolbox import Toolbox, count, mcp_name, object_in, origin_of, whole
from acr_hook.percall.fields import exit_outcome
from acr_hook.percall.files import now_ms
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.vocabulary import DAY_MS

# Without the `_v2` that newer ones end in.
TOOLS = {
    **dict.fromkeys(("run_terminal_cmd", "run_terminal_command"), "Bash"),
    "read_file": "Read",
    "write": "Write",
    **dict.fromkeys(("edit_file", "search_replace", "apply_patch", "delete_file", "MultiEdit"), "Edit"),
    **dict.fromkeys(("grep", "grep_search", "ripgrep_search", "ripgrep_raw_search"), "Grep"),
    **dict.fromkeys(("file_search", "glob_file_search"), "Glob"),
    "list_dir": "LS",
    "edit_notebook": "NotebookEdit",
    "todo_write": "TodoWrite",
    "todo_read": "TodoRead",
    "task": "Agent",
    "web_search": "WebSearch",
    "web_fetch": "WebFetch",
    "ask_question": "AskUserQuestion",
    "create_plan": "ExitPlanMode",
}
_UNDER_WAY = ("loading", "running", "pending")
_REFUSED = ("rejected", "skipped")
_OUTCOMES = {"completed": "success", "error": "failure", "cancelled": "interrupted", "aborted": "interrupted"}


def read_chat(reading: Reading, host: Host, chat: Chat, folder: str, bubbles: list[Bubble]) -> None:
    origin, model = origin_of(host, chat.composer_id, folder), None
    tools = Toolbox(reading, host, folder, TOOLS, BUILT_IN_AGENTS.values())
    for at, bubble in sorted(((_time(one), one) for one in bubbles), key=lambda pair: pair[0]):
        if named := mapping(bubble.model_info).get("modelName"):
            model = None if named == "default" else model_name(named)
        data = mapping(bubble.tool_former_data)
        name, status = text(data.get("name")).removesuffix("_v2"), text(data.get("status"))
        if not (name or data.get("tool") or data.get("toolCallId")):
            continue
        if not name or status not in (*_OUTCOMES, *_REFUSED, *_UNDER_WAY):
            reading.not_understood()
            continue
        if status in _UNDER_WAY and now_ms() - at < DAY_MS:
            continue  # Its hook is still to come, and could not be paired with it.
        host_id = text(data.get("toolCallId") or bubble.bubble_id)
        call = tools.new_call(origin, host_id, at or count(chat.created_at), at)
        call.match_key, call.model, call.is_time_approximate = BY_TIME, model, not at
        given = object_in(data.get("params")) or object_in(data.get("rawArgs"))
        detail = (
            given.get("command") or given.get("url") or BUILT_IN_AGENTS.get(text(given.get("subagentType")))
        )
        _set_outcome(call, data, TOOLS.get(name), text(detail))
        if (end := count(bubble.completed_at_ms)) >= count(bubble.started_at_ms) > 0:
            # An edit's time is mostly the model's, which is writing it.
            call.start, call.end = (end, None) if TOOLS.get(name) in ("Edit", "Write") else (at, end)
        call.is_background = given.get("isBackground") is True or given.get("is_background") is True
        is_known = status == "completed" or call.status == "refused"
        tools.name(call, name if name in TOOLS else _with_server(name, given), detail, is_known=is_known)
        reading.calls.append(call)
    tools.finish()


def _time(bubble: Bubble) -> int:
    with suppress(msgspec.ValidationError):
        return count(bubble.started_at_ms) or to_ms(msgspec.convert(bubble.created_at, datetime))
    return 0


def _set_outcome(call: Call, data: dict[str, Any], tool: str | None, command: str) -> None:
    result = object_in(data.get("result")) if tool == "Bash" or tool is None else {}
    shown = mapping(data.get("additionalData")).get("status")
    error = text(object_in(data.get("error")).get("clientVisibleErrorMessage"))
    # An edit is made first, and taking it back later is no refusal.
    is_declined = data.get("userDecision") == "rejected" and tool not in ("Edit", "Write")
    is_declined |= result.get("rejected") is True or error.startswith("Edit rejected")
    if is_declined or shown == "rejected" or data["status"] in _REFUSED:
        call.status, call.is_prompted = "refused", True
    elif tool == "Bash" and (code := whole(result.get("exitCodeV2", result.get("exitCode")))):
        call.status, call.error_code = exit_outcome(code, command)
    elif data["status"] == "completed" and shown in ("error", "cancelled"):
        call.status = _OUTCOMES[shown]
    else:
        call.status = _OUTCOMES.get(data["status"], "unknown")


def _with_server(name: str, given: dict[str, Any]) -> str:
    """An MCP call's name cannot be split, but its parameters name both halves."""
    listed = given.get("tools")
    called = mapping(listed[0] if isinstance(listed, list) and listed else None)
    server = text(called.get("serverName") or given.get("providerIdentifier") or given.get("server"))
    tool = text(called.get("name") or given.get("toolName"))
    return mcp_name(server or "unknown", tool) if tool and "mcp" in name else name
