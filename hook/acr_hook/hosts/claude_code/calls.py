"""What a transcript's call and its result say together: the tool, the outcome and the facts of its time."""

import re

from msgspec import Struct

from acr_hook.hosts.claude_code import events, installed, lines
from acr_hook.hosts.claude_code.lines import Block, Line, ToolReport
from acr_hook.hosts.records import Call, result_size
from acr_hook.percall.fields import UNKNOWN_TOOL, milliseconds, tool_name
from acr_hook.percall.lean import mapping, text
from acr_hook.percall.shell import answers_with_exit_1
from acr_sdk.contracts.tools import describe_tool

# These run side by side. Any other call waits for those before it, and keeps those after it waiting.
_SIDE_BY_SIDE = "Read Grep Glob LS LSP WebFetch WebSearch Task Agent ToolSearch TaskGet TaskList TaskOutput"
_CONCURRENT = frozenset(_SIDE_BY_SIDE.split())
# An MCP tool does so if its server marks it as read-only, which only its name hints at here.
_READS = re.compile(r"mcp__.*__(.*[_-])?(get|list|search|read|fetch|find|query|resolve)([_A-Z-].*)?")
_IN_TURN = (
    "Bash PowerShell BashOutput KillShell KillBash Edit MultiEdit Write NotebookEdit NotebookRead TodoWrite "
    "TodoRead TaskCreate TaskUpdate TaskStop Skill SlashCommand AskUserQuestion EnterPlanMode ExitPlanMode "
    "EnterWorktree ExitWorktree Monitor Workflow ScheduleWakeup SendMessage CronCreate CronDelete CronList "
    "ListMcpResourcesTool ReadMcpResourceTool advisor"
)
_BUILT_IN = _CONCURRENT.union(_IN_TURN.split())
_SENT_TO_BACKGROUND = re.compile(
    r'(?:MCP tool ".*" is still running after|Command did not complete within its) (\d{1,6})s'
    r".* moved to the background"
)
_SHORTEST_TIMEOUT_MS = 1000
_LONGEST_DEFAULT_MS = 600_000
_SLACK_MS = 5000
_FIRST_PROGRESS_MS = 3000


class Result(Struct, gc=False):
    at: int
    status: str = "success"
    error_code: str | None = None
    report: ToolReport | None = None
    # Whether the user was asked, where the line says so.
    is_asked: bool | None = None
    # The host has no such tool, or refused the arguments.
    is_unknown_tool: bool = False
    is_invalid: bool = False
    # How long it had blocked when the host sent it to the background.
    blocked: int | None = None
    size: int | None = None


class Use(Struct, gc=False):
    """A call as its lines tell of it."""

    call: Call
    id: str
    name: str
    mode: str | None
    # A checksum of its arguments, where its id does not tell it from others.
    words: int = 0
    # Its arguments, until they have been described.
    given: bytes = b""
    is_on_server: bool = False
    # Of the host, for a command whose progress this file would hold.
    version: str = ""
    result: Result | None = None
    running_since: int | None = None
    has_default_timeout: bool = False
    exit_1_is_answer: bool = False


def read_result(block: Block, line: Line, at: int, use: Use | None) -> Result:
    report = line.tool_use_result if type(line.tool_use_result) is ToolReport else None
    result = Result(at, report=report, size=result_size(block.content))
    if block.is_error:
        said = lines.opening(block)
        result.status, result.error_code = events.error_outcome(said)
        if result.status == "refused":
            result.is_asked = events.is_users_refusal(said)
        result.is_unknown_tool = "No such tool available" in said and not result.error_code
        result.is_invalid = said.startswith(("<tool_use_error>", "InputValidationError"))
        if kind := text(line.tool_denial_kind):
            is_stopped = kind in ("interrupted", "cancelled")
            result.status, result.error_code = "interrupted" if is_stopped else "refused", None
            result.is_asked = None if is_stopped else kind == "user-rejected"
    elif block.type != "tool_result":
        result.status = "failure" if lines.opening(block).endswith("_error") else "success"
    elif use is None or at - use.call.start >= _SHORTEST_TIMEOUT_MS:
        moved = _SENT_TO_BACKGROUND.match(lines.opening(block))
        result.blocked = int(moved[1]) * 1000 if moved else None
    if line.permission_decision and (source := text(mapping(line.permission_decision).get("source"))):
        result.is_asked = source.startswith("user")
    return result


