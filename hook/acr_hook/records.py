"""A call and a model turn as the ledger keeps them, and how copies merge."""

import zlib

from msgspec import Struct
from msgspec.structs import replace

from acr_hook.database import DAY_MS
from acr_hook.percall.lean import digest, is_unique_id
from acr_sdk.tools import Tool

# Raise it by two when a reader's results change: every home then reads its transcripts again, and the
# new readings replace the old. The odd number below it is sent for calls that have not ended.
READER_VERSION = 2
_MAX_TOKENS = 10**9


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


def identify(record: Call | Turn, host_id: str, *evidence: object) -> None:
    """Gives a transcript's call or turn its id.

    Some providers use an id again. `evidence` is what every copy has in common, and what another call or
    message with that id would not: the id of its message, say, or its tool and arguments.
    """
    record.id = ("rcpt_" if type(record) is Call else "turn_") + digest(host_id)
    record.is_id_loose = not is_unique_id(host_id)
    if evidence:
        record.mark = zlib.crc32(repr(evidence).encode())


def merge_calls(first: Call, copy: Call) -> Call:
    """What is known from both. `first` may have been sent, so the result must merge with it on the server."""
    best, other = (copy, first) if copy.is_from_hook and not first.is_from_hook else (first, copy)
    start, ends = min(first.start, copy.start), [first.end, copy.end]
    if abs(copy.start - first.start) >= DAY_MS:
        # Restamped, or a hook's report of a very long wait. The server would take a new day for a new call.
        start, ends = first.start, [first.end, copy.end if copy.is_from_hook else None]
    outcome = other if best.status == "unknown" else best
    return Call(
        first.id,
        _merge_origins(first.origin, copy.origin),
        best.tool,
        start,
        min((end for end in ends if end is not None and end >= start), default=None),
        other.duration if best.duration is None else best.duration,
        outcome.status,
        outcome.error_code,
        first.is_background or copy.is_background,
        first.is_piped or copy.is_piped,
        first.is_time_approximate or copy.is_time_approximate,
        _greatest(first.decision_tokens, copy.decision_tokens),
        best.is_from_hook,
        first.match_key if first.is_from_hook == copy.is_from_hook else None,
        _greatest(first.timeout, copy.timeout),
        min((can for can in (first.can_prompt, copy.can_prompt) if can is not None), default=None),
        first.is_prompted or copy.is_prompted,
        _greatest(first.ready, copy.ready),
    )


def merge_turns(first: Turn, copy: Turn) -> Turn:
    if copy.start > first.end or copy.end < first.start:
        return first  # Restamped: one message is written in one stretch.
    return Turn(
        first.id,
        _merge_origins(first.origin, copy.origin),
        min(first.start, copy.start),
        max(first.end, copy.end),
        _greatest(first.tokens_used, copy.tokens_used),
        _greatest(first.cache_read_tokens, copy.cache_read_tokens),
    )


def share_tokens(turn: Turn, calls: list[Call]) -> None:
    """Splits a message's tokens among its calls, so that the shares add up. Impossible counts go."""
    if (
        not 0 <= (turn.tokens_used or 0) <= _MAX_TOKENS
        or not 0 <= (turn.cache_read_tokens or 0) <= _MAX_TOKENS
    ):
        turn.tokens_used = turn.cache_read_tokens = None
    if turn.tokens_used is not None and calls:
        share, rest = divmod(turn.tokens_used, len(calls))
        for index, call in enumerate(calls):
            call.decision_tokens = share + (index < rest)


def _merge_origins(first: Origin, copy: Origin) -> Origin:
    if first == copy:
        return first
    return replace(
        first,
        subagent=first.subagent or copy.subagent,
        project=first.project or copy.project,
        label=first.label or copy.label,
        folders=" ".join(sorted({*(first.folders or "").split(), *(copy.folders or "").split()})) or None,
    )


def _greatest(first: int | None, second: int | None) -> int | None:
    return second if first is None else first if second is None else max(first, second)
