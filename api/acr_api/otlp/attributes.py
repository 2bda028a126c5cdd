"""The attributes that are read. No other leaves the decoder."""

import json
import re
from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from acr_sdk.contracts.tools import operation_name

LISTED = frozenset(
    {
        *("acr.label", "acr.target", "service.name", "session.id", "event.name", "event.timestamp"),
        # OpenTelemetry's conventions.
        *("gen_ai.operation.name", "gen_ai.tool.name", "gen_ai.tool.call.id", "gen_ai.conversation.id"),
        *("gen_ai.request.model", "gen_ai.response.model", "gen_ai.usage.input_tokens"),
        *("gen_ai.usage.output_tokens", "gen_ai.usage.prompt_tokens", "gen_ai.usage.completion_tokens"),
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_creation.input_tokens"),
        *("gen_ai.usage.cache_write.input_tokens", "http.response.status_code"),
        *("mcp.method.name", "mcp.server.name", "service.peer.name", "peer.service", "server.address"),
        *("network.transport", "error.type", "exception.type", "exception.message"),
        # Claude Code, and what the other hosts name alike.
        *("tool_name", "tool_use_id", "tool_parameters", "tool_result_size_bytes", "success", "duration_ms"),
        *("decision", "source", "decision_source", "error", "error_type", "status_code", "agent_id"),
        *("model", "request_id", "query_source", "speed", "cost_usd", "input_tokens", "output_tokens"),
        *("cache_read_tokens", "cache_creation_tokens"),
        # Codex.
        *("conversation.id", "call_id", "tool_namespace", "mcp_server", "arguments", "output"),
        *("input_token_count", "output_token_count", "cached_token_count", "cache_write_token_count"),
        *("service_tier", "error.message"),
        # Gemini CLI.
        *("function_name", "mcp_server_name", "content_length", "role", "gen_ai.tool.call_id"),
        *("cached_content_token_count", "thoughts_token_count", "tool_token_count"),
    }
)
# Senders differ on whether a number or a flag is text, so every value is read as text.
Attributes = dict[str, str]
_NUMBER = re.compile(r"[0-9]{1,11}(\.[0-9]+)?(e-[0-9]{1,3})?")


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


def number(attributes: Attributes, *keys: str) -> float | None:
    """The first of these that is a plain number."""
    return next((float(attributes[key]) for key in keys if _NUMBER.fullmatch(attributes.get(key, ""))), None)


def json_object(text: str | None) -> dict[str, Any]:
    """Empty if the sender has cut it short."""
    try:
        value = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
