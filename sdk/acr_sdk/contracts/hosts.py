"""What capture and the server both read of a host: its tools' common names, and Codex's words on a call."""

import re
from typing import Final, NamedTuple

# A hook cannot afford to import these, so the hosts' `events` modules repeat them.
CODEX_TOOLS: Final = {
    **dict.fromkeys(
        ("shell", "shell_command", "local_shell", "container.exec", "exec_command", "write_stdin"), "Bash"
    ),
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
GEMINI_TOOLS: Final = {
    "run_shell_command": "Bash",
    **dict.fromkeys(("read_file", "read_many_files"), "Read"),
    "write_file": "Write",
    "replace": "Edit",
    "glob": "Glob",
    **dict.fromkeys(("grep_search", "search_file_content"), "Grep"),
    "list_directory": "LS",
    "write_todos": "TodoWrite",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "ask_user": "AskUserQuestion",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
    "activate_skill": "Skill",
    **dict.fromkeys(("invoke_agent", "delegate_to_agent"), "Agent"),
}
GEMINI_AGENTS: Final = ("codebase_investigator", "generalist", "cli_help")
GEMINI_DENIALS: Final = (
    "Tool execution denied by policy",
    "Tool execution blocked",
    "Agent execution stopped by hook",
)

_FOLDER_OF_MODEL = re.compile(r"([/~.\\]|[A-Za-z]:[/\\]).*[/\\]|/")
_MODEL_NAME = re.compile(r"[\w@][\w.:/@\[\]()+= -]{0,127}")

# Left to `re` to compile on first use: most who import this module read no output.
_EXIT_CODE = r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})$"
_WALL_TIME = r"(?m)^Wall time:? (\d+(?:\.\d+)?) seconds"
_STILL_RUNNING = r"(?m)^(?:Process running with session|Script running with cell) ID (\S+)$"
_ABORTED = r"(?:Wall time: (\d+(?:\.\d+)?) seconds\n)?aborted(?: by user after (\d+(?:\.\d+)?)s)?"
_REJECTED = r"(?:(?:exec_command|write_stdin) failed.*?Rejected\W+|exec command |patch )?"
# By the opening words. `denied` is a refusal that nobody was asked about, and `no tool` an invented name.
_PHRASES = (
    rf"(?s)(?P<refused>{_REJECTED}rejected by user(?! approval)|user (?:cancelled|rejected) MCP tool call)"
    r"|(?P<denied>(?:exec_command|write_stdin) failed.*?Rejected|patch rejected|approval policy is "
    r"|approval required by policy|`.*?` rejected: |(?:Command|Tool call) blocked by PreToolUse hook)"
    r"|(?P<no_tool>unsupported (?:custom tool )?call|tool call error: .*?unknown MCP server)"
    r"|(?P<timeout>command timed out|tool call error: .*?timed out)"
    r"|(?P<interrupted>Script terminated)"
    r"|(?P<failure>Script failed|apply_patch verification failed|failed to parse|tool call error|err: "
    r"|execution error|unable to |collab \w+ failed|[\w/]+ failed\b)"
    r'|(?P<success>Script completed|Plan updated|Success\.|\{"(?:answers|agent_id|status|previous_status)")'
)


def public_model_name(given: str) -> str | None:
    """A local model can be named by its file, whose folder is private."""
    name = given[folder.end() :] if (folder := _FOLDER_OF_MODEL.match(given)) else given
    return name if _MODEL_NAME.fullmatch(name) else None


class CodexOutput(NamedTuple):
    exit_code: int | None = None
    seconds: float | None = None
    # The id of the process or script, if it is still running.
    running: str | None = None
    # A group of `_PHRASES`.
    verdict: str | None = None


def codex_output(output: str) -> CodexOutput:
    """What the text of a tool's output says of the call. Only Codex's own words count, never a command's."""
    if aborted := re.match(_ABORTED, output):
        seconds = aborted[1] or aborted[2]
        return CodexOutput(seconds=float(seconds) if seconds else None, verdict="interrupted")
    header, has_header, body = output[:500].partition("\nOutput:")
    if not has_header:
        return CodexOutput(verdict=codex_verdict(output))
    wall, running = re.search(_WALL_TIME, header), re.search(_STILL_RUNNING, header)
    seconds = float(wall[1]) if wall else None
    if code := re.search(_EXIT_CODE, header):
        return codex_exit(int(code[1]), seconds, body.lstrip())
    verdict = codex_verdict(header)
    # Where Codex could not make an MCP call, it puts its own words in the place of the result.
    own_words = body.lstrip().removeprefix('[{"type":"text","text":"')
    if not verdict and not running and own_words.startswith(("tool call error", "user ")):
        verdict = codex_verdict(own_words)
    return CodexOutput(None, seconds, running[1] if running else None, verdict)


def codex_verdict(words: str) -> str | None:
    phrase = re.match(_PHRASES, words[:2000])
    return phrase.lastgroup if phrase else None


def codex_exit(code: int | None, seconds: float | None, body: str) -> CodexOutput:
    has_timed_out = code == 124 and body.startswith("command timed out")
    return CodexOutput(code, seconds, verdict="timeout" if has_timed_out else None)
