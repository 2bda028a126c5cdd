"""What holds a session up besides messages and calls: failed requests, compactions and the user's hooks."""

import re

from acr_hook.hosts.claude_code.lines import Attachment, Line
from acr_hook.hosts.claude_code.messages import Thread
from acr_hook.hosts.records import Turn, failed_request, identify
from acr_hook.percall.fields import milliseconds
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.vocabulary import LONGEST_WAIT_MS

SUBTYPES = ("api_error", "compact_boundary", "stop_hook_summary")
_EVENT = re.compile(r"([A-Z][a-z]{1,14}){1,5}")
_ERROR_WORDS = ("authentication_failed", "billing_error", "invalid_request", "server_error")


class Delays:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        # When the Stop hooks of one run began, for versions that state no duration.
        self.hooks_began: dict[str, int] = {}

    def add(self, line: Line, thread: Thread, at: int) -> None:
        if line.subtype == "api_error":
            turn = thread.backoff = _retried(line, thread, at)
        elif line.subtype == "compact_boundary":
            turn = _compaction(line, thread, at)
        elif line.subtype == "stop_hook_summary":
            turn = self._stop_hooks(line, thread, at)
        elif type(line.attachment) is Attachment:
            turn = _hook(line.attachment, thread, at)
        else:
            turn = _given_up(line, thread, at)
        turn.model = thread.reply.turn.model if thread.reply else None
        identify(turn, text(line.uuid) or f"{line.session_id} {thread.agent} {turn.kind} {at}")
        turn.is_id_loose = False  # The host's own, not the provider's.
        self.turns.append(turn)

    def _stop_hooks(self, line: Line, thread: Thread, at: int) -> Turn:
        """They run side by side, straight after the answer."""
        hooks = line.hook_infos if isinstance(line.hook_infos, list) else []
        stated = [ms for hook in hooks if (ms := milliseconds(mapping(hook).get("durationMs"))) is not None]
        began = self.hooks_began.pop(text(line.tool_use_id), thread.written_at)
        start = at - max(stated) if stated else _if_near(began, at)
        error = "failed" if line.hook_errors else None
        return Turn("", thread.origin, start, at, kind="hook", operation="Stop", error_code=error)


def is_timed_hook(attachment: Attachment) -> bool:
    """Stop hooks have a summary of their own."""
    return attachment.duration_ms is not None and attachment.hook_event not in (None, "Stop", "SubagentStop")


def _hook(attachment: Attachment, thread: Thread, at: int) -> Turn:
    event = text(attachment.hook_event)
    turn = Turn("", thread.origin, at - (milliseconds(attachment.duration_ms) or 0), at, kind="hook")
    turn.operation = event if _EVENT.fullmatch(event) else None
    turn.error_code = "failed" if attachment.type == "hook_non_blocking_error" else None
    return turn


def _retried(line: Line, thread: Thread, at: int) -> Turn:
    turn = failed_request(thread.origin, at, mapping(line.error).get("status"), "connection")
    turn.end += milliseconds(line.retry_in_ms) or 0
    return turn


def _given_up(line: Line, thread: Thread, at: int) -> Turn:
    """The host shows the error in place of an answer."""
    if line.api_error == "usage_limit_reached" or (line.error == "rate_limit" and not line.api_error_status):
        turn = failed_request(thread.origin, at, None, "usage_limit")
    else:
        word = line.error if line.error in _ERROR_WORDS else None
        turn = failed_request(thread.origin, at, line.api_error_status, word)
    turn.operation = "gave_up"
    return turn


def _compaction(line: Line, thread: Thread, at: int) -> Turn:
    """Where its length is not stated, it began with the prompt or result that was waiting for an answer."""
    about = mapping(line.compact_metadata)
    stated = milliseconds(about.get("durationMs"))
    since = thread.answering_since if thread.has_prompt or thread.has_result else None
    start = _if_near(since, at) if stated is None else at - stated
    trigger = about.get("trigger") if about.get("trigger") in ("auto", "manual") else None
    return Turn("", thread.origin, start, at, kind="compaction", operation=trigger)


def _if_near(start: int | None, end: int) -> int:
    return start if start is not None and 0 < end - start <= LONGEST_WAIT_MS else end
