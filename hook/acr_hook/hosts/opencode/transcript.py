"""Turns the messages of one OpenCode session into calls and turns."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from acr_hook.hosts.opencode import calls
from acr_hook.hosts.opencode.messages import Message, Part, Session, State
from acr_hook.hosts.reading import Reading
from acr_hook.hosts.records import Call, Turn, failed_request, model_name, share_tokens
from acr_hook.hosts.toolbox import Toolbox, arguments_of, count, dollars, origin_of, with_id
from acr_hook.percall.lean import mapping, text

if TYPE_CHECKING:
    from acr_hook.hosts.opencode.adapter import OpenCode

_USERS_OWN = b'"The following tool was executed by the user'
_DETAILS = {
    "Bash": ("command",),
    "WebFetch": ("url",),
    "Skill": ("name", "id"),
    "Agent": ("subagent_type", "agent"),
}


class SessionReader:
    def __init__(self, reading: Reading, host: "OpenCode", session: Session) -> None:
        self.reading, self.host, self.session = reading, host, session
        self.folder = session.directory or ""
        subagent = session.id if session.parent_id else None
        self.origin = origin_of(host, session.parent_id or session.id, self.folder, subagent)
        self.tools = Toolbox(reading, host, self.folder, calls.TOOLS, calls.AGENTS)
        self.trigger: str | None = None

    @cached_property
    def asking(self) -> list[str]:
        return calls.asking(self.host.settings(self.folder))

    def read(self, messages: list[Message]) -> None:
        is_users_own = False
        for message in sorted(messages, key=lambda one: (one.time.created or 0, one.role != "user")):
            parts, role = (
                message.content if type(message.content) is list else [],
                message.role or message.type,
            )
            if not message.time.created:
                self.reading.skipped_lines += 1
            elif role == "user":
                is_users_own = any(bytes(part.text).startswith(_USERS_OWN) for part in parts)
                for part in (part for part in parts if part.type == "compaction"):
                    self.trigger = "auto" if part.auto else "manual"
            elif role == "assistant" and is_users_own and not any(one.type == "step-start" for one in parts):
                is_users_own = False
            elif role == "assistant":
                self._reply(message, parts, int(message.time.created))
            elif role == "compaction" and message.status in (None, "completed"):
                self.trigger = message.reason if message.reason in ("auto", "manual") else None
                self._turn(message, [], [], int(message.time.created), message)
        self.tools.finish()

    def _reply(self, message: Message, parts: list[Part], start: int) -> None:
        """Early versions put many requests into one message, and kept only the last one's tokens in it."""
        made: list[Call] = []
        step: list[Part] = []
        unfinished = steps = sum(part.type == "step-finish" for part in parts)
        for part in parts:
            step.append(part)
            if part.type == "tool" and (call := self._call(part, start, message)):
                made.append(call)
            elif text(part.type).startswith("tool") or part.call_id:
                self.reading.not_understood(self.session.version)
            elif part.type == "retry" and part.time and part.time.created:
                self._failure(part.error, int(part.time.created), None)
            elif part.type == "step-finish" and (unfinished := unfinished - 1):
                end = self._turn(message, step, made, start, part, is_last=False)
                start, made, step = max([end, *(call.end or 0 for call in made)]), [], []
        last = [part for part in step if part.type == "step-finish" and part.tokens]
        if steps or message.time.completed:  # Until then it has no tokens to be known by.
            self._turn(message, step, made, start, last[0] if last else message)
        if message.error:
            self._failure(message.error, int(message.time.completed or start), "gave_up")

    def _call(self, part: Part, start: int, message: Message) -> Call | None:
        state, name, host_id = part.state, part.tool or part.name, part.call_id or part.id
        if not (type(state) is State and type(name) is type(host_id) is str):
            return None
        if state.status not in calls.STATUSES:
            return None
        call = self.tools.new_call(self.origin, host_id, start, int(message.time.created or 0))
        given = arguments_of(state.input)
        detail = next(filter(None, map(given.get, _DETAILS.get(calls.TOOLS.get(name, ""), ()))), None)
        calls.set_outcome(call, name, state, text(detail))
        calls.set_time(call, part, state, given, may_ask=calls.may_ask(name, given, self.folder, self.asking))
        is_run = state.status == "completed" or (name not in calls.TOOLS and call.status == "refused")
        is_run |= name == "webfetch" and "Request failed with status" in str(state.error)[:100]
        self.tools.name(
            call, name if name in calls.TOOLS else self._with_server(name), detail, is_known=is_run
        )
        self.reading.calls.append(call)
        return call

    def _with_server(self, name: str) -> str:
        """`SERVER_TOOL` looks like any other name, so only a configured server is split off."""
        for server in sorted(self.tools.components.mcp_servers, key=len, reverse=True):
            if name.startswith(prefix := re.sub(r"[^A-Za-z0-9_-]", "_", server) + "_"):
                return f"mcp__{server}__{name.removeprefix(prefix)}"
        return name

    def _turn(
        self,
        message: Message,
        parts: list[Part],
        made: list[Call],
        start: int,
        usage: Message | Part,
        *,
        is_last: bool = True,
    ) -> int:
        """A message is complete only when its calls are, so with calls it ends as the last one starts."""
        ends = [message.time.streamed, *(call.start for call in made)]
        if not made:
            ends += [message.time.completed if is_last and not ends[0] else None]
            ends += [part.time.end for part in parts if part.time]
        turn = Turn("", self.origin, start, int(max([start, *filter(None, ends)])))
        turn.model = model_name(message.model_id or mapping(message.model).get("id"))
        if message.type == "compaction" or bytes(message.summary) == b"true":
            turn.kind, turn.operation = "compaction", self.trigger
        _set_tokens(turn, usage.tokens)
        turn.reported_cost_usd = dollars(usage.cost)
        share_tokens(turn, made)
        first = made[0].id if made else None
        self.reading.turns.append(with_id(turn, start, first, turn.tokens_used, turn.cache_read_tokens))
        return turn.end

    def _failure(self, given: object, at: int, operation: str | None) -> None:
        error = mapping(given)
        if error.get("name") == "APIError" or text(error.get("type")).startswith("provider."):
            status = error.get("status") or mapping(error.get("data")).get("statusCode")
            turn = failed_request(
                self.origin, at, status, "429" * ("rate-limit" in text(error.get("type"))) or None
            )
            turn.operation = operation
            self.reading.turns.append(with_id(turn, at))


def _set_tokens(turn: Turn, given: object) -> None:
    tokens = mapping(given)
    cache = mapping(tokens.get("cache"))
    counts = [*map(count, (tokens.get("input"), tokens.get("output"), cache.get("read"), cache.get("write")))]
    # Older versions count reasoning inside the output too, and then the total shows it.
    if tokens.get("total") != sum(counts):
        counts[1] += count(tokens.get("reasoning"))
    if any(counts):
        turn.input_tokens, turn.output_tokens, turn.cache_read_tokens, turn.cache_write_tokens = counts
