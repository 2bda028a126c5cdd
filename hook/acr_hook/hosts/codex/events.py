"""Codex's hook payloads, and its tools under the common names."""

from acr_hook.percall.lean import hashed, mapping, text
from acr_hook.percall.policy import existing_folder_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

YIELDING = ("exec_command", "write_stdin")
SHELLS = ("shell", "shell_command", "local_shell", "container.exec", *YIELDING)
_COMMON_NAMES = {
    **dict.fromkeys(SHELLS, "Bash"),
    "apply_patch": "Edit",
    "update_plan": "TodoWrite",
    "read_file": "Read",
    "view_image": "Read",
    "list_dir": "LS",
    "grep_files": "Grep",
    "web_search": "WebSearch",
    "tool_search": "ToolSearch",
    **dict.fromkeys(
        ("request_user_input", "request_permissions", "request_plugin_install", "tool_suggest"),
        "AskUserQuestion",
    ),
    **dict.fromkeys(("spawn_agent", "wait_agent"), "Agent"),
}
BUILT_IN = {
    *_COMMON_NAMES,
    *("exec", "wait", "send_input", "resume_agent", "close_agent", "image_generation"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
}


def folders(payload: "dict[str, Any]") -> list[str]:
    return [cwd] if (cwd := text(payload.get("cwd"))) else []


def reduce(payload: "dict[str, Any]", programs: tuple[str, ...]) -> "dict[str, Any] | None":
    name, call_id = payload.get("hook_event_name"), hashed("rcpt", payload.get("tool_use_id"))
    if name not in ("PreToolUse", "PostToolUse") or call_id is None:
        return None
    tool, detail, is_piped = describe(
        text(payload.get("tool_name")), mapping(payload.get("tool_input")), programs
    )
    status = None
    if name == "PostToolUse":
        # It follows a command whatever its exit code, and does not give that. A failed MCP call has
        # no such event, so its outcome comes from the rollout.
        response = mapping(payload.get("tool_response"))
        is_mcp_result = tool.startswith("mcp__") and "content" in response
        status = ("failure" if response.get("isError") else "success") if is_mcp_result else "unknown"
    return {
        "id": call_id,
        "session": hashed("ses", payload.get("session_id")),
        "subagent": hashed("sub", payload.get("agent_id")),
        "project": existing_folder_name(text(payload.get("cwd"))),
        "tool": tool,
        "detail": detail,
        "status": status,
        "is_piped": is_piped,
        "is_background": payload.get("tool_name") == "spawn_agent",
        # Every other policy is sent as `default`, under which most calls cannot prompt either.
        "can_prompt": 0 if payload.get("permission_mode") == "bypassPermissions" else None,
    }


def describe(
    name: str, arguments: "dict[str, Any]", programs: tuple[str, ...]
) -> tuple[str, str | None, bool]:
    """A call's tool under its common name, its program if it is a shell call, and whether that is piped."""
    if name not in BUILT_IN and name != "Bash":
        from acr_hook.percall.fields import tool_name

        return tool_name(name), None, False
    tool, command = _COMMON_NAMES.get(name, name), command_of(arguments)
    if tool != "Bash" or not command:
        return tool, None, False
    if command.startswith("apply_patch"):
        return "Edit", None, False
    from acr_hook.percall.shell import main_program

    return tool, *main_program(command, programs)


def command_of(arguments: "dict[str, Any]") -> str:
    """A shell call's command as a script, also if it came as a list of words."""
    command = arguments.get("cmd") or arguments.get("command")
    if not isinstance(command, list):
        return text(command)
    shell = text(command[0] if command else "").removesuffix(".exe")
    if shell.endswith(("sh", "shell")) and len(command) > 2 and command[-2] in ("-c", "-Command"):
        return text(command[-1])
    if len(command) == 3 and command[1] == "-lc":
        return text(command[2])
    # Quoted, so that nothing in an argument reads as the next command.
    words = (text(word).replace("'", "") for word in command[:8])
    return " ".join(
        word if word.replace("-", "_").isidentifier() or word.isdigit() else f"'{word}'" for word in words
    )
