"""Gemini CLI's hook payloads, and its tools under the common names."""

from acr_hook.percall.fields import exit_outcome, number_after, tool_name, url_host
from acr_hook.percall.lean import digest, hashed, mapping, system, text
from acr_hook.percall.policy import existing_folder_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COMMON_NAMES = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "read_many_files": "Read",
    "write_file": "Write",
    "replace": "Edit",
    "glob": "Glob",
    "grep_search": "Grep",
    "search_file_content": "Grep",
    "list_directory": "LS",
    "write_todos": "TodoWrite",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "ask_user": "AskUserQuestion",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
    "activate_skill": "Skill",
    "invoke_agent": "Agent",
    "delegate_to_agent": "Agent",
}
_BUILT_IN_AGENTS = ("codebase_investigator", "generalist", "cli_help")
# After the output, a shell result has a few lines of the host's own.
_TRAILER_LINES = 6
_DENIALS = ("Tool execution denied by policy", "Tool execution blocked", "Agent execution stopped by hook")
_FAILED_FETCHES = ("All fallback fetch", "Request failed with status", "Error during ")
BUILT_IN = {*_COMMON_NAMES, *_BUILT_IN_AGENTS, "update_topic", "save_memory", "complete_task"}


def folders(payload: "dict[str, Any]") -> list[str]:
    return [cwd] if (cwd := text(payload.get("cwd"))) else []


def reduce(payload: "dict[str, Any]", programs: tuple[str, ...]) -> "dict[str, Any] | None":
    name, own_name = payload.get("hook_event_name"), text(payload.get("tool_name"))
    if name not in ("BeforeTool", "AfterTool") or not own_name:
        return None
    arguments, mcp = mapping(payload.get("tool_input")), mapping(payload.get("mcp_context"))
    tool, detail, is_piped = describe(own_name, arguments, text(payload.get("cwd")), programs)
    if server := text(mcp.get("server_name")):
        tool, detail = f"mcp__{server[:100]}__{tool_name(mcp.get('tool_name') or own_name)}", None
    status, error_code, error = None, None, ""
    if name == "AfterTool":
        response = mapping(payload.get("tool_response"))
        if failure := response.get("error"):
            error = text(failure) or text(mapping(failure).get("message")) or "error"
        status, error_code = outcome(tool, arguments, text(response.get("llmContent")), error)
    if tool == "WebFetch":
        detail = fetched_host(arguments, status, error)
    # The session's id is never stored, so as a salt it keeps the arguments from being guessed.
    salted = f"{payload.get('session_id')}{sorted(arguments.items())}"
    return {
        # The host gives no call id: `acr_hook.ledger.pairing` finds this event's call by its match key.
        "id": f"rcpt_{system.urandom(8).hex()}",
        "match_key": f"{digest(own_name)}:{digest(salted)}",
        "session": hashed("ses", payload.get("session_id")),
        "project": existing_folder_name(text(payload.get("cwd"))),
        "tool": tool,
        "detail": detail,
        "status": status,
        "error_code": error_code,
        "is_piped": is_piped,
        "is_background": arguments.get("is_background") is True,
        "can_prompt": 0 if status == "refused" else None,
        # A chat stamps a whole batch alike, and this is when the call's own turn came.
        "is_ready": status is None,
    }


def describe(
    name: str, arguments: "dict[str, Any]", folder: str, programs: tuple[str, ...]
) -> tuple[str, str | None, bool]:
    """A call's tool under its common name, the one name that its arguments give, and whether it is piped."""
    tool = _COMMON_NAMES.get(name) or tool_name(name)
    if tool == "Bash":
        from acr_hook.percall.shell import main_program

        return tool, *main_program(text(arguments.get("command")), programs)
    if tool == "Agent" or name in _BUILT_IN_AGENTS:
        agent = arguments.get("agent_name", name)
        return "Agent", agent if agent in _BUILT_IN_AGENTS else "other", False
    if tool == "Skill":
        from acr_hook.hosts.gemini_cli.adapter import HOST

        skill = text(arguments.get("name"))
        return tool, skill if skill in HOST.components(folder).skills else None, False
    return tool, None, False


def fetched_host(arguments: "dict[str, Any]", status: str | None, error: str) -> str | None:
    """The host that was really asked. A prompt is prose, so its URL counts only if it has no other."""
    if status != "success" and not error.removeprefix("Error: ").startswith(_FAILED_FETCHES):
        return None
    words = text(arguments.get("url") or arguments.get("prompt")).split()
    hosts = {url_host(word.rstrip(",;")) for word in words if "://" in word}
    return hosts.pop() if len(hosts) == 1 else None


def outcome(tool: str, arguments: "dict[str, Any]", output: str, error: str) -> tuple[str, str | None]:
    """The host calls a non-zero exit and a timeout a success, and only its result's text tells."""
    is_unattended = error.startswith("Tool execution for ") and "requires user confirmation" in error[:400]
    if error.startswith(_DENIALS) or is_unattended:
        return "refused", None
    if tool == "Bash":
        output = (
            (output or error).removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        )
        if output.startswith("Command was cancelled by user"):
            return "interrupted", None
        if output.startswith("Command was automatically cancelled because it exceeded the timeout"):
            return "timeout", None
        if output.startswith("Command injection detected"):
            return "refused", None
        # A command's text follows "Output: ", so a result's first line is always the host's own.
        if code := number_after("Exit Code: ", output[:40].partition("\n")[0]):
            return exit_outcome(code, text(arguments.get("command")))
        for line in reversed(output[-1000:].split("\n")[-_TRAILER_LINES:]):
            if (code := number_after("Exit Code: ", line)) is not None and (code or not error):
                return exit_outcome(code, text(arguments.get("command")))
            if line.startswith("Signal: ") and line != "Signal: (none)":
                return "failure", None
            # Whatever stands above the host's own lines is the command's.
            if not line.startswith(("Signal: ", "Background PIDs: ", "Process Group PGID: ")) and line:
                break
    return ("failure" if error else "success"), None
