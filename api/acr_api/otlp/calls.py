"""A tool call as telemetry shows it, and its receipt."""

import re
import threading
from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from acr_sdk.contracts import vocabulary
from acr_sdk.contracts.targets import target_for
from acr_sdk.contracts.tools import Tool
from acr_warehouse.clock import now_ms

# Not an mcp: target, which would be compared across agents although it is no one server.
UNNAMED_SERVER = "platform:unnamed-mcp"
_CODE = re.compile(r"[A-Za-z0-9_.:-]{1,50}")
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
    """A tool span or event that cannot become a receipt. The message completes "N rejected: …"."""


class Call(NamedTuple):
    id: str
    tool: Tool
    status: str
    start_ms: float
    duration_ms: float | None
    error_code: str | None
    session: str | None
    host: str | None
    label: str | None
    chain_id: str | None = None
    transport: str | None = None
    response_size: float | None = None
    # For `vouching`, and never stored: the tool's name as sent, the error's words, and any target
    # that the sender's configuration gave.
    asked_for: str = ""
    complaint: str = ""
    server: str | None = None
    is_mcp_request: bool = False

    def checked(self) -> "Call":
        if not vocabulary.OLDEST_TIMESTAMP_MS <= self.start_ms <= now_ms() + vocabulary.MAX_CLOCK_LEAD_MS:
            raise UnusableError("the time is missing, before 2020, or ahead of the server's clock")
        if not 0 <= (self.duration_ms or 0) <= vocabulary.MAX_DURATION_MS:
            raise UnusableError("the duration is negative or longer than a year")
        return self

    def receipt(self) -> dict[str, Any]:
        tool, duration = self.tool, self.duration_ms
        return {
            "receipt_id": self.id,
            "source": "otlp",
            "session_id": self.session,
            "host": self.host,
            "label": self.label,
            "chain_id": self.chain_id,
            "transport_type": self.transport,
            "target": {"system_id": tool.target, "operation": tool.operation},
            "interaction": {
                "category": tool.category,
                "status": self.status,
                "request_timestamp_ms": self.start_ms,
                "response_timestamp_ms": None if duration is None else self.start_ms + duration,
                # However a question was timed, that is the user's time.
                "duration_ms": None if tool.target in vocabulary.QUESTION_TARGETS else duration,
                "error_code": self.error_code,
                "response_size_bytes": self.response_size,
            },
            "categories": {"interaction_purpose": tool.purpose, "activity_class": tool.activity_class},
        }


@dataclass
class Found:
    """What one request held."""

    calls: dict[str, Call] = field(default_factory=dict)
    rejected: Counter[str] = field(default_factory=Counter)

    def rejection(self) -> str:
        return "; ".join(f"{count} rejected: {cause}" for cause, count in self.rejected.most_common())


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
