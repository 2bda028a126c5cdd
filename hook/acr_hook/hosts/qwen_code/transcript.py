"""Reads a Qwen Code session. A command that fails can still have the status `success`."""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, to_ms
from acr_hook.hosts.records import Call, Turn, failed_request, model_name, result_size, share_tokens
from acr_hook.hosts.toolbox import Toolbox, arguments_of, count, mcp_name, origin_of, whole, with_id
from acr_hook.percall.fields import exit_outcome, milliseconds
from acr_hook.percall.lean import mapping, text

TOOLS = {
    "run_shell_command": "Bash",
    **dict.fromkeys(("read_file", "read_many_files"), "Read"),
    "write_file": "Write",
    **dict.fromkeys(("edit", "replace"), "Edit"),
    **dict.fromkeys(("grep_search", "search_file_content"), "Grep"),
    "glob": "Glob",
    "list_directory": "LS",
    "lsp": "LSP",
    **dict.fromkeys(("todo_write", "task_create", "task_update", "task_get", "task_list"), "TodoWrite"),
    **dict.fromkeys(("agent", "task"), "Agent"),
    "skill": "Skill",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "ask_user_question": "AskUserQuestion",
    "exit_plan_mode": "ExitPlanMode",
}
_DETAILS = {"Bash": "command", "WebFetch": "url", "Skill": "skill", "Agent": "subagent_type"}
_AGENTS = ("general-purpose", "Explore")
_STATUSES = (None, "success", "error", "cancelled")
_EXIT = re.compile(r"^Exit Code: (-?\d{1,9}|\(none\))$", re.MULTILINE)


class Function(Struct, gc=False):
    id: Any = None
    name: Any = None
    args: Raw = Raw(b"null")
    response: Any = None


class Part(Struct, rename="camel", gc=False):
    function_call: Function | None = None
    function_response: Function | None = None


class Message(Struct, gc=False):
    parts: list[Part | str] | None = None


class Outcome(Struct, rename="camel", gc=False):
    call_id: Any = None
    status: Any = None
    duration_ms: Any = None


class Event(Struct, gc=False):
    name: Any = msgspec.field(default=None, name="event.name")
    call_id: Any = None
    function_name: Any = None
    function_args: Raw = Raw(b"null")
    mcp_server_name: Any = None
    duration_ms: Any = None
    decision: Any = None
    status_code: Any = None
    model: Any = None


class Payload(Struct, rename="camel", gc=False):
    ui_event: Event | None = None


class Line(Struct, rename="camel", gc=False):
    type: Any = None
    subtype: Any = None
    uuid: Any = None
    session_id: Any = None
    agent_id: Any = None
    timestamp: datetime | None = None
    cwd: Any = None
    version: Any = None
    model: Any = None
    usage_metadata: Any = None
    message: Message | None = None
    tool_call_result: Outcome | None = None
    system_payload: Payload | None = None


_LINE = msgspec.json.Decoder(Line)


