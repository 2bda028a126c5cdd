"""Reads a pi session. Its entries form a tree, and every branch of it was really run."""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, to_ms
from acr_hook.hosts.records import Call, Turn, failed_request, model_name, result_size, share_tokens
from acr_hook.hosts.toolbox import Toolbox, arguments_of, count, dollars, origin_of, with_id
from acr_hook.percall.fields import exit_outcome, milliseconds
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.vocabulary import INSTANT_PROGRAMS, INSTANT_TARGETS

TOOLS = {
    "bash": "Bash",
    "powershell": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    "grep": "Grep",
    "find": "Glob",
    "ls": "LS",
    "tool_search": "ToolSearch",
    "codemode": "codemode",
    # Of the extensions that come with it.
    "subagent": "Agent",
    "todo": "TodoWrite",
    "question": "AskUserQuestion",
    "questionnaire": "AskUserQuestion",
}
_QUICK = (*INSTANT_TARGETS, "platform:ls", "platform:fs-glob", "platform:fs-grep")
_SAME_STAMP_MS = 50
_ENDING = re.compile(
    r"^Command (?:exited with code (-?\d{1,9})|(aborted)|timed out after \S+ seconds)$", re.M
)
_NEVER_RUN = re.compile(r"Tool .* (not found|was not executed)", re.DOTALL)
_STOPPED = ("Operation aborted", "Skipped due to queued user message")
_HTTP_STATUS = re.compile(r"(?:\D{0,40}[( ])?([45]\d\d)\b")
_TOOL_WORD = re.compile("tool", re.IGNORECASE)


class Block(Struct, gc=False):
    type: Any = None
    text: Any = ""
    data: Any = ""
    id: Any = None
    name: Any = None
    arguments: Raw = Raw(b"null")


class Message(Struct, rename="camel", gc=False):
    role: Any = None
    content: list[Block | str] | str | dict[str, Raw] | None = None
    # When the request was made. The entry has the time of the answer.
    timestamp: Any = None
    model: Any = None
    response_model: Any = None
    usage: Any = None
    stop_reason: Any = None
    error_message: Any = None
    tool_call_id: Any = None
    is_error: Any = False
    nested_calls: Any = None


class Entry(Struct, gc=False):
    type: Any = None
    id: Any = None
    timestamp: datetime | int | None = None
    message: Message | str | None = None
    usage: Any = None
    cwd: Any = None
    version: Any = 1


class Use(Struct, gc=False):
    call: Call
    name: str
    command: str = ""
    is_known: bool = False
    # The calls that it made itself, and whether they are all of them.
    inner: "list[Use] | None" = None
    is_replaced: bool = False


_ENTRY = msgspec.json.Decoder(Entry)


