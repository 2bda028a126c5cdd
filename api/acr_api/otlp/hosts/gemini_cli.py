"""Gemini CLI's events and `tool_call` spans. An event has a call's outcome; a span has its id and time."""

import re

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from acr_api.otlp.attributes import Attributes, name, number
from acr_api.otlp.rows import (
    UNNAMED_SERVER,
    Call,
    Request,
    UnusableError,
    event_id,
    failed_request,
    failure,
    mcp_server,
    origin_of,
    span_id,
    span_times,
    tokens,
    unique_id,
)
from acr_sdk.contracts import ids
from acr_sdk.contracts.hosts import GEMINI_AGENTS, GEMINI_DENIALS, GEMINI_TOOLS
from acr_sdk.contracts.tools import Tool, describe_tool
from acr_sdk.contracts.vocabulary import QUESTION_TARGETS

_HOST = "gemini-cli"
# Where the host makes up a call's id, it puts the time into it.
_TIME_IN_ID = re.compile(r"[-_][0-9]{13}[-_]")


def read_event(event: str, attributes: Attributes, at_ms: int, agent_id: str) -> Call | Request | None:
    start = at_ms - (number(attributes, "duration_ms") or 0)
    if event == "tool_call":
        return _call(attributes, start, at_ms)
    if event == "api_error":
        fields = failed_request(attributes.get("status_code"))
    elif event == "api_response":
        kinds = ("input", "cached_content", "output", "thoughts", "tool")
        prompt, read, output, thoughts, hosted = (number(attributes, f"{kind}_token_count") for kind in kinds)
        fields = tokens(
            prompt and prompt + (hosted or 0),
            read,
            None,
            output + thoughts if output is not None and thoughts else output,
        )
        fields["operation"] = None if attributes.get("role", "main") == "main" else "side"
    else:
        return None
    turn_id = ids.turn_id(event_id(attributes, at_ms))
    return Request(turn_id, origin_of(_HOST, attributes), attributes.get("model"), start, at_ms, fields)


def read_span(span: Span, attributes: Attributes, agent_id: str) -> Call | None:
    """It covers the tool's run alone, and its status is OK also when the tool fails."""
    if not (tool_name := name(attributes.get("gen_ai.tool.name"))):
        raise UnusableError("gen_ai.tool.name is missing")
    if (tool := _tool(tool_name, None)).target in QUESTION_TARGETS:
        return None  # The answer was given before it began.
    call_id = attributes.get("gen_ai.tool.call_id", "")[:256]
    receipt_id = unique_id(call_id) or ids.receipt_id(
        call_id if _TIME_IN_ID.search(call_id) else span_id(span)
    )
    start, end = span_times(span)
    origin = origin_of(_HOST, attributes)
    return Call(receipt_id, origin, tool, "unknown", start, end, end - start, asked_for=tool_name)


def _call(attributes: Attributes, start: float, end: int) -> Call:
    """`duration_ms` includes the queue and any prompt. `decision` says `accept` also if nobody was asked."""
    if not (tool_name := name(attributes.get("function_name"))):
        raise UnusableError("function_name is missing")
    server, error = attributes.get("mcp_server_name", "")[:256], attributes.get("error", "")
    tool, decision = _tool(tool_name, server), attributes.get("decision")
    is_denied = error.startswith(GEMINI_DENIALS) or attributes.get("error_type") == "policy_violation"
    status, error_code = "unknown", None
    if decision == "reject" or is_denied:
        status = "refused"
    elif attributes.get("success") == "false":
        status, error_code = failure(attributes.get("error_type")) if error else ("interrupted", None)
    # The host calls a command a success whatever its exit code.
    elif attributes.get("success") == "true" and tool.target != "platform:bash":
        status = "success"
    # A call that was cancelled in the queue may have any name at all.
    is_doubtful = status == "interrupted" and not server and tool_name not in GEMINI_TOOLS
    return Call(
        ids.receipt_id(event_id(attributes, end)),
        origin_of(_HOST, attributes),
        tool,
        status,
        start,
        end,
        error_code=error_code,
        can_prompt=False if is_denied else None,
        is_prompted=decision in ("reject", "modify"),
        response_size=number(attributes, "content_length"),
        asked_for=tool_name,
        complaint="no such tool"
        if is_doubtful
        else f"{attributes.get('error_type', '')[:100]} {error[:500]}",
        server=tool.target if server else None,
    )


def _tool(tool_name: str, server: str | None) -> Tool:
    if server:
        bare = tool_name.removeprefix(f"mcp_{server}_").removeprefix(f"{server}__")
        return Tool(mcp_server(server), operation=bare)
    if "__" in tool_name:
        return describe_tool(f"mcp__{tool_name.removeprefix('mcp__')}")
    if tool_name.startswith("mcp_"):
        return Tool(UNNAMED_SERVER)  # In `mcp_my_server_tool`, nothing says where the server's name ends.
    if tool_name in GEMINI_AGENTS:
        return describe_tool("Agent", tool_name)
    return describe_tool(GEMINI_TOOLS.get(tool_name, tool_name))
