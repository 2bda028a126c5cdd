"""Reads a task's folder: each request that the panel showed, with the calls of the answer to it."""

import re
from bisect import bisect_left
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from acr_hook.hosts.cline.conversation import TOOLS, Message, Use, set_outcome, set_tokens, uses_of
from acr_hook.hosts.configuration import read_object
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, whole_file
from acr_hook.hosts.records import Call, Origin, Turn, model_name, share_tokens
from acr_hook.hosts.toolbox import Toolbox, count, may_read, mcp_name, object_in, origin_of, whole, with_id
from acr_hook.percall.lean import mapping, text

_CALLS = (
    "tool",
    "command",
    "use_mcp_server",
    "browser_action_launch",
    "browser_action",
    "followup",
    "use_subagents",
)
_ANSWERS = ("text", "reasoning", "completion_result", "plan_mode_respond")
# After one of these, the time is no longer a call's or the model's.
_BREAKS = (
    "resume_task",
    "resume_completed_task",
    "api_req_failed",
    "mistake_limit_reached",
    "auto_approval_max_req_reached",
)
_FIGURES = ("tokensIn", "tokensOut", "cacheReads", "cacheWrites", "cost")
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files$", re.MULTILINE)
_MODEL = re.compile(r"^<model>(.+)</model>$", re.MULTILINE)


class Shown(Struct, rename="camel", gc=False):
    ts: int
    ask: Any = None
    say: Any = None
    text: Any = None
    conversation_history_index: Any = None
    model_info: Any = None


class Request(Struct, gc=False):
    began: Shown
    shown: list[Shown] = field(default_factory=list)
    # When the next one was made, unless the task stood still before that.
    end: int | None = None
    is_broken_off: bool = False
    model: Any = None
    uses: list[Use] = field(default_factory=list)


_PANEL, _CONVERSATION = msgspec.json.Decoder(list[Shown], strict=False), msgspec.json.Decoder(list[Message])


def read_task(reading: Reading, host: Host, *, is_fork: bool) -> None:
    place = reading.path.parent
    panel, messages = whole_file(reading.path, _PANEL), list[Message]()
    with suppress(FileNotFoundError):  # It comes with the first request.
        found = whole_file(place / "api_conversation_history.json", _CONVERSATION)
        panel, messages = None if found is None else panel, found or []
    if panel is None:
        reading.skipped_lines += 1
        return
    item = read_object(place / "history_item.json")
    folder = text(item.get("workspace")) or next(
        filter(None, (_stated(one, _FOLDER) for one in messages)), ""
    )
    if not may_read(reading, folder):
        return
    parent, reading.host_session_id = text(item.get("rootTaskId") or item.get("parentTaskId")), place.name
    origin = origin_of(host, parent or place.name, folder, place.name if parent else None)
    tools, requests = Toolbox(reading, host, folder, TOOLS), _requests(panel)
    _place_replies(reading, requests, messages, is_fork=is_fork)
    models = [*map(mapping, read_object(place / "task_metadata.json").get("model_usage") or ())]
    for request in requests:
        at = request.began.ts
        shown = [one for one in request.shown if (one.ask or one.say) in _CALLS]
        answered = shown[:1] or [one for one in request.shown if (one.ask or one.say) in _ANSWERS][-1:]
        turn = Turn("", origin, at, max([at, *(one.ts for one in answered)]))
        earlier = [one.get("model_id") for one in models if count(one.get("ts")) <= turn.end]
        named = mapping(request.began.model_info).get("modelId") or request.model
        turn.model = model_name(named or (earlier[-1] if earlier else None))
        set_tokens(turn, [*map(object_in(request.began.text).get, _FIGURES)], is_cache_included=is_fork)
        calls = _calls(tools, origin, request, shown, turn.end, is_fork=is_fork)
        share_tokens(turn, calls)
        reading.calls += calls
        reading.turns += [with_id(turn, place.name, at)] * bool(answered or turn.tokens_used)
    for one in panel:
        if one.say == "condense_context":
            reading.turns.append(
                with_id(Turn("", origin, one.ts, one.ts, kind="compaction"), place.name, one.ts)
            )
    tools.finish()


def _requests(panel: list[Shown]) -> list[Request]:
    requests: list[Request] = []
    for one in panel:
        last = requests[-1] if requests and not requests[-1].is_broken_off else None
        if one.say == "api_req_started":
            if last:
                last.end = one.ts
            requests.append(Request(one))
        elif last and one.ask in _BREAKS:
            last.is_broken_off = True
        elif last:
            last.shown.append(one)
    return requests


def _place_replies(
    reading: Reading, requests: list[Request], messages: list[Message], *, is_fork: bool
) -> None:
    """Cline's panel notes how long the conversation was, and the forks stamp their messages."""
    lengths = [whole(request.began.conversation_history_index) for request in requests]
    known, times = [one for one in lengths if one is not None], [request.began.ts for request in requests]
    number, model = -1, None
    for index, (message, after) in enumerate(zip(messages, [*messages[1:], Message()], strict=False)):
        if message.role != "assistant" or message.is_summary:
            model = _stated(message, _MODEL) or model
            continue
        if len(known) == len(requests) and not is_fork:
            number = bisect_left(known, index) - 1
        else:
            number = bisect_left(times, count(message.ts)) - 1 if message.ts else number + 1
        if 0 <= number < len(requests):
            requests[number].model = model
            requests[number].uses += uses_of(reading, message, after)


def _stated(message: Message, pattern: re.Pattern[str]) -> str:
    """From what the host adds to a message of the user's."""
    for block in reversed(message.blocks() if message.role == "user" else ()):
        if text(block.text).startswith("<environment_details>") and (found := pattern.findall(block.text)):
            return str(found[-1])
    return ""


def _calls(
    tools: Toolbox, origin: Origin, request: Request, shown: list[Shown], at: int, *, is_fork: bool
) -> list[Call]:
    calls = []
    for index, use in enumerate(request.uses):
        occasion = origin.subagent or origin.session, request.began.ts, index
        calls.append(call := tools.new_call(origin, use.id, at, occasion))
        name, is_run = use.name, False
        # A call that the host could not make sense of is not shown, and then the rest cannot be told apart.
        if len(shown) == len(request.uses):
            one, is_run = shown[index], True
            after = [other for other in request.shown if other.ts > one.ts]
            stops = (other.ts for other in after if (other.ask or other.say) in (*_CALLS, *_ANSWERS[2:]))
            call.start, end = one.ts, next(stops, request.end)
            if end and end >= one.ts and use.result is not None and TOOLS.get(name) not in ("Edit", "Write"):
                call.end = end
            call.can_prompt, call.is_prompted = bool(one.ask), bool(one.ask) and not is_fork
            errors = (other for other in after if other.say in ("error", "diff_error"))
            use.is_error |= name != "execute_command" and any(other.ts < (end or 0) for other in errors)
            if (one.ask or one.say) == "use_mcp_server":
                asked = object_in(one.text)
                name = mcp_name(text(asked.get("serverName")), text(asked.get("toolName")))
                is_run = False
        set_outcome(call, use)
        is_known = call.status in ("success", "refused") or (is_run and name not in TOOLS)
        tools.name(call, name, use.detail, is_known=is_known)
    return calls
