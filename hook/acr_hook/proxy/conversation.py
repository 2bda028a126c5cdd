"""Follows an MCP connection, and turns its messages into finished tool calls."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote

from acr_hook.hosts.host import host_names
from acr_hook.percall.lean import mapping, text
from acr_hook.proxy.messages import Message, MessageReader, Params, Result, params_of, result_of
from acr_hook.proxy.tap import Side

_CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
_TOOL_NAME = re.compile(r"[\w./:-]+")
_TIMED_OUT = re.compile(r"timed?[ _-]?out", re.IGNORECASE)


@dataclass
class ToolCall:
    tool: str | None
    host: str | None
    # The host's own id, where it sends one.
    call_id: str | None
    start_ms: int
    # By the monotonic clock: when the present stretch of the server's work began.
    running_since: float
    # None once the server's time cannot be told from the user's.
    measured_ms: float | None = 0
    end_ms: int | None = None
    status: str = "unknown"
    error_code: str | None = None
    response_bytes: int | None = None
    is_background: bool = False
    # Whether the server has such a tool. If not, the name may be a model's own words.
    is_tool_known: bool = False


class Conversation:
    def __init__(self) -> None:
        # The folders that the client said it works in.
        self.roots: list[str] = []
        self._readers = {Side.CLIENT: MessageReader(), Side.SERVER: MessageReader()}
        self._host: str | None = None
        self._running: dict[str, ToolCall] = {}
        # Calls that the server answered with a question, each with the state that its retry will bear.
        self._awaiting_input: list[tuple[object, ToolCall]] = []
        # The server's open questions to the user, by request id.
        self._questions: set[str] = set()
        self._roots_request: str | None = None
        self._list_requests: set[str] = set()
        # What the server has listed, or has taken without complaint.
        self._tools: set[str | None] = set()
        self._has_listed = False
        self._finished: list[ToolCall] = []
        self._first_to_end: Side | None = None
        self._at_ms, self._clock = 0, 0.0

    def read(self, side: Side, chunk: bytes, at_ms: int, clock: float) -> None:
        self._at_ms, self._clock = at_ms, clock
        for message in self._readers[side].read(chunk) if side in self._readers else ():
            (self._from_client if side is Side.CLIENT else self._from_server)(message)
        if not chunk:
            self._first_to_end = self._first_to_end or side

    def end(self, exit_code: int, at_ms: int, clock: float) -> None:
        """The server has exited. That fails its open calls, unless the client had left first."""
        self._at_ms, self._clock = at_ms, clock
        cause = f"server_exit_{exit_code}" if exit_code >= 0 else f"server_signal_{-exit_code}"
        has_client_left = self._first_to_end in (Side.CLIENT, Side.CLIENT_SIGNAL)
        for call in self._running.values():
            self._finish(call, *(("interrupted", None) if has_client_left else ("failure", cause)))
        self._finished += [call for _, call in self._awaiting_input]

    def take_finished(self) -> list[ToolCall]:
        finished, self._finished = self._finished, []
        for call in finished:
            call.is_tool_known = call.tool in self._tools
        return finished

    def _from_client(self, message: Message) -> None:
        key = _key(message.id)
        if message.method == "tools/call" and message.id is not None:
            self._running[key] = self._begin(params_of(message))
        elif message.method == "tools/list":
            self._list_requests.add(key)
        elif message.method == "initialize":
            self._note_client(params_of(message).client_info)
        elif message.method == "notifications/cancelled":
            params = params_of(message)
            if call := self._running.pop(_key(params.request_id), None):
                self._finish(call, "timeout" if _TIMED_OUT.search(text(params.reason)) else "interrupted")
        elif message.method is None and key == self._roots_request:
            roots = (result_of(message) or Result()).roots
            self.roots = [_folder(mapping(root).get("uri")) for root in roots] if type(roots) is list else []
        elif message.method is None:
            self._close_question(key)

    def _from_server(self, message: Message) -> None:
        key = _key(message.id)
        if message.method is None and (call := self._running.pop(key, None)):
            self._answer(call, message)
        elif message.method is None and key in self._list_requests:
            self._list_requests.remove(key)
            if type(tools := (result_of(message) or Result()).tools) is list:
                self._tools.update(text(mapping(tool).get("name")) for tool in tools)
                self._has_listed = True
        elif message.method == "roots/list":
            self._roots_request = key
        elif message.method == "notifications/cancelled":
            self._close_question(_key(params_of(message).request_id))
        elif message.method == "elicitation/create":
            # The question does not say which call asks it.
            for waiting in self._running.values():
                self._stop_clock(waiting)
                if len(self._running) > 1:
                    waiting.measured_ms = None
            self._questions.add(key)

    def _begin(self, params: Params) -> ToolCall:
        meta = mapping(params.meta)
        self._note_client(meta.get(_CLIENT_INFO))
        tool = text(params.name) or None
        if params.request_state is not None or len(params.input_responses):
            for index, (state, call) in enumerate(self._awaiting_input):
                if (state, call.tool) == (params.request_state, tool):
                    del self._awaiting_input[index]
                    call.running_since = self._clock
                    return call
        # From another client, a key as plain as `callId` need not be unique.
        call_id = meta.get("claudecode/toolUseId") or (self._host == "codex" and meta.get("callId"))
        measured_ms = None if self._questions else 0
        return ToolCall(tool, self._host, text(call_id) or None, self._at_ms, self._clock, measured_ms)

    def _answer(self, call: ToolCall, message: Message) -> None:
        if message.error is not None:
            code = mapping(message.error).get("code")
            self._finish(call, "failure", f"jsonrpc_{code}"[:50] if type(code) is int else "invalid_response")
            return
        result, call.response_bytes = result_of(message), len(message.result)
        if result is None:
            self._finish(call, "failure", "invalid_response")
        elif result.result_type == "input_required":
            self._stop_clock(call)
            self._awaiting_input.append((result.request_state, call))
        elif result.is_error is True:
            self._finish(call, "failure", "tool_error")
        else:
            call.is_background = result.result_type == "task" or "taskId" in mapping(result.task)
            self._finish(call, "success")

    def _finish(self, call: ToolCall, status: str, error_code: str | None = None) -> None:
        self._stop_clock(call)
        # Some servers report an unknown tool as a success, so their list has the last word.
        is_rejected = (error_code or "").startswith(("tool_error", "jsonrpc_"))
        if not is_rejected and not self._has_listed and _TOOL_NAME.fullmatch(call.tool or ""):
            self._tools.add(call.tool)
        call.end_ms, call.status, call.error_code = self._at_ms, status, error_code
        self._finished.append(call)

    def _stop_clock(self, call: ToolCall) -> None:
        if call.measured_ms is not None and not self._questions:
            call.measured_ms += (self._clock - call.running_since) * 1000

    def _close_question(self, key: str) -> None:
        if key in self._questions:
            self._questions.remove(key)
            for call in self._running.values():
                call.running_since = self._clock

    def _note_client(self, info: object) -> None:
        if name := text(mapping(info).get("name")):
            self._host = host_of_client(name)


@lru_cache(maxsize=8)
def host_of_client(client_name: str) -> str | None:
    """The host for the name that an MCP client gives itself, such as codex-mcp-client or cursor-vscode."""
    name = re.sub(r"[^a-z0-9.]+", "-", client_name[:64].lower()).strip("-")
    # These two do not begin with their host's name.
    name = re.sub(r"^visual-studio-code", "vscode", re.sub(r"^qwen-cli", "qwen-code", name))
    return next((host for host in host_names() if f"{name}-".startswith(f"{host}-")), name or None)


def _key(request_id: object) -> str:
    """Some servers answer the id 7 as "7" or 7.0, and clients accept that."""
    return str(request_id).removesuffix(".0")


def _folder(uri: object) -> str:
    path = unquote(text(uri).removeprefix("file://").removeprefix("localhost"))
    return path[1:] if path[2:3] == ":" else path  # file:///c:/work
