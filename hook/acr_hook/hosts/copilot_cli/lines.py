"""The parts of Copilot CLI's events that are read. One name can mean different things in different events."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct


class Request(Struct, rename="camel", gc=False):
    tool_call_id: Any = None
    name: Any = None
    arguments: Raw = Raw(b"null")
    mcp_server_name: Any = None
    mcp_tool_name: Any = None


class Result(Struct, gc=False):
    content: Any = None
    contents: Any = None
    kind: Any = None


class Data(Request, gc=False):
    session_id: Any = None
    copilot_version: Any = None
    context: Any = None
    cwd: Any = None
    mode: Any = None
    allow_all_permissions: Any = None

    message_id: Any = None
    model: Any = None
    output_tokens: Any = None
    chunk_index: Any = None
    tool_requests: list[Request] | None = None
    # Names a subagent, where the event itself does not.
    parent_tool_call_id: Any = None

    tool_name: Any = None
    success: Any = None
    result: Result | list[Raw] | str | float | bool | None = None
    error: Any = None
    shell_execution: Any = None

    request_id: Any = None
    permission_request: Request | None = None
    resolved_by_hook: Any = None
    decision_source: Any = None

    kind: Any = None
    trigger: Any = None
    error_type: Any = None
    status_code: Any = None
    model_metrics: Any = None
    hook_invocation_id: Any = None
    hook_type: Any = None


class Event(Struct, rename="camel", gc=False):
    type: str = ""
    data: Data | None = None
    timestamp: datetime | None = None
    agent_id: Any = None


EVENT = msgspec.json.Decoder(Event)
