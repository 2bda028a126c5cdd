"""The attributes that are read. No other leaves the decoder."""

from collections.abc import Iterable

from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from acr_sdk.contracts.tools import operation_name

LISTED = frozenset(
    {
        *("acr.label", "acr.target", "service.name", "session.id"),
        *("gen_ai.operation.name", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.conversation.id"),
        *("mcp.method.name", "mcp.server.name", "service.peer.name", "peer.service", "server.address"),
        *("network.transport", "error.type", "exception.type", "exception.message", "error"),
        *("event.name", "event.timestamp", "tool_name", "tool_use_id", "tool_parameters"),
        *("success", "decision", "duration_ms", "error_type", "tool_result_size_bytes"),
    }
)
# Senders differ on whether a number or a flag is text, so every value is read as text.
Attributes = dict[str, str]


def listed(pairs: Iterable[KeyValue]) -> Attributes:
    found = {}
    for pair in pairs:
        if pair.key in LISTED:
            kind = pair.value.WhichOneof("value")
            if kind == "string_value":
                found[pair.key] = pair.value.string_value
            elif kind in ("bool_value", "int_value", "double_value"):
                found[pair.key] = str(getattr(pair.value, kind)).lower()
    return found


def name(text: str | None) -> str | None:
    """Fit to store and to show."""
    return operation_name((text or "").strip()[:4096])
