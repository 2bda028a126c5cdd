"""Claude Code's events, and the spans of its tracing. Both bear the ids that its hooks and transcripts do."""

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from acr_api.otlp.attributes import Attributes, json_object, name, number
from acr_api.otlp.rows import (
    Call,
    Origin,
    Recent,
    Request,
    UnusableError,
    event_id,
    failed_request,
    failure,
    mcp_server,
    origin_of,
    span_times,
)
from acr_sdk.contracts import ids
from acr_sdk.contracts.tools import Tool, describe_tool

_MAIN_THREAD = ("repl_main_thread", "sdk")
# What a tool span's children said, by agent, trace, tool span and child's name. They end before it does.
_children: Recent[tuple[str, bytes, bytes, str], Attributes] = Recent()
_BLOCKED, _EXECUTION = "claude_code.tool.blocked_on_user", "claude_code.tool.execution"


def read_event(event: str, attributes: Attributes, at_ms: int, agent_id: str) -> Call | Request | None:
    duration = number(attributes, "duration_ms")
    # An event is logged when its work ends.
    start = at_ms - (duration or 0)
    if event == "tool_result":
        return _call(attributes, start, None if duration is None else at_ms, duration)
    if event == "tool_decision" and attributes.get("decision") == "reject":
        return _call(attributes, at_ms, None, None)
    if event in ("api_request", "api_error"):
        request_id = attributes.get("request_id") or event_id(attributes, at_ms)
        return _request(request_id, attributes, start, at_ms, has_failed=event == "api_error")
    return None


def read_span(span: Span, attributes: Attributes, agent_id: str) -> Call | Request | None:
    start, end = span_times(span)
    if span.name in (_BLOCKED, _EXECUTION):
        said = {
            key: text[:50] for key, text in attributes.items() if key in ("decision", "source", "success")
        }
        if span.name == _EXECUTION:
            said["duration_ms"] = attributes.get("duration_ms", f"{end - start:.3f}")[:50]
        _children.add((agent_id, span.trace_id, span.parent_span_id, span.name), said)
    elif span.name == "claude_code.tool":
        # Its own length includes the wait for a permission.
        blocked, ran = (
            _children.get((agent_id, span.trace_id, span.span_id, child)) or {}
            for child in (_BLOCKED, _EXECUTION)
        )
        return _call(attributes | blocked | ran, start, end, number(ran, "duration_ms"))
    elif span.name == "claude_code.llm_request" and attributes.get("request_id"):
        # Without that id, its event would count as another request.
        has_failed = attributes.get("success") == "false"
        return _request(attributes["request_id"], attributes, start, end, has_failed=has_failed)
    return None


def _origin(attributes: Attributes) -> Origin:
    subagent = attributes.get("agent_id")
    origin = origin_of("claude-code", attributes)
    return origin._replace(subagent_id=ids.subagent_id(subagent)) if subagent else origin


def _request(key: str, attributes: Attributes, start: float, end: float, *, has_failed: bool) -> Request:
    purpose = attributes.get("query_source", _MAIN_THREAD[0])
    if has_failed:
        # It is logged once, after the last retry.
        fields = failed_request(attributes.get("status_code"), "connection") | {"operation": "gave_up"}
    else:
        cost = number(attributes, "cost_usd")
        fields = {
            **{
                key: number(attributes, key) for key in ("input_tokens", "output_tokens", "cache_read_tokens")
            },
            "cache_write_tokens": number(attributes, "cache_creation_tokens"),
            "is_fast": attributes.get("speed") == "fast" or None,
            "reported_cost_usd": cost if cost and cost < 1e6 else None,
            "turn_kind": "compaction" if purpose == "compact" else None,
            "operation": None if purpose.startswith((*_MAIN_THREAD, "compact")) else "side",
        }
    return Request(ids.turn_id(key), _origin(attributes), attributes.get("model"), start, end, fields)


def _call(attributes: Attributes, start: float, end: float | None, duration: float | None) -> Call:
    if not attributes.get("tool_use_id"):
        # Without it, the hook's and the transcript's copies would count as other calls.
        raise UnusableError("tool_use_id is missing (Claude Code sends it from 2.1.119)")
    status, error_code = "unknown", None
    if attributes.get("decision") == "reject":
        status = "refused"
    elif attributes.get("success") == "true":
        status = "success"
    elif attributes.get("success") == "false":
        status, error_code = failure(attributes.get("error_type"))
    decided_by = attributes.get("decision_source") or attributes.get("source", "")
    return Call(
        ids.receipt_id(attributes["tool_use_id"]),
        _origin(attributes),
        _tool(attributes, status),
        status,
        start,
        end,
        duration,
        error_code,
        can_prompt=False if decided_by == "config" else None,
        is_prompted=decided_by.startswith("user_"),
        response_size=number(attributes, "tool_result_size_bytes"),
        asked_for=_parameter(attributes, "mcp_tool_name") or attributes["tool_name"][:256],
        complaint=f"{attributes.get('error_type', '')[:100]} {attributes.get('error', '')[:500]}",
    )


def _tool(attributes: Attributes, status: str) -> Tool:
    if not (tool_name := name(attributes.get("tool_name"))):
        raise UnusableError("tool_name is missing")
    if tool_name == "mcp_tool":
        target = mcp_server(_parameter(attributes, "mcp_server_name"))
        return Tool(target, operation=_parameter(attributes, "mcp_tool_name"))
    # The model can write anything as a skill's name; only one that loaded is known to be a name.
    has_loaded = tool_name == "Skill" and status == "success"
    return describe_tool(tool_name, _parameter(attributes, "skill_name") if has_loaded else None)


def _parameter(attributes: Attributes, key: str) -> str | None:
    value = json_object(attributes.get("tool_parameters")).get(key)
    return name(value) if isinstance(value, str) else None
