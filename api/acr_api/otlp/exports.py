"""From the body of an export to its rows and its reply."""

import msgspec
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from acr_api.intake import wire
from acr_api.intake.ingest import Rows
from acr_api.otlp.calls import Found
from acr_api.otlp.encoding import decode
from acr_api.otlp.events import calls_in_events
from acr_api.otlp.spans import calls_in_spans
from acr_api.otlp.vouching import note_success, vouched
from acr_sdk.contracts.tools import is_own_tool


def read_traces(body: bytes, content_type: str, agent_id: str) -> tuple[Rows, Message]:
    found = calls_in_spans(decode(body, content_type, traces.ExportTraceServiceRequest()), agent_id)
    reply = traces.ExportTraceServiceResponse()
    if found.rejected:
        reply.partial_success.rejected_spans = found.rejected.total()
        reply.partial_success.error_message = found.rejection()
    return _rows(found, agent_id), reply


def read_logs(body: bytes, content_type: str, agent_id: str) -> tuple[Rows, Message]:
    found = calls_in_events(decode(body, content_type, logs.ExportLogsServiceRequest()))
    reply = logs.ExportLogsServiceResponse()
    if found.rejected:
        reply.partial_success.rejected_log_records = found.rejected.total()
        reply.partial_success.error_message = found.rejection()
    return _rows(found, agent_id), reply


def _rows(found: Found, agent_id: str) -> Rows:
    calls = [call for call in found.calls.values() if not is_own_tool(call.tool.target)]
    for call in calls:
        note_success(agent_id, call)
    receipts = [msgspec.convert(vouched(agent_id, call).receipt(), wire.Receipt) for call in calls]
    return wire.receipt_rows(receipts, agent_id)