class SessionReader:
    def __init__(self, reading: Reading, host: Host) -> None:
        self.reading = reading
        self.header = next(Reading(reading.path, reading.policy).records(_ENTRY), Entry())
        self.folder = text(self.header.cwd)
        own_id = text(self.header.id) if self.header.type == "session" else ""
        reading.host_session_id = own_id or reading.stem.rpartition("_")[2]
        self.origin = origin_of(host, reading.host_session_id, self.folder)
        self.tools = Toolbox(reading, host, self.folder, TOOLS)
        self.replies: list[tuple[Turn, list[Use]]] = []
        self.unanswered: dict[str, list[Use]] = {}
        self.last_at = 0
        self.failure: Turn | None = None

    def read(self) -> None:
        if self.reading.policy.is_excluded(self.folder):
            return
        for entry in self.reading.records(_ENTRY):
            moment, message = entry.timestamp, entry.message
            at = to_ms(moment) if type(moment) is datetime else count(moment)
            if type(message) is Message and entry.type == "message":
                self._message(entry, message, at)
            elif entry.type == "compaction" or entry.usage:
                self._aside("compaction" if entry.type == "compaction" else "totals", at, entry.usage)
            elif _TOOL_WORD.match(text(entry.type)) or (type(message) is Message and message.tool_call_id):
                self.reading.not_understood()
        for turn, uses in self.replies:
            every = [one for use in uses for one in [use] * (not use.is_replaced) + (use.inner or [])]
            for use in every:
                self.tools.name(use.call, use.name, use.command, is_known=use.is_known)
            if len(uses) > 1:
                _line_up([use.call for use in uses], is_in_turn=self.header.version == 1)
            share_tokens(turn, calls := [use.call for use in every])
            self.reading.calls += calls
        self.tools.finish()

    def _message(self, entry: Entry, message: Message, at: int) -> None:
        if not at:
            self.reading.skipped_lines += 1
        elif message.role == "assistant":
            self._reply(entry, message, at)
        elif message.role == "toolResult" and type(message.tool_call_id) is str:
            if waiting := self.unanswered.get(message.tool_call_id):
                self._result(waiting.pop(0), message, at)
            if message.usage:
                self._aside("totals", at, message.usage)
        elif _TOOL_WORD.match(text(message.role)) or message.tool_call_id:
            self.reading.not_understood()
        else:
            self.failure = None
        self.last_at = at or self.last_at

    def _reply(self, entry: Entry, message: Message, at: int) -> None:
        asked = count(message.timestamp)
        start = min(max(asked, self.last_at) or at, at) if asked <= at else min(self.last_at or at, at)
        uses, first_id = [], None
        self.unanswered.clear()
        for block in message.content if type(message.content) is list else ():
            if type(block) is not Block or block.type == "text" or block.type == "thinking":
                continue
            if block.type == "toolCall" and type(block.id) is str and type(block.name) is str:
                call = self.tools.new_call(self.origin, block.id, at, (at, entry.id))
                given = arguments_of(block.arguments) if TOOLS.get(block.name) == "Bash" else {}
                uses.append(use := _use(call, block.name, given))
                self.unanswered.setdefault(block.id, []).append(use)
                first_id = first_id or block.id
            elif _TOOL_WORD.search(text(block.type)):
                self.reading.not_understood()
        turn = Turn("", self.origin, start, at, model=model_name(message.response_model or message.model))
        _set_usage(turn, message.usage)
        self.replies.append((with_id(turn, asked, at, first_id, turn.input_tokens, turn.output_tokens), uses))
        if self.failure:  # The host tried again by itself.
            self.failure.end, self.failure = max(self.failure.end, start), None
        if message.stop_reason == "error":
            status = _HTTP_STATUS.match(text(message.error_message))
            self.failure = with_id(failed_request(self.origin, at, status and int(status[1])), asked, at)
            self.failure.model = turn.model
            self.reading.turns.append(self.failure)
            if turn.output_tokens is None and not uses:
                self.failure.start = start
                return
        self.reading.turns.append(turn)

    def _result(self, use: Use, message: Message, at: int) -> None:
        call, content = use.call, message.content
        blocks = [one for one in content if type(one) is Block] if type(content) is list else []
        call.result_bytes = result_size([[one.text, one.data] for one in blocks] or content)
        call.end = at if at >= call.start else None
        said = text(blocks[-1].text if blocks else content)
        _set_outcome(use, said or "error" if message.is_error else None)
        if nested := mapping(message.nested_calls):
            use.inner = self._inner(use, nested.get("calls"))
            if use.inner and use.name == "codemode" and nested.get("complete") is not False:
                # What counts is what a script called. While it ran, it may have been sent under its own id.
                first, use.is_replaced = use.inner[0].call, True
                first.id, first.result_bytes = call.id, call.result_bytes

    def _inner(self, outer: Use, records: object) -> list[Use]:
        """They have durations but no times: end to end if they fit so, and else side by side."""
        uses, start = [], outer.call.start
        for record in map(mapping, records if isinstance(records, list) else [None]):
            if record.get("status") not in ("ok", "error", "unfinished") or not text(record.get("name")):
                self.reading.not_understood()
                continue
            call = self.tools.new_call(self.origin, f"{outer.call.id} {record.get('id')}", start, start)
            uses.append(use := _use(call, record["name"], mapping(record.get("arguments"))))
            call.duration = milliseconds(record.get("durationMs"))
            if record["status"] != "unfinished":
                _set_outcome(use, None if record["status"] == "ok" else text(record.get("error")) or "error")
        is_in_turn = start + sum(use.call.duration or 0 for use in uses) <= (outer.call.end or 0)
        for call in (use.call for use in uses):
            call.start, call.is_time_approximate = start, True
            call.end = None if call.duration is None else start + call.duration
            start += (call.duration or 0) * is_in_turn
        return uses

    def _aside(self, kind: str, at: int, usage: object) -> None:
        """A summary's or a tool's own requests name no model, and their length is not recorded."""
        _set_usage(turn := Turn("", self.origin, at, at, kind=kind), usage)
        share_tokens(turn, [])
        self.reading.turns.append(with_id(turn, at, turn.tokens_used))


def _use(call: Call, name: str, given: dict[str, Any]) -> Use:
    call.can_prompt = False  # Only an extension can ask.
    if TOOLS.get(name) != "Bash":
        return Use(call, name)
    call.timeout = milliseconds(given.get("timeout"), 1000) or None
    return Use(call, name, text(given.get("command")))


def _set_outcome(use: Use, error: str | None) -> None:
    call = use.call
    if error is None:
        call.status = "success"
    elif TOOLS.get(use.name) == "Bash" and (endings := _ENDING.findall(error[-300:])):
        code, is_aborted = endings[-1]
        call.status = "interrupted" if is_aborted else "timeout"
        if code:
            call.status, call.error_code = exit_outcome(int(code), use.command)
    elif error.startswith(("Tool execution was blocked", "Blocked by user")):
        call.status = "refused"
        call.can_prompt = call.is_prompted = error.startswith("Blocked by user")
    else:
        call.status = "interrupted" if error.startswith(_STOPPED) else "failure"
    use.is_known = call.status != "interrupted" and not (error and _NEVER_RUN.match(error))


def _set_usage(turn: Turn, given: object) -> None:
    usage = mapping(given)
    counts = [count(usage.get(name)) for name in ("input", "output", "cacheRead", "cacheWrite")]
    if any(counts):  # A request that was cut short has zeros for what it never heard.
        turn.input_tokens, turn.output_tokens, turn.cache_read_tokens, turn.cache_write_tokens = counts
        turn.cache_write_1h_tokens = count(usage.get("cacheWrite1h")) or None
        turn.reported_cost_usd = dollars(mapping(usage.get("cost")).get("total"))


def _line_up(batch: list[Call], *, is_in_turn: bool) -> None:
    """Format 1 ran a batch in turn. Later it runs at once, and a result is stamped when others let it."""
    ended = [(call, call.end) for call in batch if call.end is not None]
    slow = {call.id for call in batch if not (call.tool.target in _QUICK or _is_quick_command(call))}
    last_slow = max((end for call, end in ended if call.id in slow), default=0)
    before = 0
    for call, end in ended:
        if (is_in_turn or call.id not in slow) and call.start < before <= end:
            call.ready = before
        is_held = abs(last_slow - end) <= _SAME_STAMP_MS < end - (call.ready or call.start)
        if is_held and not is_in_turn and call.id not in slow:
            call.end = call.ready = None
        before = max(before, end)


def _is_quick_command(call: Call) -> bool:
    return call.tool.target == "platform:bash" and call.tool.operation in INSTANT_PROGRAMS
