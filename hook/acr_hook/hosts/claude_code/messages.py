"""Joins the lines of a transcript into the model's messages, also where a relay gives them all one id."""

import re

from msgspec import UNSET, Struct

from acr_hook.hosts.claude_code.calls import Use
from acr_hook.hosts.claude_code.lines import Block, Line, Message, ServerTools, Usage, checksum
from acr_hook.hosts.records import Origin, Turn, identify, model_name, share_tokens
from acr_hook.percall.lean import is_unique_id
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS

_COUNTED_CALL_ID = re.compile(r"(call_?|.*:)\d*|")
_SLOWEST_MS_PER_TOKEN = 100


class Reply(Struct, gc=False):
    """One message of the model, which the transcript spreads over several lines."""

    id: str
    turn: Turn
    first_at: int
    uuid: object
    request_id: object
    usage: Usage | None
    stop_reason: object
    uses: list[Use]
    # The message before it had the same id.
    is_namesake: bool


class Thread:
    """The main conversation or one subagent's."""

    def __init__(self, agent: str | None, origin: Origin, cwd: str | None) -> None:
        self.agent, self.origin, self.cwd = agent, origin, cwd
        # Its own permission mode, if its lines state one.
        self.mode: str | None = None
        self.answering_since: int | None = None
        self.reply: Reply | None = None
        self.is_copying = False
        # When its last line of the model's was written, and the back-off that nothing has followed yet.
        self.written_at: int | None = None
        self.backoff: Turn | None = None
        # What has come since the last line of `reply`.
        self.has_result = self.has_prompt = False


class Messages:
    def __init__(self) -> None:
        self.all: list[Reply] = []
        self._known: dict[tuple[str, int | None], Reply] = {}

    def add_line(self, line: Line, message: Message, thread: Thread, at: int) -> Reply:
        reply = thread.reply
        if reply is None or reply.id != message.id:
            reply = self._begin(line, message, thread, at, is_namesake=False)
        elif (thread.has_prompt or thread.has_result) and _is_next(reply, line, message, thread):
            reply = self._begin(line, message, thread, at, is_namesake=line.uuid != reply.uuid)
        elif not thread.is_copying and not thread.has_prompt:
            reply.turn.end = max(at, reply.turn.end)
            # Every line of a message repeats its usage, with the output counted so far.
            new, old = message.usage, reply.usage
            if new and (not old or (new.output_tokens or 0) >= (old.output_tokens or 0)):
                reply.usage = new
        else:
            thread.is_copying = True
        reply.stop_reason = message.stop_reason
        thread.has_result = thread.has_prompt = False
        if not thread.is_copying and at > (thread.answering_since or 0):
            thread.answering_since = at
        return reply

    def turns(self) -> list[Turn]:
        further = []
        for reply in self.all:
            turn, output = reply.turn, 0
            if reply.usage:
                further += _count(reply, reply.usage)
                output = reply.usage.output_tokens or 0
            share_tokens(turn, [use.call for use in reply.uses])
            if reply.first_at - turn.start > IDLE_SPLIT_MS + output * _SLOWEST_MS_PER_TOKEN:
                turn.start = reply.first_at  # The machine slept, or the line before asked for no answer.
        return [reply.turn for reply in self.all] + further

    def _begin(self, line: Line, message: Message, thread: Thread, at: int, *, is_namesake: bool) -> Reply:
        message_id, since = message.id or "", thread.answering_since
        turn = Turn("", thread.origin, since if since is not None and since < at else at, at)
        turn.model = model_name(message.model)
        _identify(turn, line, message, is_namesake)
        reply = self._known.get((message_id, turn.mark))
        thread.is_copying = reply is not None
        if reply is None:
            reply = Reply(
                message_id, turn, at, line.uuid, line.request_id, message.usage, None, [], is_namesake
            )
            self.all.append(reply)
            self._known[message_id, turn.mark] = reply
            self._known.setdefault((message_id, None), reply)
        thread.reply = reply
        return reply


def _count(reply: Reply, usage: Usage) -> list[Turn]:
    """The message's further requests become turns of their own: each has its model and its price tier."""
    turn = reply.turn
    turn.is_fast = usage.speed == "fast"
    searches = usage.server_tool_use.web_search_requests if type(usage.server_tool_use) is ServerTools else 0
    for use in reply.uses:
        # WebSearch is a request of its own, of which the transcript keeps only this.
        if use.name == "WebSearch" and use.result and use.result.report:
            count = use.result.report.search_count
            searches = (searches or 0) + (count if type(count) is int else 0)
    turn.web_searches = searches or None
    if not (requests := usage.requests()):
        usage.put_on(turn)
        return []
    own = next((one for one in requests if not one.model or one.model == turn.model), requests[0])
    own.put_on(turn)
    further = []
    for index, request in enumerate(requests):
        if request is not own:
            extra = Turn("", turn.origin, turn.end, turn.end, model=model_name(request.model) or turn.model)
            identify(extra, f"{reply.id} request {index}")
            extra.mark, extra.is_id_loose, extra.operation = turn.mark, turn.is_id_loose, "iteration"
            extra.is_fast = turn.is_fast and extra.model == turn.model
            request.put_on(extra)
            share_tokens(extra, [])
            further.append(extra)
    return further


def _is_next(reply: Reply, line: Line, message: Message, thread: Thread) -> bool:
    """Whether a line with the id of the last message begins another. Results can come between its lines."""
    if not thread.has_prompt and not all(use.result for use in reply.uses):
        return False
    if line.request_id and reply.request_id:
        return bool(line.request_id != reply.request_id)
    new, old = message.usage or Usage(), reply.usage or Usage()
    is_counted = bool(new.read() and old.read())
    if not reply.turn.is_id_loose:
        # A message that has not stopped may correct the size of its request.
        return (
            is_counted and new.read() != old.read() and (thread.has_prompt or reply.stop_reason is not None)
        )
    is_going_on = reply.stop_reason is not UNSET or (new.output_tokens or 0) > (old.output_tokens or 0)
    return thread.has_prompt or not (is_counted and new.read() == old.read() and is_going_on)


def _identify(turn: Turn, line: Line, message: Message, is_namesake: bool) -> None:
    size, message_id = message.usage.read() if message.usage else 0, message.id or ""
    occasion = line.uuid or line.timestamp
    if is_unique_id(message_id):
        evidence = (size,) if size or is_namesake else ()  # The host blanks the usage of some copies.
        identify(turn, message_id, *evidence, occasion=occasion if is_namesake else None)
        return
    first = message.content[0] if isinstance(message.content, list) and message.content else None
    first = first if type(first) is Block else Block()
    is_counted = _COUNTED_CALL_ID.fullmatch(first.id) if first.name else not message_id.startswith("msg")
    words = checksum(first.input), checksum(first.text)
    identify(
        turn, message_id, size, first.id, words, occasion=occasion if is_counted or is_namesake else None
    )
