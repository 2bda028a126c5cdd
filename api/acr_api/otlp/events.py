"""Claude Code's `tool_result` events, and the `tool_decision` events of calls that were refused."""

import json
import re
from datetime import datetime

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord

from acr_api.otlp.attributes import Attributes, listed, name
from acr_api.otlp.calls import Call, Found, UnusableError, failure, mcp_server
from acr_sdk.contracts import ids
from acr_sdk.contracts.tools import Tool, describe_tool
from acr_warehouse.clock import to_ms

_PREFIX = "claude_code."
_HOST = "claude-code"
_NUMBER = re.compile(r"[0-9]{1,12}(\.[0-9]+)?")


def calls_in_events(request: ExportLogsServiceRequest) -> Found:
    found = Found()
    for group in request.resource_logs:
        resource = listed(group.resource.attributes)
        for record in (record for scope in group.scope_logs for record in scope.log_records):
            attributes = resource | listed(record.attributes)
            event = _event(record, attributes)
            is_refusal = event == "tool_decision" and attributes.get("decision") == "reject"
            if event == "tool_result" or is_refusal:
                try:
                    call = _call(record, attributes, is_refusal).checked()
                    found.calls[call.id] = call
                except UnusableError as error:
                    found.rejected[str(error)] += 1
    return found


def _event(record: LogRecord, attributes: Attributes) -> str | None:
    short_name = attributes.get("event.name", "")
    for full_name in (record.event_name, record.body.string_value, short_name):
        if full_name.startswith(_PREFIX):
            return full_name.removeprefix(_PREFIX)
    return short_name if attributes.get("service.name", "").startswith(_HOST) else None


def _call(record: LogRecord, attributes: Attributes, is_refusal: bool) -> Call:
    if not attributes.get("tool_use_id"):
        # Without it, the hook's and the transcript's copies would count as other calls.
        raise UnusableError("tool_use_id is missing (Claude Code sends it from 2.1.119)")
    status, error_code = "refused" if is_refusal else "unknown", None
    if attributes.get("success") == "true":
        status = "success"
    elif attributes.get("success") == "false":
        status, error_code = failure(attributes.get("error_type"))
    duration, session = _number(attributes.get("duration_ms")), attributes.get("session.id")
    return Call(
        id=ids.receipt_id(attributes["tool_use_id"]),
        tool=_tool(attributes, status),
        status=status,
        # The event is logged when the call ends.
        start_ms=_time_ms(record, attributes) - (duration or 0),
        duration_ms=duration,
        error_code=error_code,
        session=ids.session_id(session) if session else None,
        host=_HOST,
        label=name(attributes.get("acr.label")),
        response_size=_number(attributes.get("tool_result_size_bytes")),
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
    try:
        parameters = json.loads(attributes.get("tool_parameters", "{}"))
    except (ValueError, RecursionError):
        return None
    value = parameters.get(key) if isinstance(parameters, dict) else None
    return name(value) if isinstance(value, str) else None


def _number(text: str | None) -> float | None:
    return float(text) if text and _NUMBER.fullmatch(text) else None


def _time_ms(record: LogRecord, attributes: Attributes) -> int:
    try:
        return to_ms(datetime.fromisoformat(attributes.get("event.timestamp", "")))
    except (ValueError, TypeError, OverflowError):
        return (record.time_unix_nano or record.observed_time_unix_nano) // 1_000_000
