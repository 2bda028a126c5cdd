"""A tool call and a model request as telemetry shows them, and their rows."""

import re
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from opentelemetry.proto.trace.v1.trace_pb2 import Span

from acr_api.otlp.attributes import Attributes, name
from acr_sdk.contracts import ids, vocabulary
from acr_sdk.contracts.hosts import public_model_name
from acr_sdk.contracts.targets import target_for
from acr_sdk.contracts.tools import Tool
from acr_warehouse.clock import now_ms

# Not an mcp: target, which would be compared across agents although it is no one server.
UNNAMED_SERVER = "platform:unnamed-mcp"
# Added to an event's attributes: its place among those of its export that are alike in all else.
OCCURRENCE = "occurrence"
_CODE = re.compile(r"[A-Za-z0-9_.:-]{1,50}")
_UNIQUE_ID = re.compile(
    r"[a-z_]+[_-][A-Za-z0-9]{20,}|([a-z_]+[_-])?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_MOST_REMEMBERED = 20_000
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Recent(Generic[_Key, _Value]):
    """What this process remembers from earlier requests."""

    def __init__(self) -> None:
        self._latest: OrderedDict[_Key, _Value] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, key: _Key, value: _Value) -> None:
        with self._lock:
            self._latest[key] = value
            if len(self._latest) > _MOST_REMEMBERED:
                self._latest.popitem(last=False)

    def get(self, key: _Key) -> _Value | None:
        return self._latest.get(key)


class UnusableError(Exception):
    """A span or event that should become a row, and cannot. The message completes "N rejected: …"."""


class Origin(NamedTuple):
    host: str | None
    session_id: str | None
    label: str | None
    subagent_id: str | None = None


def origin_of(host: str | None, attributes: Attributes) -> Origin:
    keys = ("gen_ai.conversation.id", "conversation.id", "session.id")
    session = next(filter(None, map(attributes.get, keys)), None)
    return Origin(host, ids.session_id(session) if session else None, name(attributes.get("acr.label")))


class Call(NamedTuple):
    id: str
    origin: Origin
    tool: Tool
    status: str
    start_ms: float
    end_ms: float | None
    # The tool's own time. From start to end there may also be a prompt.
    duration_ms: float | None = None
    error_code: str | None = None
    can_prompt: bool | None = None
    is_prompted: bool = False
    is_background: bool = False
    chain_id: str | None = None
    transport: str | None = None
    response_size: float | None = None
    # For `vouching`, and never stored: the tool's name as sent, the error's words, and any target
    # that the sender's configuration gave.
    asked_for: str = ""
    complaint: str = ""
    server: str | None = None
    is_mcp_request: bool = False

    def receipt(self) -> dict[str, Any]:
        tool = self.tool
        return {
            **self.origin._asdict(),
            "receipt_id": self.id,
            "source": "otlp",
            "chain_id": self.chain_id,
            "transport_type": self.transport,
            "target": {"system_id": tool.target, "operation": tool.operation},
            "interaction": {
                "category": tool.category,
                "status": self.status,
                "request_timestamp_ms": self.start_ms,
                "response_timestamp_ms": self.end_ms,
                # However a question was timed, that is the user's time.
                "duration_ms": None if tool.target in vocabulary.QUESTION_TARGETS else self.duration_ms,
                "error_code": self.error_code,
                "can_prompt": self.can_prompt,
                "is_prompted": self.is_prompted or None,
                "is_background": self.is_background or None,
                "response_size_bytes": self.response_size,
            },
            "categories": {"interaction_purpose": tool.purpose, "activity_class": tool.activity_class},
        }


class Request(NamedTuple):
    """A request to a model. `fields` are a turn's own."""

    id: str
    origin: Origin
    model: str | None
    start_ms: float
    end_ms: float
    fields: dict[str, Any]

    def turn(self) -> dict[str, Any]:
        return {
            **self.origin._asdict(),
            **self.fields,
            "turn_id": self.id,
            "model": public_model_name((self.model or "")[:4096]),
            "request_timestamp_ms": self.start_ms,
            "response_timestamp_ms": self.end_ms,
        }


