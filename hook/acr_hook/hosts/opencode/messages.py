"""The parts of OpenCode's records that are read. 1.x and 2.x share these shapes, each with its own names."""

from typing import Any

from msgspec import UNSET, Raw, Struct, field


class Time(Struct, gc=False):
    created: float | None = None
    completed: float | None = None
    # 1.x.
    start: float | None = None
    end: float | None = None
    # 2.x: when a call began to run, and when the model's answer ended.
    ran: float | None = None
    streamed: float | None = None


class Metadata(Struct, gc=False):
    # Null for a command that was killed.
    exit: Any = UNSET
    timeout: Any = None
    status: Any = None
    background: Any = None


class State(Struct, gc=False):
    status: Any = None
    input: Raw = Raw(b"null")
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: Metadata | None = None
    structured: Metadata | list[Raw] | str | None = None
    time: Time | None = None


class Part(Struct, gc=False):
    type: Any = None
    id: Any = None
    call_id: Any = field(default=None, name="callID")
    tool: Any = None
    name: Any = None
    state: State | str | None = None
    time: Time | None = None
    text: Raw = Raw(b"null")
    tokens: Any = None
    cost: Any = None
    error: Any = None
    auto: Any = None
    # From its row.
    time_created: Any = None


class Message(Struct, gc=False):
    id: Any = None
    role: Any = None
    type: Any = None
    time: Time = field(default_factory=Time)
    model_id: Any = field(default=None, name="modelID")
    model: Any = None
    tokens: Any = None
    cost: Any = None
    error: Any = None
    # True of the message that a compaction writes in 1.x.
    summary: Raw = Raw(b"null")
    reason: Any = None
    status: Any = None
    content: list[Part] | str | None = None
    # An export of 1.x wraps each message.
    info: "Message | None" = None
    parts: list[Raw] | None = None


class Session(Struct, gc=False):
    id: str = ""
    # For a subagent. Once read, it is the session at the top.
    parent_id: str | None = field(default=None, name="parentID")
    directory: str | None = None
    version: Any = None
    location: Any = None
    # An export wraps it.
    info: "Session | None" = None
    messages: list[Raw] | None = None
