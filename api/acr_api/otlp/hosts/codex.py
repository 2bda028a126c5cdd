"""Codex's events. Its spans only repeat them."""

import re

from acr_api.otlp.attributes import Attributes, json_object, name, number
from acr_api.otlp.rows import (
    Call,
    Recent,
    Request,
    UnusableError,
    event_id,
    failed_request,
    mcp_server,
    origin_of,
    tokens,
    unique_id,
)
from acr_sdk.contracts import ids
from acr_sdk.contracts.hosts import CODEX_TOOLS, CodexOutput, codex_exit, codex_output
from acr_sdk.contracts.tools import Tool, describe_tool
from acr_sdk.contracts.vocabulary import LONGEST_TURN_MS

_HOST = "codex"
# In code mode the model writes a script. The calls that it makes have events of their own.
_SCRIPTS = ("exec", "wait")
_STATUSES = {"denied": "refused", "no_tool": "failure"}
# Exit code 1 of these can mean "no match" or "they differ".
_ANSWERING = re.compile(r"\b([ef]?grep|rg|diff|find)\b|[\"&;] ?(test|\[\[?) ")
# By agent and conversation: when the request that is being answered began. Its last event does not say.
_asked_at: Recent[tuple[str, str | None], float | None] = Recent()
# By agent, conversation and call: who decided that it may run.
_deciders: Recent[tuple[str, str | None, str], str] = Recent()


def read_event(event: str, attributes: Attributes, at_ms: int, agent_id: str) -> Call | Request | None:
    origin = origin_of(_HOST, attributes)
    thread, start = (agent_id, origin.session_id), at_ms - (number(attributes, "duration_ms") or 0)
    call_key = (*thread, attributes.get("call_id", "")[:256])
    if event == "tool_decision":
        if _deciders.get(call_key) != "user":
            _deciders.add(call_key, attributes.get("source", "")[:50].lower())
        return None
    if event == "tool_result":
        return _call(attributes, start, at_ms, _deciders.get(call_key))
    if event in ("api_request", "websocket_request"):
        status = attributes.get("http.response.status_code", "")
        if not attributes.get("error.message") and not status.startswith(("4", "5")):
            _asked_at.add(thread, start)
            return None
        fields = failed_request(status, "connection")
    elif event == "sse_event" and (output := number(attributes, "output_token_count")):
        counts = ("input_token_count", "cached_token_count", "cache_write_token_count")
        prompt, read, written = (number(attributes, key) for key in counts)
        fields = tokens(prompt, read, written, output)
        fields["is_fast"] = attributes.get("service_tier") in ("priority", "fast") or None
        if (asked_at := _asked_at.get(thread)) and 0 <= at_ms - asked_at <= LONGEST_TURN_MS:
            start = asked_at
            _asked_at.add(thread, None)
    else:
        return None
    turn_id = ids.turn_id(event_id(attributes, at_ms))
    return Request(turn_id, origin, attributes.get("model"), start, at_ms, fields)


def _call(attributes: Attributes, start: float, end: int, decider: str | None) -> Call | None:
    """The event's `duration_ms` includes any prompt. Only the output's header has the tool's own time."""
    if not (tool_name := name(attributes.get("tool_name"))):
        raise UnusableError("tool_name is missing")
    if not attributes.get("call_id"):
        raise UnusableError("call_id is missing")
    server = mcp_server(attributes["mcp_server"][:4096]) if attributes.get("mcp_server") else None
    if attributes.get("tool_namespace", "").startswith("mcp__"):
        tool_name = f"{attributes['tool_namespace'][:256].removesuffix('__')}__{tool_name}"
    if tool_name in _SCRIPTS and not server:
        return None
    tool = describe_tool(tool_name if server else CODEX_TOOLS.get(tool_name, tool_name))
    if server:
        tool = Tool(server, operation=tool.operation if tool_name.startswith("mcp__") else tool_name)
    said = _output(attributes.get("output", ""))
    status, error_code = _outcome(attributes, said, is_shell=tool.target == "platform:bash")
    is_prompted = decider == "user" or said.verdict == "refused"
    return Call(
        unique_id(attributes["call_id"]) or ids.receipt_id(event_id(attributes, end)),
        origin_of(_HOST, attributes),
        tool,
        status,
        start,
        end,
        # A call that was cut short is timed from before its prompt.
        None
        if said.seconds is None or said.verdict == "interrupted"
        else min(said.seconds * 1000, end - start),
        error_code,
        can_prompt=False if not is_prompted and (decider or said.verdict == "denied") else None,
        is_prompted=is_prompted,
        is_background=tool_name == "spawn_agent",
        asked_for=tool_name,
        complaint="no such tool"
        if said.verdict == "no_tool" or not (server or tool_name in CODEX_TOOLS)
        else "",
        server=server,
    )


def _output(output: str) -> CodexOutput:
    if not output.startswith('{"output"'):
        return codex_output(output)
    whole = json_object(output)
    metadata = whole["metadata"] if isinstance(whole.get("metadata"), dict) else {}
    told = {key: str(value) for key, value in metadata.items()}
    code = number(told, "exit_code")
    seconds = number(told, "duration_seconds")
    return codex_exit(None if code is None else int(code), seconds, str(whole.get("output")))


def _outcome(attributes: Attributes, said: CodexOutput, *, is_shell: bool) -> tuple[str, str | None]:
    """`success` is true of a command whatever its exit code."""
    has_failed = attributes.get("success") == "false"
    # A call that worked may begin its result with any words.
    if said.verdict and (has_failed or is_shell or said.verdict == "interrupted"):
        return _STATUSES.get(said.verdict, said.verdict), None
    if said.exit_code == 1 and _ANSWERING.search(attributes.get("arguments", "")[:20_000]):
        return "unknown", None
    if said.exit_code is not None:
        return ("failure", f"exit_{said.exit_code}") if said.exit_code else ("success", None)
    if has_failed:
        return "failure", None
    return "success" if attributes.get("success") == "true" and not is_shell else "unknown", None
