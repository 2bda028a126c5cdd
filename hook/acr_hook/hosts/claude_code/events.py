"""Claude Code's hook payloads, and the readings that its transcripts share with them."""

from acr_hook.percall.fields import exit_outcome, milliseconds, number_after, tool_name, url_host
from acr_hook.percall.lean import hashed, mapping, setting, text
from acr_hook.percall.policy import as_label, folder_and_parents, folder_label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TOOLS_WITH_DETAIL = ("Bash", "PowerShell", "WebFetch", "Skill", "Task", "Agent")
# These only launch work that goes on after the call has returned.
LAUNCHERS = ("Monitor", "Workflow")
_BUILT_IN_AGENTS = ("general-purpose", "Explore", "Plan", "Bash", "statusline-setup", "claude-code-guide")
SHELLS = ("Bash", "PowerShell")
EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
# The entry point of `claude -p`, which has nobody to ask.
PRINT_MODE = "sdk-cli"
SHELL_TIMEOUT_NAME = "BASH_DEFAULT_TIMEOUT_MS"
_SHELL_TIMEOUT_MS = 120_000
_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
# In auto mode a classifier decides. If it does turn to the user, a `PermissionRequest` says so.
_MODES_WITHOUT_PROMPTS = ("bypassPermissions", "dontAsk", "auto")
_MODES_WITH_PROMPTS = ("default", "manual", "plan", "acceptEdits")
_NEVER_ASKED = (
    *("TodoWrite", "TodoRead", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList"),
    *("TaskOutput", "TaskStop", "BashOutput", "KillShell", "ToolSearch"),
)
_USERS_REFUSALS = ("The user doesn't want to", "User rejected tool use", "User denied tool use")
# A rule, a hook or the classifier decided, or there was nobody to ask.
_DENIALS = (
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "PreToolUse:",
    "Hook PreToolUse:",
)
_INTERRUPTIONS = (
    "[Request interrupted by user",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
)
# The host cuts a longer folder name here and adds a hash.
_MAX_FOLDER_NAME = 200


def folders(payload: "dict[str, Any]") -> list[str]:
    """Where the session works: its project first."""
    return [folder for folder in (setting("CLAUDE_PROJECT_DIR"), text(payload.get("cwd"))) if folder]


def reduce(payload: "dict[str, Any]", programs: tuple[str, ...]) -> "dict[str, Any] | None":
    name = payload.get("hook_event_name")
    if name not in _EVENTS or not text(payload.get("tool_name")):
        return None
    tool, folder = tool_name(payload["tool_name"]), (folders(payload) or [""])[0]
    arguments, response = mapping(payload.get("tool_input")), mapping(payload.get("tool_response"))
    detail, is_piped = describe(tool, arguments, folder, programs)
    event = {
        "session": hashed("ses", payload.get("session_id")),
        "subagent": hashed("sub", payload.get("agent_id")),
        "tool": tool,
        # A fetch that is not made has no host.
        "detail": detail if tool != "WebFetch" or name.startswith("Post") else None,
    }
    call_id = hashed("rcpt", payload.get("tool_use_id"))
    if name == "PermissionRequest":
        return {**event, "is_prompted": True}  # It has no id: `collect` finds its call.
    if call_id is None:
        return None  # Before 2.0.43. The transcript has the call and its id, and is read for it.
    mode = "dontAsk" if setting("CLAUDE_CODE_ENTRYPOINT") == PRINT_MODE else payload.get("permission_mode")
    can_ask = can_prompt(text(mode), tool, arguments, folder)
    status = error_code = None
    if name == "PostToolUse":
        status = "success"
    elif name == "PermissionDenied":
        status, can_ask = "refused", False
    elif name == "PostToolUseFailure":
        command = text(arguments.get("command")) if tool in SHELLS else ""
        status, error_code = error_outcome(text(payload.get("error")), command)
        if payload.get("is_interrupt") is True:
            status, error_code = "interrupted", None
    is_launch = tool in LAUNCHERS or arguments.get("run_in_background") is True
    timeout = own_timeout(tool, arguments)
    if timeout is None and tool in SHELLS and not is_launch:
        timeout = default_timeout(setting(SHELL_TIMEOUT_NAME))
    return {
        **event,
        "id": call_id,
        "project": project_label(text(payload.get("transcript_path")), text(payload.get("cwd"))),
        "status": status,
        "error_code": error_code,
        "duration": milliseconds(payload.get("duration_ms")),
        "timeout": timeout,
        "can_prompt": None if can_ask is None else int(can_ask),
        "is_piped": is_piped,
        "is_background": is_launch
        or response.get("status") == "async_launched"
        or bool(response.get("backgroundTaskId")),
    }


def can_prompt(mode: str | None, tool: str, arguments: "dict[str, Any]", folder: str) -> bool | None:
    """Whether the permission mode could ask the user about a call. None if no mode is known."""
    if tool in _NEVER_ASKED or mode in _MODES_WITHOUT_PROMPTS:
        return False
    if mode == "acceptEdits" and tool in EDITS:
        # It accepts edits in the project only, and none to Git's or the host's own files.
        path, project = text(arguments.get("file_path")).replace("\\", "/"), folder.replace("\\", "/")
        is_outside = (path[:1] == "/" or path[1:2] == ":") and not path.startswith(f"{project}/")
        inside = f"/{path.removeprefix(project)}"
        return bool(project and is_outside) or "/.claude/" in inside or "/.git/" in inside
    return True if mode in _MODES_WITH_PROMPTS else None


def own_timeout(tool: str, arguments: "dict[str, Any]") -> int | None:
    """The timeout that a call asks for, if it blocks."""
    if tool not in (*SHELLS, "TaskOutput") or arguments.get("run_in_background") is True:
        return None
    return _positive_ms(arguments.get("timeout"))


def default_timeout(stated: object) -> int:
    return _positive_ms(stated) or _SHELL_TIMEOUT_MS


def _positive_ms(value: object) -> int | None:
    return milliseconds(number_after("", value) if isinstance(value, str) else value) or None


def describe(
    tool: str, arguments: "dict[str, Any]", folder: str, programs: tuple[str, ...]
) -> tuple[str | None, bool]:
    """The one name that a call's arguments may give away, and whether a pipe hides its exit status."""
    if tool in SHELLS:
        from acr_hook.percall.shell import main_program

        return main_program(text(arguments.get("command")), programs)
    if tool == "WebFetch":
        return url_host(arguments.get("url")), False
    if tool not in TOOLS_WITH_DETAIL:
        return None, False
    if tool != "Skill" and (agent := arguments.get("subagent_type") or "general-purpose") in _BUILT_IN_AGENTS:
        return agent, False
    # The model can write anything here, so a name counts only if something of that name is installed.
    from acr_hook.hosts.claude_code import installed

    if tool == "Skill":
        return installed.skill_named(text(arguments.get("skill") or arguments.get("command")), folder), False
    return (agent if text(agent) in installed.agents(folder) else "other"), False


def error_outcome(error: str, command: str = "") -> tuple[str, str | None]:
    """Only the host's opening words count: a command's output may quote any of them."""
    error = _opening(error)
    code = number_after("Exit code ", error)
    after_code = error if code is None else error.partition("\n")[2].lstrip()
    if after_code.startswith(_INTERRUPTIONS):
        return "interrupted", None
    if after_code.startswith("Command timed out"):
        return "timeout", None
    if code:
        return exit_outcome(code, command)
    return ("refused" if error.startswith(_USERS_REFUSALS + _DENIALS) else "failure"), None


def is_users_refusal(error: str) -> bool:
    return _opening(error).startswith(_USERS_REFUSALS)


def _opening(error: str) -> str:
    return error[:300].removeprefix("<tool_use_error>").lstrip().removeprefix("Error: ")


def project_label(transcript: str, cwd: str) -> str | None:
    """The project's folder name, as far as the folder that holds the transcript bears it out."""
    above = transcript.replace("\\", "/").split("/")[:-1]
    if "projects" not in above[:-1]:
        return None
    filed_under = above[len(above) - above[-2::-1].index("projects") - 1]
    if not filed_under.startswith("-") and filed_under[1:3] != "--":
        return as_label(filed_under)  # A plain name, not a path with dashes for its separators.
    for folder in folder_and_parents(cwd):
        dashed = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in folder)
        if dashed[:_MAX_FOLDER_NAME] == filed_under[:_MAX_FOLDER_NAME]:
            return folder_label(folder)
    return None
