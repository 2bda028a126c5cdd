"""The lines of a Claude Code transcript. Fields that are not listed are never decoded."""

import re
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Raw, Struct

from acr_hook.hosts.reading import decode_leniently
from acr_hook.hosts.records import Turn
from acr_hook.percall.lean import mapping, text


class Block(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    server_name: str = ""
    input: Raw = Raw(b"{}")
    tool_use_id: str = ""
    is_error: bool | None = None
    # Decoded with its line: every result is sized, and passing over it first would cost a third more.
    content: Any = ""
    text: Raw = Raw(b'""')


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class ServerTools(Struct, gc=False):
    web_search_requests: int | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: CacheWrites | str | None = None
    server_tool_use: ServerTools | str | None = None
    speed: Any = None
    # Of an iteration.
    type: Any = None
    model: Any = None
    # The requests behind one message. An advisor's and a compaction's are counted nowhere else.
    iterations: "list[Usage | str] | str | None" = None

    def read(self) -> int:
        """The size of the request, which grows from each message to the next."""
        written = self.cache_creation_input_tokens or 0
        return (self.input_tokens or 0) + written + (self.cache_read_input_tokens or 0)

    def requests(self) -> "list[Usage]":
        """Each request behind a message that had several. Its own counts may sum some of them."""
        if type(self.iterations) is list and len(self.iterations) > 1:
            parts = [part for part in self.iterations if type(part) is Usage]
            if parts and sum(part.read() for part in parts) >= self.read():
                return parts
        return []

    def put_on(self, turn: Turn) -> None:
        turn.input_tokens, turn.output_tokens = self.input_tokens or 0, self.output_tokens or 0
        turn.cache_write_tokens = self.cache_creation_input_tokens
        turn.cache_read_tokens = self.cache_read_input_tokens
        if type(writes := self.cache_creation) is CacheWrites and writes.ephemeral_1h_input_tokens:
            turn.cache_write_1h_tokens = min(writes.ephemeral_1h_input_tokens, turn.cache_write_tokens or 0)


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[Block | str] | str | None = None
    usage: Usage | None = None
    stop_reason: Any = UNSET


class ToolReport(Struct, rename="camel", gc=False):
    """`toolUseResult`. An MCP server can put anything under these names."""

    duration_ms: Any = None
    duration_seconds: Any = None
    total_duration_ms: Any = None
    status: Any = None
    background_task_id: Any = None
    search_count: Any = None


class Progress(Struct, rename="camel", gc=False):
    type: str = ""
    agent_id: str | None = None
    hook_event: Any = None
    message: "Line | str | None" = None
    elapsed_time_ms: float | None = None
    elapsed_time_seconds: float | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: Any = None
    hook_event: Any = None
    duration_ms: Any = None


class Line(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: Any = None
    version: Any = None
    request_id: Any = None
    timestamp: datetime | int | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: Any = None
    cwd: str | None = None
    entrypoint: str | None = None
    message: Message | str | None = None
    tool_use_result: ToolReport | list[Raw] | str | float | bool | None = None
    permission_mode: Any = None
    permission_decision: Any = None
    tool_denial_kind: Any = None
    data: Progress | list[Raw] | str | None = None
    parent_tool_use_id: str | None = msgspec.field(default=None, name="parentToolUseID")
    # What `delays` reads.
    subtype: Any = None
    error: Any = None
    retry_in_ms: Any = None
    is_api_error_message: Any = None
    api_error: Any = None
    api_error_status: Any = None
    compact_metadata: Any = None
    hook_infos: Any = None
    hook_errors: Any = None
    tool_use_id: Any = msgspec.field(default=None, name="toolUseID")
    attachment: Attachment | list[Raw] | str | None = None


class Arguments(Struct, gc=False):
    command: Any = None
    url: Any = None
    skill: Any = None
    subagent_type: Any = None
    run_in_background: Any = None
    timeout: Any = None
    file_path: Any = None


# Not strict: a count that another tool has written as 12.0 or "12" must not cost the line its call.
LINE = msgspec.json.Decoder(Line, strict=False)
_ARGUMENTS = msgspec.json.Decoder(Arguments)
_TAIL_BYTES = 1 << 18


def arguments(raw: bytes) -> dict[str, Any]:
    return msgspec.structs.asdict(decode_leniently(_ARGUMENTS, raw) or Arguments())


def latest_version(path: Path) -> tuple[int, ...]:
    """Of the host that last wrote to a transcript."""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        for raw in reversed(file.read().splitlines()):
            version = text((decode_leniently(LINE, raw) or Line()).version)
            if re.fullmatch(r"\d{1,9}(\.\d{1,9})+", version):
                return tuple(map(int, version.split(".")))
    return ()


def checksum(raw: Raw) -> int:
    """The same for a value however it is spaced."""
    return zlib.crc32(b"".join(bytes(raw).split()))


def opening(result: Block) -> str:
    """The text with which a result begins. Of a server's tool, the type of its result."""
    content = result.content
    if isinstance(content, dict):
        return text(content.get("type"))
    return text(mapping(content[0]).get("text") if isinstance(content, list) and content else content)[:300]
