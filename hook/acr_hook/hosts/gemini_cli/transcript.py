"""Reads a Gemini CLI chat: one JSON value in older versions, a log of rewrites in newer ones."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from acr_hook.hosts.configuration import read_text
from acr_hook.hosts.gemini_cli import events
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, is_one_value, to_ms, whole_file
from acr_hook.hosts.records import (
    Call,
    Origin,
    Turn,
    failed_request,
    identify,
    model_name,
    result_size,
    share_tokens,
)
from acr_hook.percall.fields import UNKNOWN_TOOL
from acr_hook.percall.lean import digest, mapping, text
from acr_hook.percall.policy import as_label, existing_folder_name, folder_label, folder_marks
from acr_sdk.contracts import ids
from acr_sdk.contracts.tools import describe_tool
from acr_sdk.contracts.vocabulary import INSTANT_TARGETS


class ToolCall(Struct):
    id: str = ""
    name: Any = ""
    args: Any = None
    result: Any = None
    status: str = ""
    # When it finished. The host records no start and no duration.
    timestamp: datetime | None = None


class Tokens(Struct):
    input: int = 0
    output: int = 0
    cached: int = 0
    thoughts: int = 0
    # What hosted tools, such as a search, added to the prompt.
    tool: int = 0


class Thought(Struct):
    timestamp: datetime | None = None


class Record(Struct, rename="camel"):
    """A header, a message, a `$set` of the header's fields, or a whole chat."""

    session_id: str | None = None
    project_hash: str | None = None
    kind: str | None = None
    messages: "list[Record] | None" = None
    update: "Record | None" = field(default=None, name="$set")
    id: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    model: Any = None
    content: Raw = Raw(b'""')
    tokens: Any = None
    thoughts: list[Thought] | None = None
    tool_calls: list[ToolCall] | None = None


_RECORD = msgspec.json.Decoder(Record)
_UNDER_WAY = ("validating", "scheduled", "awaiting_approval", "executing")
_REFUSALS = ("User did not allow", "User denied")
_PROJECT_HASH = re.compile(r"[0-9a-f]{64}")
_NO_SUCH_TOOL = re.compile(r'Tool ".*" not found', re.DOTALL)
# Where the host makes up a call's id, it puts the time into it.
_TIME_IN_ID = re.compile(r"[-_](\d{13})[-_]")
_API_ERROR = re.compile(rb'"\[API Error(?:.{0,400}?(?:code|status)\W{1,12}([45]\d\d)\b)?', re.DOTALL)
_SAME_STAMP_MS = 5
_NEVER_ASKING = ("platform:todo", "platform:update_topic")
_QUICK = (*INSTANT_TARGETS, *_NEVER_ASKING, "platform:ls", "platform:fs-glob")


def read_chat(reading: Reading, host: Host) -> None:
    whole = whole_file(reading.path, _RECORD)
    if whole is None and is_one_value(reading.path):
        reading.skipped_lines += 1  # The one record that it is.
        return
    header, messages = Record(), dict[str, Record]()
    # A rewind is ignored: the calls that it hides were still made.
    for record in [whole] if whole else reading.records(_RECORD):
        if record.session_id and not header.session_id:
            header = record
        for message in (record.update or record).messages or [record]:
            if message.id and (message.tool_calls or not messages.get(message.id, message).tool_calls):
                messages[message.id] = message
    chats = next((folder for folder in reading.path.parents if folder.name == "chats"), None)
    root = read_text(chats.parent / ".project_root").strip() if chats else ""
    # The header's hash is the SHA-256 of the project's path, and a folder's key is the start of that.
    if reading.policy.is_excluded(root) or (header.project_hash or "")[:16] in reading.policy.excluded:
        return
    reading.host_session_id = header.session_id or reading.stem
    origin = _origin(reading, header, chats, root)
    _ChatReader(reading, origin, root, host).read(list(messages.values()))


def _origin(reading: Reading, header: Record, chats: Path | None, root: str) -> Origin:
    project = existing_folder_name(root)
    # The host names this folder after the project's, which for the home folder is the user's name.
    if project is None and chats and not _PROJECT_HASH.fullmatch(chats.parent.name):
        is_home = folder_label(root) is None if root else chats.parent.name == Path.home().name.lower()
        project = None if is_home else as_label(chats.parent.name)
    project_hash = _PROJECT_HASH.fullmatch(header.project_hash or "")
    folders = " ".join(filter(None, [folder_marks(root), project_hash and project_hash[0][:16]])) or None
    session, subagent = reading.host_session_id, None
    if header.kind == "subagent" and chats and reading.path.parent != chats:
        session, subagent = reading.path.parent.name, ids.subagent_id(session)
    return Origin("gemini-cli", ids.session_id(session), subagent, project, folders=folders)


def _time_in_ids(made: list[ToolCall], earliest: int, latest: int) -> int | None:
    """When calls were asked for, if their message was stamped only with their results."""
    times = [int(found[1]) for call in made if (found := _TIME_IN_ID.search(call.id))]
    return max((at for at in times if earliest <= at < latest), default=None)


def _leave_shared_gap_to_the_slow(batch: list[Call]) -> None:
    """A batch is stamped when its last call has finished, which says nothing of the quick ones."""
    quick = [
        not call.is_prompted and (call.tool.target in _QUICK or call.status == "refused") for call in batch
    ]
    last_slow = max(
        (call.end or 0 for call, is_quick in zip(batch, quick, strict=True) if not is_quick), default=0
    )
    for call in compress(batch, quick):
        if call.end and abs(call.end - last_slow) <= _SAME_STAMP_MS:
            call.end = None


