"""A call and a model turn as the ledger keeps them, and how copies merge."""

import os
import zlib
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from acr_hook.percall.fields import UNKNOWN_TOOL
from acr_hook.percall.lean import digest, is_unique_id
from acr_sdk.contracts.hosts import public_model_name
from acr_sdk.contracts.tools import Tool, describe_tool
from acr_sdk.contracts.vocabulary import DAY_MS

_Number = TypeVar("_Number", int, float)

OCCASION_BITS = 30
# A `match_key` (see `pairing`).
BY_TIME = "time"
_UNKNOWN_TOOL = describe_tool(UNKNOWN_TOOL)
_MAX_TOKENS = 10**9
_COUNTS = (
    *("tokens_used", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("cache_write_1h_tokens", "web_searches"),
)
_counts_of = attrgetter(*_COUNTS)
_model_name = lru_cache(maxsize=256)(public_model_name)


class Origin(Struct, array_like=True, frozen=True, gc=False):
    """Where a call or turn was made."""

    host: str
    session: str | None
    subagent: str | None = None
    project: str | None = None
    label: str | None = None
    # From `percall.policy.folder_marks`. Never sent.
    folders: str | None = None


# Stored by position: a new field goes last and has a default.
class Call(Struct, array_like=True, gc=False):
    id: str
    origin: Origin
    tool: Tool
    start: int
    end: int | None = None
    # Measured by the host. A gap between `start` and `end` is never put here.
    duration: int | None = None
    status: str = "unknown"
    error_code: str | None = None
    is_background: bool = False
    is_piped: bool = False
    is_time_approximate: bool = False
    decision_tokens: int | None = None
    is_from_hook: bool = False
    # Set while a call from a host whose hooks give no id waits to be matched (see `pairing`).
    match_key: str | None = None
    # As a receipt's `timeout_ms`, `can_prompt`, `is_prompted` and `ready_timestamp_ms`.
    timeout: int | None = None
    can_prompt: bool | None = None
    is_prompted: bool = False
    ready: int | None = None
    # The rules that read it: `READER_VERSION` at the time.
    version: int = 0
    # What tells it from another with the same id of the host's (see `copies`).
    mark: int | None = None
    is_id_loose: bool = False
    # The id that it came with, if another call had that already.
    shared_id: str | None = None
    # The id that an earlier reading may have stored it under.
    former_id: str | None = None
    model: str | None = None
    result_bytes: int | None = None


class Turn(Struct, array_like=True, gc=False):
    id: str
    origin: Origin
    start: int
    end: int
    tokens_used: int | None = None
    cache_read_tokens: int | None = None
    # As for a call.
    version: int = 0
    mark: int | None = None
    is_id_loose: bool = False
    shared_id: str | None = None
    # The rest are as a stored turn's fields. `kind` is its `turn_kind`.
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    web_searches: int | None = None
    is_fast: bool = False
    reported_cost_usd: float | None = None
    kind: str | None = None
    operation: str | None = None
    error_code: str | None = None
    is_first: bool = False

    def context_tokens(self) -> int:
        """The size of its request."""
        return (self.input_tokens or 0) + (self.cache_write_tokens or 0) + (self.cache_read_tokens or 0)

    def is_retraction(self) -> bool:
        """An empty turn only takes back what an earlier reading stored under its id."""
        return self.start == self.end and self.tokens_used == self.cache_read_tokens == 0 and not self.model


def identify(record: Call | Turn, host_id: str, *evidence: object, occasion: object = None) -> None:
    """Gives a transcript's call or turn its id, and the mark that tells it from others with that id.

    `evidence` is what every copy has in common, such as its message's id or its arguments. Where even that
    can repeat, `occasion` is what a copy keeps unless it keeps its time, such as its line's id.
    """
    record.id = ("rcpt_" if type(record) is Call else "turn_") + digest(host_id)
    record.is_id_loose = not is_unique_id(host_id)
    if evidence:
        record.mark = zlib.crc32(repr(evidence).encode()) << OCCASION_BITS
        if occasion is not None:
            record.mark |= zlib.crc32(repr(occasion).encode()) >> (32 - OCCASION_BITS)


def merge_calls(first: Call, copy: Call) -> Call:
    """What is known from both. `first` may have been sent, so the result must merge with it on the server."""
    if copy.version > first.version and not copy.is_from_hook:
        return _read_anew(first, copy)
    if first.is_from_hook == copy.is_from_hook:
        # A transcript that has grown may say more about a call, such as how a long command ended.
        is_later = not copy.is_from_hook and copy.start == first.start and copy.end is not None
        best, other = (copy, first) if is_later else (first, copy)
    else:
        best, other = (copy, first) if copy.is_from_hook else (first, copy)
    start, ends = min(first.start, copy.start), [first.end, copy.end]
    if abs(copy.start - first.start) >= DAY_MS:
        # Restamped, or a hook's report of a very long wait. The server would take a new day for a new call.
        start, ends = first.start, [first.end, copy.end if copy.is_from_hook else None]
    end = min((end for end in ends if end is not None and end >= start), default=None)
    outcome = other if best.status == "unknown" else best
    ready = _greatest(first.ready, copy.ready if abs(copy.start - first.start) < DAY_MS else None)
    # A hook need not know its subagent. A transcript does, and a subagent's may repeat its parent's calls.
    is_thread_known = first.mark is not None and not copy.is_from_hook
    return replace(
        first,
        origin=_merge_origins(first.origin, copy.origin, is_thread_known=is_thread_known),
        tool=_best_named(best, other),
        start=start,
        end=end,
        duration=other.duration if best.duration is None else best.duration,
        status=outcome.status,
        error_code=outcome.error_code,
        is_background=first.is_background or copy.is_background,
        is_piped=first.is_piped or copy.is_piped,
        is_time_approximate=first.is_time_approximate or copy.is_time_approximate,
        decision_tokens=_greatest(first.decision_tokens, copy.decision_tokens),
        is_from_hook=best.is_from_hook,
        match_key=first.match_key if first.is_from_hook == copy.is_from_hook else None,
        timeout=_greatest(first.timeout, copy.timeout),
        can_prompt=min((can for can in (first.can_prompt, copy.can_prompt) if can is not None), default=None),
        is_prompted=first.is_prompted or copy.is_prompted,
        ready=first.ready if ready and end and ready > end else ready,
        mark=copy.mark if first.mark is None else first.mark,
        model=first.model or copy.model,
        result_bytes=_greatest(first.result_bytes, copy.result_bytes),
    )


def merge_turns(first: Turn, copy: Turn) -> Turn:
    if copy.version > first.version and abs(copy.start - first.start) < DAY_MS:
        return replace(copy, origin=_origin_anew(first.origin, copy.origin))
    if copy.start > first.end or copy.end < first.start:
        return first  # Restamped: one message is written in one stretch.
    merged = replace(
        first,
        origin=_merge_origins(first.origin, copy.origin, is_thread_known=True),
        start=min(first.start, copy.start),
        end=max(first.end, copy.end),
        mark=copy.mark if first.mark is None else first.mark,
        model=first.model or copy.model,
        is_fast=first.is_fast or copy.is_fast,
        reported_cost_usd=_greatest(first.reported_cost_usd, copy.reported_cost_usd),
        kind=first.kind or copy.kind,
        is_first=first.is_first or copy.is_first,
    )
    for name, count, other in zip(_COUNTS, _counts_of(first), _counts_of(copy), strict=True):
        setattr(merged, name, _greatest(count, other))
    return merged


def share_tokens(turn: Turn, calls: list[Call]) -> None:
    """Sums a message's tokens, and gives its calls its model and shares that add up. Impossible counts go."""
    if turn.input_tokens is not None or turn.output_tokens is not None:
        turn.tokens_used = (
            (turn.input_tokens or 0) + (turn.cache_write_tokens or 0) + (turn.output_tokens or 0)
        )
    for count in _counts_of(turn):
        if count and not 0 < count <= _MAX_TOKENS:
            for name in _COUNTS:
                setattr(turn, name, None)
    share, rest = divmod(turn.tokens_used or 0, len(calls) or 1)
    for index, call in enumerate(calls):
        call.model = turn.model
        if turn.tokens_used is not None:
            call.decision_tokens = share + (index < rest)


def mark_first(turns: list[Turn]) -> None:
    """`turns` are all of a transcript's. One that continues another begins with a copy, or a compaction."""
    firsts: dict[tuple[str | None, str | None], Turn] = {}
    for turn in turns:
        if turn.kind == "compaction" or (turn.kind is None and turn.operation is None and turn.tokens_used):
            thread = turn.origin.session, turn.origin.subagent
            if turn.end < firsts.setdefault(thread, turn).end:
                firsts[thread] = turn
    for turn in firsts.values():
        turn.is_first = turn.kind is None


def failed_request(origin: Origin, at: int, status: object, word: str | None = None) -> Turn:
    """`word` is the error's code if `status` is no HTTP status."""
    code = str(status) if type(status) is int and 400 <= status < 600 else word
    kind = "rate_limit" if code in ("429", "usage_limit") else "api_error"
    return Turn("", origin, at, at, kind=kind, error_code=code)


def model_name(given: object) -> str | None:
    return _model_name(given) if type(given) is str else None


def result_size(content: object) -> int:
    """The bytes of a decoded result's text and data, however the file that held it was spaced or escaped."""
    size, parts = 0, [content]
    while parts:
        if type(part := parts.pop()) is str:
            size += len(part) if part.isascii() else len(part.encode(errors="replace"))
        elif type(part) is list:
            parts += part
        elif type(part) is dict:
            parts += (value for key, value in part.items() if key != "type")
    return size


def _read_anew(old: Call, new: Call) -> Call:
    """Newer rules replace what older ones read, but not what a hook saw and the transcript lacks."""
    if abs(new.start - old.start) >= DAY_MS:
        new = replace(new, start=old.start, end=old.end, ready=None)  # The server keeps it on its day.
    call = replace(new, origin=_origin_anew(old.origin, new.origin), is_from_hook=old.is_from_hook)
    # A skill or subagent is named only while it is installed, and a hook can know an MCP tool's full name.
    is_forgotten = (old.tool.target.startswith("skill:") and new.tool == describe_tool("Skill")) or (
        new.tool == describe_tool("Agent", "other") and old.tool.target == new.tool.target
    )
    is_named_by_hook = old.is_from_hook and old.tool.target.startswith("mcp:")
    if is_forgotten or (is_named_by_hook and old.tool.operation != new.tool.operation):
        call.tool = old.tool
    if old.is_from_hook:
        call.start, call.match_key = min(old.start, new.start), None
        call.end = min((end for end in (old.end, new.end) if end is not None), default=None)
        call.duration = new.duration if old.duration is None else old.duration
        if new.end is None:
            call.status, call.error_code = old.status, old.error_code
    return call


def _origin_anew(old: Origin, new: Origin) -> Origin:
    """A folder that has gone since can no longer bear out its name."""
    was_home = old.project == os.path.basename(os.path.expanduser("~"))
    return replace(
        new, label=old.label or new.label, project=new.project or (None if was_home else old.project)
    )


def _best_named(best: Call, other: Call) -> Tool:
    """Only a call that the host ran vouches for its names."""
    if _UNKNOWN_TOOL in (best.tool, other.tool):
        return other.tool if best.tool == _UNKNOWN_TOOL else best.tool
    if best.end is None and other.end is not None and best.tool.category == "research":
        return other.tool  # A fetch has its host once it is made.
    return other.tool if best.end is None and not best.is_from_hook else best.tool


def _merge_origins(first: Origin, copy: Origin, *, is_thread_known: bool) -> Origin:
    if first == copy:
        return first
    return replace(
        first,
        subagent=first.subagent or (None if is_thread_known else copy.subagent),
        project=first.project or copy.project,
        label=first.label or copy.label,
        folders=" ".join(sorted({*(first.folders or "").split(), *(copy.folders or "").split()})) or None,
    )


def _greatest(first: _Number | None, second: _Number | None) -> _Number | None:
    return second if first is None else first if second is None else max(first, second)