def describe(use: Use, folder: str, programs: tuple[str, ...]) -> None:
    call, given = use.call, lines.arguments(use.given)
    detail, call.is_piped = events.describe(use.name, given, folder, programs)
    call.tool, call.is_background = describe_tool(use.name, detail), given["run_in_background"] is True
    call.timeout = events.own_timeout(use.name, given)
    call.can_prompt = events.can_prompt(use.mode, use.name, given, folder)
    if use.name in events.SHELLS:
        use.has_default_timeout = call.timeout is None and not call.is_background
        if use.result is None or use.result.error_code == "exit_1":
            use.exit_1_is_answer = answers_with_exit_1(text(given["command"]))
    use.given = b""


def settle(uses: list[Use], folder: str) -> None:
    """Completes the calls of a file, once every result is known."""
    for use in uses:
        if use.result:
            _apply_result(use, use.result)
        if use.is_on_server:
            use.call.can_prompt = False
    _keep_vouched_names(uses, folder)
    if defaulted := [use.call for use in uses if use.has_default_timeout]:
        timeout = installed.shell_timeout(folder)
        # The user may have raised it where we cannot see, as in the shell that started the host.
        if (longest := max(call.duration or 0 for call in defaulted)) > timeout + _SLACK_MS:
            timeout = max(longest, _LONGEST_DEFAULT_MS)
        for call in defaulted:
            call.timeout = timeout
    # Some versions log the progress of every command that runs this long, even of a silent one.
    if logging := {use.version for use in uses if use.version and use.running_since is not None}:
        for use in uses:
            call = use.call
            is_plain = call.end and call.status != "timeout" and not call.is_background
            if use.version in logging and use.running_since is None and is_plain:
                call.timeout = _FIRST_PROGRESS_MS


def queue(batch: list[Use]) -> None:
    """Notes when each call of one message had its turn. One that ended later cannot have held it up."""
    after_any = after_exclusive = 0
    for use in batch:
        call = use.call
        if call.end is None or use.is_on_server:
            continue
        is_concurrent = use.name in _CONCURRENT or _READS.fullmatch(use.name)
        ready = after_exclusive if is_concurrent or after_any > call.end else after_any
        if call.start < ready <= call.end:
            ready = min(ready, call.end - (call.duration or 0))
            call.ready = ready if ready > call.start else None
        after_any = max(after_any, call.end)
        if not is_concurrent:
            after_exclusive = max(after_exclusive, call.end)


def _apply_result(use: Use, result: Result) -> None:
    call = use.call
    call.status, call.error_code = result.status, result.error_code
    if use.exit_1_is_answer and call.error_code == "exit_1":
        call.status, call.error_code = "success", None
    call.result_bytes = result.size
    call.end = result.at if result.at >= call.start else None
    if result.is_asked is not None:
        call.can_prompt = call.is_prompted = result.is_asked
    if use.running_since is not None and call.end is not None:
        call.duration = milliseconds(call.end - max(use.running_since, call.start))
    if result.blocked is not None:
        call.is_background, call.duration = True, result.blocked
    if (report := result.report) and not use.name.startswith("mcp__"):
        if report.status == "async_launched" or report.background_task_id:
            call.is_background = True
        if report.duration_ms is not None:
            call.duration = milliseconds(report.duration_ms)
        elif report.total_duration_ms is not None:
            call.duration = milliseconds(report.total_duration_ms)
        elif report.duration_seconds is not None:
            call.duration = milliseconds(report.duration_seconds, 1000)


def _keep_vouched_names(uses: list[Use], folder: str) -> None:
    """The model can write any name. It is kept if the host knows the tool or the user its server."""
    ran = {use.name for use in uses if use.name not in _BUILT_IN and _is_known_to_host(use)}
    known = _BUILT_IN.union(name for name in ran if tool_name(name) == name)
    servers: set[str] | None = None
    for use in uses:
        name, result = use.name, use.result
        if name == "WebFetch" and (not result or result.is_invalid or result.status == "refused"):
            use.call.tool = describe_tool(name)  # No fetch was made.
        elif name not in known:
            if servers is None:
                servers = {*installed.mcp_servers(folder), *(_server(other) for other in known)} - {""}
            is_declared = _server(name) in servers and not (result and result.is_unknown_tool)
            use.call.tool = describe_tool(f"mcp__{_server(name)}" if is_declared else UNKNOWN_TOOL)


def _is_known_to_host(use: Use) -> bool:
    result = use.result
    if result is None or result.is_unknown_tool or result.is_invalid:
        return use.is_on_server
    return result.status != "interrupted"


def _server(name: str) -> str:
    return name.removeprefix("mcp__").partition("__")[0] if name.startswith("mcp__") else ""