class _ChatReader:
    def __init__(self, reading: Reading, origin: Origin, root: str, host: Host) -> None:
        self.reading, self.origin, self.root, self.host = reading, origin, root, host
        self.servers: list[str] | None = None

    def read(self, messages: list[Record]) -> None:
        answering_since = None
        for message in messages:
            if message.timestamp and message.type == "error":
                self._error(message, to_ms(message.timestamp))
            if message.timestamp is None or message.type not in ("user", "gemini"):
                continue
            at = to_ms(message.timestamp)
            made = [call for call in message.tool_calls or () if call.id]
            ends = [to_ms(call.timestamp) for call in made if call.timestamp]
            if message.type == "gemini":
                start = min(answering_since or at, at)
                written_at = at if all(at < end for end in ends) else _time_in_ids(made, start, min(ends))
                calls, uses = [], Counter[str]()
                for call in made:
                    uses[call.id] += 1
                    calls.append(self._call(call, written_at or at, message.id, uses[call.id]))
                _leave_shared_gap_to_the_slow(calls)
                self._turn(message, start, written_at, calls)
                self.reading.calls += calls
            answering_since = max([at, *ends])

    def _error(self, message: Record, at: int) -> None:
        if said := _API_ERROR.search(bytes(message.content)[:600]):
            turn = failed_request(self.origin, at, said[1] and int(said[1]))
            identify(turn, message.id or "")
            turn.is_id_loose, turn.operation = False, "gave_up"
            self.reading.turns.append(turn)

    def _turn(self, message: Record, start: int, end: int | None, calls: list[Call]) -> None:
        if end is None:
            # Stamped only once its calls had finished, so its last thought is the latest sign of the model.
            end = max([start, *(to_ms(one.timestamp) for one in message.thoughts or () if one.timestamp)])
        turn = Turn("", self.origin, start, end, model=model_name(message.model))
        identify(turn, message.id or "")
        turn.is_id_loose = False  # The host's own, not the provider's.
        with suppress(msgspec.ValidationError):  # Counts that cannot be read must not cost the calls.
            tokens = msgspec.convert(message.tokens, Tokens, strict=False)
            turn.input_tokens = max(tokens.input - tokens.cached, 0) + tokens.tool
            turn.output_tokens, turn.cache_read_tokens = tokens.output + tokens.thoughts, tokens.cached
        share_tokens(turn, calls)
        self.reading.turns.append(turn)

    def _call(self, made: ToolCall, asked_at: int, message_id: str | None, use: int) -> Call:
        made.name, arguments = text(made.name), mapping(made.args)
        tool, detail, is_piped = events.describe(
            made.name, arguments, self.root, self.reading.policy.programs
        )
        parts = made.result if isinstance(made.result, list) else [made.result]
        response = mapping(
            mapping(mapping(parts[0] if parts else None).get("functionResponse")).get("response")
        )
        error = text(response.get("error"))
        status, error_code, is_prompted = "unknown", None, False
        if made.status == "cancelled":
            is_prompted = any(words in error[:100] for words in _REFUSALS)
            status = "refused" if is_prompted else "interrupted"
        elif made.status in ("success", "error"):
            error = error or "error" if made.status == "error" else ""
            status, error_code = events.outcome(tool, arguments, text(response.get("output")), error)
        elif made.status not in _UNDER_WAY:
            self.reading.not_understood()
        if tool == "WebFetch":
            detail = events.fetched_host(arguments, status, error)
        # A call that was cancelled in the queue may have any name at all.
        is_real = status not in ("unknown", "interrupted") and not _NO_SUCH_TOOL.match(error)
        name = self._with_server(tool) if is_real or made.name in events.BUILT_IN else UNKNOWN_TOOL
        finished_at = to_ms(made.timestamp) if made.timestamp else asked_at
        call = Call(
            "",
            self.origin,
            describe_tool(name, detail),
            min(asked_at, finished_at),
            # A message that was stamped with its calls' results says nothing of when they began.
            finished_at if finished_at > asked_at else None,
            status=status,
            error_code=error_code,
            is_background=arguments.get("is_background") is True,
            is_piped=is_piped,
            match_key=digest(made.name),
            is_prompted=is_prompted,
            result_bytes=None if made.result is None else result_size([response, parts[1:]]),
        )
        if status == "refused" or call.tool.target in _NEVER_ASKING:
            call.can_prompt = is_prompted
        identify(call, f"{made.id}#{use}" if use > 1 else made.id, message_id)
        return call

    def _with_server(self, tool: str) -> str:
        """`mcp_my_server_tool` splits after a configured server's name, or else after the first word."""
        if "__" in tool:
            return tool if tool.startswith("mcp__") else f"mcp__{tool}"
        if not tool.startswith("mcp_"):
            return tool
        if self.servers is None:
            self.servers = sorted(self.host.components(self.root).mcp_servers, key=len, reverse=True)
        rest = tool.removeprefix("mcp_")
        server = next((name for name in self.servers if rest.startswith(f"{name}_")), rest.partition("_")[0])
        return f"mcp__{server}__{rest[len(server) + 1 :]}"
