"""Spans of OpenTelemetry's conventions: `execute_tool`, an MCP client's call, and a model's inference."""

import re

from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from acr_api.otlp.attributes import Attributes, listed, name, number
from acr_api.otlp.rows import (
    UNNAMED_SERVER,
    Call,
    Origin,
    Recent,
    Request,
    UnusableError,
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
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.tools import Tool, describe_tool

_DOMAIN = re.compile(r"([a-z0-9-]{1,63}\.)+[a-z]{2,63}", re.IGNORECASE | re.ASCII)
_TRANSPORTS = {"pipe": "stdio", "tcp": "streamable-http", "quic": "streamable-http"}
_METHOD, _TOOL_CALL = "mcp.method.name", "tools/call"
_INFERENCE = ("chat", "text_completion", "generate_content")
# By agent, trace and parent span. A span ends before its parent, maybe in an earlier export.
_mcp_calls: Recent[tuple[str, bytes, bytes], Call] = Recent()
_requests: Recent[tuple[str, bytes, bytes], Request] = Recent()


def read_span(span: Span, attributes: Attributes, agent_id: str) -> Call | Request | None:
    """A framework and a library under it may both trace one thing. Then the outer span only adds names."""
    # A server's span is the other end of a call, and that call is its client's.
    if span.kind == Span.SPAN_KIND_SERVER:
        return None
    operation = attributes.get("gen_ai.operation.name")
    own, parent = (agent_id, span.trace_id, span.span_id), (agent_id, span.trace_id, span.parent_span_id)
    if operation == "execute_tool" or attributes.get(_METHOD) == _TOOL_CALL:
        call = _call(span, attributes)
        if inner := _mcp_calls.get(own):
            call = _as_one(inner, call)
        if _METHOD in attributes and span.parent_span_id:
            _mcp_calls.add(parent, call)
        return call
    if operation in _INFERENCE:
        request = _request(span, attributes)
        if inside := _requests.get(own):
            fields = request.fields | {
                key: value for key, value in inside.fields.items() if value is not None
            }
            request = inside._replace(origin=_with_session(inside.origin, request.origin), fields=fields)
        if span.parent_span_id:
            _requests.add(parent, request)
        return request
    return None


def _as_one(inner: Call, outer: Call) -> Call:
    is_named_outside = inner.tool.target == UNNAMED_SERVER and outer.tool.target.startswith("mcp:")
    if is_named_outside:
        inner = inner._replace(tool=inner.tool._replace(target=outer.tool.target), server=outer.server)
    return inner._replace(origin=_with_session(inner.origin, outer.origin))


def _with_session(inner: Origin, outer: Origin) -> Origin:
    return inner._replace(session_id=inner.session_id or outer.session_id)


def _origin(attributes: Attributes) -> Origin:
    service = attributes.get("service.name", "")
    return origin_of(None if service.startswith("unknown_service") else name(service), attributes)


def _outcome(span: Span, attributes: Attributes) -> tuple[str, str | None, str]:
    """The status, the error code, and the error's words."""
    if span.status.code != Status.STATUS_CODE_ERROR and not attributes.get("error.type"):
        return "success", None, ""
    events = [listed(event.attributes) for event in span.events]
    raised = next(filter(None, (event.get("exception.type") for event in reversed(events))), None)
    words = [attributes.get("error.type", ""), span.status.message]
    words += [word for event in events[-2:] for word in event.values()]
    return *failure(attributes.get("error.type") or raised), " ".join(word[:500] for word in words)


def _request(span: Span, attributes: Attributes) -> Request:
    def used(*names: str) -> float | None:
        return number(attributes, *(f"gen_ai.usage.{name}" for name in names))

    fields = tokens(
        used("input_tokens", "prompt_tokens"),
        used("cache_read.input_tokens"),
        used("cache_write.input_tokens", "cache_creation.input_tokens"),
        used("output_tokens", "completion_tokens"),
    )
    status, code, _ = _outcome(span, attributes)
    if status in ("failure", "timeout"):
        code = "429" if "ratelimit" in (code or "").lower().replace("_", "") else code
        fields |= failed_request(attributes.get("http.response.status_code"), code)
    model = attributes.get("gen_ai.response.model") or attributes.get("gen_ai.request.model")
    return Request(ids.turn_id(span_id(span)), _origin(attributes), model, *span_times(span), fields)


def _call(span: Span, attributes: Attributes) -> Call:
    own_id, is_mcp = span_id(span), _METHOD in attributes
    status, error_code, complaint = _outcome(span, attributes)
    # MCP's own Python SDK names the tool only in the span's name.
    in_span_name = span.name.partition(f"{_TOOL_CALL} " if is_mcp else "execute_tool ")[2]
    tool_name = (attributes.get("gen_ai.tool.name") or in_span_name).strip()[:4096]
    server = _server(tool_name, attributes)
    return Call(
        unique_id(attributes.get("gen_ai.tool.call.id", "")) or ids.receipt_id(own_id),
        _origin(attributes),
        _tool(tool_name, server),
        status,
        *span_times(span),
        duration_ms=(span.end_time_unix_nano - span.start_time_unix_nano) / 1e6,
        error_code=error_code,
        chain_id=span.trace_id.hex() if span.parent_span_id else None,
        transport=_TRANSPORTS.get(attributes.get("network.transport", "")) if is_mcp else None,
        asked_for=tool_name,
        complaint=complaint,
        server=server,
        is_mcp_request=is_mcp,
    )


def _tool(tool_name: str | None, server: str | None) -> Tool:
    if server:
        return Tool(server, operation=name(tool_name))
    if not tool_name:
        raise UnusableError("gen_ai.tool.name is missing")
    return describe_tool(tool_name)


def _server(tool_name: str, attributes: Attributes) -> str | None:
    """The target, unless it is to be read from the tool's name."""
    if stated := attributes.get("acr.target"):
        try:
            return normalize_target(stated[:256])
        except ValueError as error:
            raise UnusableError(f"acr.target is not valid, since {error}") from None
    if _METHOD not in attributes or tool_name.startswith("mcp__"):
        return None
    for key in ("mcp.server.name", "service.peer.name", "peer.service"):
        if server := attributes.get(key, "").strip():
            return mcp_server(server[:4096])
    # It may also be an IP address or a socket's path, and neither is stored.
    address = attributes.get("server.address", "")[:256]
    return mcp_server(address if _DOMAIN.fullmatch(address) else None)