def tokens(
    prompt: float | None, read: float | None, written: float | None, output: float | None
) -> dict[str, Any]:
    """A turn's counts, from a `prompt` that includes what the cache gave and took, if it is large enough."""
    cached = (read or 0) + (written or 0)
    return {
        "input_tokens": prompt - cached if prompt is not None and prompt >= cached else prompt,
        "cache_read_tokens": read,
        "cache_write_tokens": written,
        "output_tokens": output,
    }


def failed_request(status: str | None, word: str | None = None) -> dict[str, Any]:
    """A turn's fields. `word` is the error's code if `status` is no HTTP status."""
    code = status if re.fullmatch(r"[45][0-9][0-9]", status or "") else word
    return {"turn_kind": "rate_limit" if code == "429" else "api_error", "error_code": code}


@dataclass
class Sender:
    has_yielded: bool = False
    # Why its last unusable record was.
    cause: str | None = None


@dataclass
class Found:
    """What one export held."""

    rows: list[Call | Request] = field(default_factory=list)
    rejected: Counter[str] = field(default_factory=Counter)
    # By `service.name`.
    senders: dict[str, Sender] = field(default_factory=dict)

    @contextmanager
    def reading(self, attributes: Attributes) -> Iterator[Callable[[Call | Request | None], None]]:
        """Gives the function that keeps a record's row, and counts the record if it is unusable."""
        service = attributes.get("service.name", "")
        sender = self.senders.get(service) or self.senders.setdefault(service, Sender())

        def keep(row: Call | Request | None) -> None:
            if row is not None:
                _check(row)
                self.rows.append(row)
                sender.has_yielded = True

        try:
            yield keep
        except UnusableError as error:
            self.rejected[str(error)] += 1
            sender.cause = str(error)

    def rejection(self) -> str:
        return "; ".join(f"{count} rejected: {cause}" for cause, count in self.rejected.most_common())


def _check(row: Call | Request) -> None:
    if not vocabulary.OLDEST_TIMESTAMP_MS <= row.start_ms <= now_ms() + vocabulary.MAX_CLOCK_LEAD_MS:
        raise UnusableError("the time is missing, before 2020, or ahead of the server's clock")
    lengths = [0 if row.end_ms is None else row.end_ms - row.start_ms, getattr(row, "duration_ms", 0) or 0]
    if not all(0 <= length <= vocabulary.MAX_DURATION_MS for length in lengths):
        raise UnusableError("the duration is negative or longer than a year")


def mcp_server(name: str | None) -> str:
    target = target_for("mcp", name or "")
    return UNNAMED_SERVER if target == "mcp:unknown" else target


def failure(error_type: str | None) -> tuple[str, str | None]:
    """The outcome and error code of a call that did not succeed. A sentence is no code, and is dropped."""
    code = error_type if error_type and _CODE.fullmatch(error_type) else None
    word = re.sub(r"[^a-z]", "", (code or "").lower())
    if "cancel" in word or word.endswith(("aborterror", "keyboardinterrupt")):
        return "interrupted", None
    # -32001 is what MCP's SDKs raise when a request times out.
    is_timeout = code == "-32001" or any(sign in word for sign in ("timeout", "timedout", "deadlineexceeded"))
    return "timeout" if is_timeout else "failure", code


def unique_id(call_id: str) -> str | None:
    """Ids that count from call_0 in every run, or are the tool's name, would merge calls."""
    return ids.receipt_id(call_id) if len(call_id) <= 256 and _UNIQUE_ID.fullmatch(call_id) else None


def span_id(span: Span) -> str:
    if len(span.trace_id) != 16 or len(span.span_id) != 8 or not any(span.span_id):
        raise UnusableError("the trace id or the span id is not valid")
    return f"{span.trace_id.hex()}-{span.span_id.hex()}"


def span_times(span: Span) -> tuple[float, float]:
    start = span.start_time_unix_nano // 1_000_000
    return start, start + (span.end_time_unix_nano - span.start_time_unix_nano) / 1e6


def event_id(attributes: Attributes, at_ms: int) -> str:
    """For an event that bears no id. A repeated export gives the same, and no content goes into it."""
    keys = (
        "event.name",
        "session.id",
        "conversation.id",
        "model",
        "duration_ms",
        "tool_name",
        "function_name",
    )
    counts = ("input_tokens", "output_tokens", "input_token_count", "output_token_count", "content_length")
    return repr((at_ms, *map(attributes.get, (*keys, *counts, "call_id", OCCURRENCE))))
