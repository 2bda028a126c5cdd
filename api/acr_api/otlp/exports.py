"""From the body of an export to its rows and its reply."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

import msgspec
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from acr_api.intake import wire
from acr_api.intake.rows import Rows
from acr_api.otlp import conventions
from acr_api.otlp.attributes import Attributes, listed
from acr_api.otlp.encoding import decode
from acr_api.otlp.hosts import claude_code, codex, gemini_cli
from acr_api.otlp.rows import OCCURRENCE, Call, Found, Request, event_id
from acr_api.otlp.vouching import note_success, vouched
from acr_sdk.contracts.tools import is_own_tool
from acr_warehouse.clock import to_ms

# By what their events' names begin with.
_EVENT_READERS = {
    "claude_code": claude_code.read_event,
    "codex": codex.read_event,
    "gemini_cli": gemini_cli.read_event,
}


class Export(NamedTuple):
    calls: Rows
    turns: Rows
    found: Found
    is_traces: bool

    def reply(self, warning: str = "") -> Message:
        rejected, words = self.found.rejected.total(), self.found.rejection() or warning
        if self.is_traces:
            spans = traces.ExportTracePartialSuccess(rejected_spans=rejected, error_message=words)
            return traces.ExportTraceServiceResponse(partial_success=spans if words else None)
        records = logs.ExportLogsPartialSuccess(rejected_log_records=rejected, error_message=words)
        return logs.ExportLogsServiceResponse(partial_success=records if words else None)


def read_traces(body: bytes, content_type: str, agent_id: str) -> Export:
    found, spans = Found(), []
    for group in decode(body, content_type, traces.ExportTraceServiceRequest()).resource_spans:
        resource = listed(group.resource.attributes)
        spans += [
            (span, resource | listed(span.attributes)) for scope in group.scope_spans for span in scope.spans
        ]
    for span, attributes in _inner_first(spans):
        read = conventions.read_span
        if span.name.startswith("claude_code."):
            read = claude_code.read_span
        elif attributes.get("gen_ai.operation.name") == "tool_call" and _is_gemini(attributes):
            read = gemini_cli.read_span
        with found.reading(attributes) as keep:
            keep(read(span, attributes, agent_id))
    return Export(*_rows(found, agent_id), found, is_traces=True)


def read_logs(body: bytes, content_type: str, agent_id: str) -> Export:
    found, alike = Found(), Counter[str]()
    for group in decode(body, content_type, logs.ExportLogsServiceRequest()).resource_logs:
        resource = listed(group.resource.attributes)
        for record in (record for scope in group.scope_logs for record in scope.log_records):
            attributes = resource | listed(record.attributes)
            host, event = _event(record, attributes)
            with found.reading(attributes) as keep:
                if read := _EVENT_READERS.get(host):
                    at_ms = _time_ms(record, attributes)
                    alike[key := event_id(attributes, at_ms)] += 1
                    keep(read(event, attributes | {OCCURRENCE: str(alike[key])}, at_ms, agent_id))
    return Export(*_rows(found, agent_id), found, is_traces=False)


def _inner_first(spans: list[tuple[Span, Attributes]]) -> list[tuple[Span, Attributes]]:
    """A parent can end at the same moment as its child, or by another clock before it."""
    parents = {span.parent_span_id for span, _ in spans}
    return sorted(
        spans,
        key=lambda one: (one[0].span_id in parents, one[0].end_time_unix_nano, -one[0].start_time_unix_nano),
    )


def _is_gemini(attributes: Attributes) -> bool:
    return "gen_ai.tool.call_id" in attributes or attributes.get("service.name") == "gemini-cli"


def _event(record: LogRecord, attributes: Attributes) -> tuple[str, str]:
    """The host and the event's own name."""
    short_name = attributes.get("event.name", "")
    for full_name in (short_name, record.event_name, record.body.string_value):
        host, _, event = full_name[:200].partition(".")
        if host in _EVENT_READERS:
            return host, event
    return "claude_code" if attributes.get("service.name", "").startswith("claude-code") else "", short_name


def _time_ms(record: LogRecord, attributes: Attributes) -> int:
    try:
        return to_ms(datetime.fromisoformat(attributes.get("event.timestamp", "")))
    except (ValueError, TypeError, OverflowError):
        return (record.time_unix_nano or record.observed_time_unix_nano) // 1_000_000


def _rows(found: Found, agent_id: str) -> tuple[Rows, Rows]:
    calls = [row for row in found.rows if isinstance(row, Call) and not is_own_tool(row.tool.target)]
    for call in calls:
        note_success(agent_id, call)
    receipts = [msgspec.convert(vouched(agent_id, call).receipt(), wire.Receipt) for call in calls]
    requests = [msgspec.convert(row.turn(), wire.Turn) for row in found.rows if isinstance(row, Request)]
    # A client's turns have no source, which is how these are told from them.
    return wire.receipt_rows(receipts, agent_id), wire.turn_rows(requests, agent_id, "otlp")