class SessionReader:
    def __init__(self, reading: Reading, host: Host) -> None:
        self.reading = reading
        first = next((one for one in Reading(reading.path, reading.policy).records(_LINE) if one.cwd), Line())
        reading.host_session_id, self.folder = text(first.session_id) or reading.stem, text(first.cwd)
        self.origin = origin_of(host, reading.host_session_id, self.folder, text(first.agent_id))
        self.tools = Toolbox(reading, host, self.folder, TOOLS, _AGENTS)
        self.replies: list[tuple[Turn, list[Call]]] = []
        self.unanswered: list[tuple[Call, Function]] = []
        self.events: list[Event] = []
        # When the model was last given something to answer, or 0 if it has answered.
        self.asked_at = 0

    def read(self) -> None:
        if self.reading.policy.is_excluded(self.folder):
            return
        for line in self.reading.records(_LINE):
            if line.timestamp is None:
                self.reading.skipped_lines += line.message is not None
                continue
            at = to_ms(line.timestamp)
            parts = [one for one in (line.message and line.message.parts) or () if type(one) is Part]
            if line.type == "assistant":
                self._reply(line, [one.function_call for one in parts if one.function_call], at)
            elif line.type == "tool_result":
                for answer in (one.function_response for one in parts if one.function_response):
                    self._result(line, answer, at)
                self.asked_at = at
            elif line.type == "user":
                self.asked_at = at
            elif line.subtype == "chat_compression":
                self.reading.turns.append(
                    with_id(Turn("", self.origin, at, at, kind="compaction"), line.uuid)
                )
            elif line.system_payload and line.system_payload.ui_event:
                self._event(line, line.system_payload.ui_event, at)
            elif line.tool_call_result:
                self.reading.not_understood(line.version)
        self._give_up()
        for turn, calls in self.replies:
            share_tokens(turn, calls)
        self.tools.finish()

    def _reply(self, line: Line, asked: list[Function], at: int) -> None:
        # A subagent's file has each call of a message on a line of its own.
        if self.asked_at or line.usage_metadata or not self.replies:
            self._give_up()
            turn = Turn("", self.origin, min(self.asked_at or at, at), at, model=model_name(line.model))
            _set_tokens(turn, mapping(line.usage_metadata))
            self.reading.turns.append(with_id(turn, line.uuid or at))
            self.replies.append((turn, []))
            self.asked_at = 0
        for function in asked:
            call = self.tools.new_call(self.origin, text(function.id or function.name), at, line.uuid)
            self.unanswered.append((call, function))
            self.replies[-1][1].append(call)
            self.reading.calls.append(call)

    def _give_up(self) -> None:
        for call, function in self.unanswered:
            self.tools.name(call, text(function.name), _detail(function)[0], is_known=False)
        self.unanswered, self.events = [], []

    def _event(self, line: Line, event: Event, at: int) -> None:
        if event.name == "qwen-code.tool_call":
            self.events.append(event)
        elif event.name == "qwen-code.api_error":
            turn = failed_request(self.origin, at, whole(event.status_code))
            turn.start, turn.model = at - (milliseconds(event.duration_ms) or 0), model_name(event.model)
            self.reading.turns.append(with_id(turn, line.uuid or at))
            self.asked_at = self.asked_at and at

    def _result(self, line: Line, answer: Function, at: int) -> None:
        outcome = line.tool_call_result or Outcome()
        if outcome.status not in _STATUSES:
            self.reading.not_understood(line.version)
            return
        key = answer.id or outcome.call_id
        fitting = (
            one for one in self.unanswered if (one[1].id == key if one[1].id else one[1].name == answer.name)
        )
        if (use := next(fitting, None)) is None:
            return
        self.unanswered = [one for one in self.unanswered if one is not use]
        (call, function), response = use, mapping(answer.response)
        name, event, (detail, given) = text(function.name), self._event_of(function), _detail(function)
        taken = milliseconds(outcome.duration_ms or event.duration_ms)
        call.end = None if at < call.start else min(at, call.start + taken) if taken else at
        call.result_bytes = result_size(response)
        call.is_prompted = event.decision in ("accept", "reject", "modify")
        call.can_prompt = call.is_prompted if event.decision else None
        if TOOLS.get(name) == "Bash":
            call.timeout = milliseconds(given.get("timeout")) or None
            call.is_background = given.get("is_background") is True
        _set_outcome(call, outcome.status, response, detail if TOOLS.get(name) == "Bash" else None)
        if text(event.mcp_server_name) and not name.startswith("mcp__"):
            name = mcp_name(event.mcp_server_name, name.removeprefix(f"{event.mcp_server_name}__"))
        self.tools.name(call, name, detail, is_known=call.status == "success" or call.is_prompted)

    def _event_of(self, function: Function) -> Event:
        """Older events name no call, and subagents' are among them."""
        found = [one for one in self.events if one.function_name == function.name]
        found = [one for one in found if one.call_id in (None, function.id)]
        if len(found) > 1:
            found = [one for one in found if arguments_of(one.function_args) == arguments_of(function.args)]
        return found[-1] if found else Event()


def _detail(function: Function) -> tuple[str, dict[str, Any]]:
    key = _DETAILS.get(TOOLS.get(text(function.name), ""))
    given = arguments_of(function.args) if key else {}
    return text(given.get(key or "")), given


def _set_outcome(call: Call, status: str | None, response: dict[str, Any], command: str | None) -> None:
    error = text(response.get("error"))
    said = error or text(response.get("output"))
    if error.startswith("[Operation Cancelled] Reason: User did not allow"):
        call.status, call.is_prompted, call.can_prompt = "refused", True, True
    elif status == "cancelled" or error.startswith("[Operation Cancelled]"):
        call.status = "interrupted"
    elif command is not None and said.startswith(("Command timed out", "Command was cancelled")):
        call.status = "timeout" if said.startswith("Command timed out") else "interrupted"
    elif command is not None and (codes := _EXIT.findall(said[-2000:])) and not call.is_background:
        code = whole(codes[-1])
        call.status, call.error_code = ("failure", None) if code is None else exit_outcome(code, command)
    else:
        call.status = "failure" if error or status == "error" else "success"


def _set_tokens(turn: Turn, usage: dict[str, Any]) -> None:
    names = ("prompt", "cachedContent", "candidates", "thoughts", "total")
    prompt, cached, output, thoughts, total = (count(usage.get(f"{name}TokenCount")) for name in names)
    if prompt or output:
        turn.input_tokens, turn.cache_read_tokens = max(prompt - cached, 0), cached
        # Only some providers count thinking apart, and then the total shows it.
        turn.output_tokens = output + thoughts * (total == prompt + output + thoughts)
