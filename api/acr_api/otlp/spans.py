"""GenAI `execute_tool` spans and MCP client spans."""

import re

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from acr_api.otlp.attributes import Attributes, listed, name
from acr_api.otlp.calls import UNNAMED_SERVER, Call, Found, Recent, UnusableError, failure, mcp_server
from acr_sdk.contracts import ids
from acr_sdk.contracts.targets import normalize_target
from acr_sdk.contracts.tools import Tool, describe_tool

# Some frameworks number calls from call_0 in every run, or use the tool's name. Those ids would merge calls.
_UNIQUE_CALL_ID = re.compile(
    r"[a-z_]+[_-][A-Za-z0-9]{20,}|([a-z_]+[_-])?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_DOMAIN = re.compile(r"([a-z0-9-]{1,63}\.)+[a-z]{2,63}", re.IGNORECASE | re.ASCII)
_TRANSPORTS = {"pipe": "stdio", "tcp": "streamable-http", "quic": "streamable-http"}
_METHOD, _TOOL_CALL = "mcp.method.name", "tools/call"
# MCP calls by agent, trace and parent span. A span ends before its parent, maybe in an earlier request.
_recent: Recent[tuple[str, bytes, bytes], Call] = Recent()


def calls_in_spans(request: ExportTraceServiceRequest, agent_id: str) -> Found:
    found, tool_spans = Found(), []
    for group in request.resource_spans:
        resource = listed(group.resource.attributes)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            if _is_tool_call(span, attributes := resource | listed(span.attributes)):
                tool_spans.append((_METHOD in attributes, span, attributes))
    # Inner spans first.
    tool_spans.sort(key=lambda item: (not item[0], item[1].end_time_unix_nano))
    for is_mcp, span, attributes in tool_spans:
        try:
            call = _call(span, attributes).checked()
        except UnusableError as error:
            found.rejected[str(error)] += 1
            continue
        if inner := _recent.get((agent_id, span.trace_id, span.span_id)):
            call = _as_one(inner, call)
        if is_mcp and span.parent_span_id:
            _recent.add((agent_id, span.trace_id, span.parent_span_id), call)
        found.calls[call.id] = call
    return found


def _as_one(inner: Call, outer: Call) -> Call:
    """A framework and its MCP library both traced this call. The outer span only adds names."""
    is_named_outside = inner.tool.target == UNNAMED_SERVER and outer.tool.target.startswith("mcp:")
    if is_named_outside:
        inner = inner._replace(tool=inner.tool._replace(target=outer.tool.target), server=outer.server)
    return inner._replace(session=inner.session or outer.session)


def _is_tool_call(span: Span, attributes: Attributes) -> bool:
    # A server's span is the other end of a call, and that call is its client's.
    return span.kind != Span.SPAN_KIND_SERVER and (
        attributes.get("gen_ai.operation.name") == "execute_tool" or attributes.get(_METHOD) == _TOOL_CALL
    )


def _call(span: Span, attributes: Attributes) -> Call:
    if len(span.trace_id) != 16 or len(span.span_id) != 8 or not any(span.span_id):
        raise UnusableError("the trace id or the span id is not valid")
    status, error_code, complaint = "success", None, ""
    if span.status.code == Status.STATUS_CODE_ERROR or attributes.get("error.type"):
        events = [listed(event.attributes) for event in span.events]
        raised = [event.get("exception.type") for event in events]
        words = [attributes.get("error.type", ""), span.status.message]
        words += [word for event in events[-2:] for word in event.values()]
        complaint = " ".join(word[:500] for word in words)
        status, error_code = failure(
            attributes.get("error.type") or next(filter(None, reversed(raised)), None)
        )
    call_id = attributes.get("gen_ai.tool.call.id", "")
    if len(call_id) > 256 or not _UNIQUE_CALL_ID.fullmatch(call_id):
        call_id = f"{span.trace_id.hex()}-{span.span_id.hex()}"
    session = attributes.get("gen_ai.conversation.id") or attributes.get("session.id")
    service = attributes.get("service.name", "")
    is_mcp = _METHOD in attributes
    # MCP's own Python SDK names the tool only in the span's name.
    in_span_name = span.name.partition(f"{_TOOL_CALL} " if is_mcp else "execute_tool ")[2]
    tool_name = (attributes.get("gen_ai.tool.name") or in_span_name).strip()[:4096]
    server = _server(tool_name, attributes)
    return Call(
        id=ids.receipt_id(call_id),
        tool=_tool(tool_name, server),
        status=status,
        start_ms=span.start_time_unix_nano // 1_000_000,
        duration_ms=(span.end_time_unix_nano - span.start_time_unix_nano) / 1e6,
        error_code=error_code,
        session=ids.session_id(session) if session else None,
        host=None if service.startswith("unknown_service") else name(service),
        label=name(attributes.get("acr.label")),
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
