"""Reads a Codex rollout, with an envelope on each line or, as in the oldest files, without."""

from collections import Counter, deque
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from acr_hook.hosts.codex import events, schedule
from acr_hook.hosts.codex.outputs import ANYTHING, read_output, whole_number
from acr_hook.hosts.codex.scripts import INNER_TOOLS, Scripts, counted
from acr_hook.hosts.codex.steps import Step, is_escalated, timeout_of
from acr_hook.hosts.codex.turns import Responses
from acr_hook.hosts.reading import Reading, decode_leniently, to_ms
from acr_hook.hosts.records import Call, Origin, Turn, identify, result_size, share_tokens
from acr_hook.percall.lean import is_unique_id, mapping, text
from acr_hook.percall.policy import existing_folder_name, folder_marks
from acr_sdk.contracts import ids
from acr_sdk.contracts.tools import describe_tool


class Item(Struct, gc=False):
    """A line, or a line's payload. The kinds of item use these names for values of differing types."""

    type: Any = None
    timestamp: datetime | None = None
    payload: "Item | None" = None
    id: Any = None
    # A header, and a turn's context.
    session_id: Any = None
    forked_from_id: Any = None
    source: Any = None
    originator: Any = None
    cli_version: Any = None
    cwd: Any = None
    approval_policy: Any = None
    approvals_reviewer: Any = None
    model: Any = None
    service_tier: Any = None
    # What the model wrote, and the answers.
    role: Any = None
    name: Any = None
    namespace: Any = None
    call_id: Any = None
    arguments: Raw = Raw(b"{}")
    input: Raw = Raw(b'""')
    action: Any = None
    output: Any = None
    # Events.
    item: Any = None
    started_at_ms: Any = None
    completed_at_ms: Any = None
    command: Any = None
    exit_code: Any = None
    status: Any = None
    success: Any = None
    duration: Any = None
    invocation: Any = None
    result: Any = None
    info: Any = None
    response_id: Any = None
    usage: Any = None
    thread_settings: Any = None
    turn_id: Any = None
    error: Any = None


_ITEM = msgspec.json.Decoder(Item)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
# The provider runs these within its response, unless one comes with a call id to answer.
_HOSTED = ("tool_search_call", "web_search_call", "image_generation_call")
_END_FIELDS = ("command", "exit_code", "status", "success", "duration", "invocation", "result")
# Copied history is written in one burst, and no model answers this fast.
_BURST_GAP_MS = 250


class RolloutReader:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.origin = Origin("codex", ids.session_id(reading.stem))
        self.header: Item | None = None
        self.session_start = 0
        # The id in the latest header, which a fork shares with its parent.
        self.lineage = self.parent = ""
        self.replay_until: int | None = None
        self.may_ask: bool | None = None
        self.steps: list[Step] = []
        self.by_id: dict[str, Step] = {}
        # Calls of one batch that share an id, behind the one in `by_id`. Outputs come in their order.
        self.waiting: dict[str, deque[Step]] = {}
        self.uses: Counter[tuple[str, str]] = Counter()
        self.last_id = ""
        # A long command's call returns early, and later calls wait for the same process.
        self.running: dict[str, Step] = {}
        self.scripts = Scripts()
        self.responses = Responses()

    def read(self) -> None:
        for line in self.reading.records(_ITEM):
            item, at = line.payload or line, to_ms(line.timestamp) if line.timestamp else None
            if self.replay_until is not None:
                is_burst = at is not None and at <= self.replay_until + _BURST_GAP_MS
                self.replay_until = max(self.replay_until, at or 0) if is_burst else None
            if line.type in ("session_meta", "turn_context") or (line.type is None and line.id):
                if self.reading.policy.is_excluded(text(item.cwd)):
                    break
                if line.type == "turn_context":
                    self._context(item)
                else:
                    self._begin(item, at)
            elif line.type == "event_msg":
                self._event(item, at)
            elif line.type == "token_usage_record" and at is not None:
                self.responses.recorded(text(item.response_id), item.usage, self.origin, at, self.is_replay)
            elif line.type == "compacted" and at is not None:
                lineage = self.parent if self._is_parents else self.lineage
                self.responses.compacted(self.origin, at, lineage, self.is_replay)
            elif line.type == "response_item" or line.payload is None:
                self._response(item, at)
        self._finish()

    @property
    def is_replay(self) -> bool:
        return self.replay_until is not None

    @property
    def _is_parents(self) -> bool:
        """The line is copied from a parent whose header was not."""
        return self.is_replay and self.lineage == self.reading.host_session_id

    @property
    def thread(self) -> str:
        """The id of the thread in which the current line was first written."""
        return self.parent if self.is_replay else self.reading.host_session_id

    def _begin(self, meta: Item, at: int | None) -> None:
        own = self.lineage = text(meta.id)
        if self.header:
            return  # A fork repeats its parent's header after its own.
        self.header, self.session_start = meta, at or 0
        spawn = mapping(mapping(mapping(meta.source).get("subagent")).get("thread_spawn"))
        # As in its hooks, a subagent's session is that of the thread at the root. Older headers name none.
        root = text(meta.session_id) or own
        self.parent = text(meta.forked_from_id) or text(spawn.get("parent_thread_id"))
        self.parent = self.parent or (root if root != own else "")
        self.replay_until = at if self.parent else None
        self.reading.host_session_id = own
        self.reading.is_headless = meta.originator == "codex_exec"
        self.origin = Origin(
            "codex",
            ids.session_id(root) if root else self.origin.session,
            ids.subagent_id(own) if root != own else None,
            existing_folder_name(text(meta.cwd)),
            folders=folder_marks(text(meta.cwd)),
        )

    def _context(self, context: Item) -> None:
        first_folder = text(self.header.cwd) if self.header else ""
        self.origin = replace(self.origin, folders=folder_marks(first_folder, text(context.cwd)))
        self.responses.configured({"model": context.model, "service_tier": context.service_tier})
        policy = context.approval_policy
        if policy == "never" or context.approvals_reviewer in ("auto_review", "guardian_subagent"):
            self.may_ask = False
        else:  # An object is a policy that asks about some kinds of thing.
            is_known = isinstance(policy, dict) or policy in ("on-request", "on-failure", "untrusted")
            self.may_ask = True if is_known else None

    def _response(self, item: Item, at: int | None) -> None:
        kind = text(item.type)
        if kind.endswith("_output"):
            if step := self.by_id.get(text(item.call_id)):
                self._answer(step, item, at)
                if queue := self.waiting.get(item.call_id):
                    self.by_id[item.call_id] = queue.popleft()
            if item.call_id:
                self.responses.tool_answered(at)
            return
        if kind == "message" and item.role != "assistant":
            self.responses.prompted(at)
            return
        known = self.by_id.get(text(item.call_id))
        is_repeat = known and (known.call.start == at or is_unique_id(item.call_id))
        if known and is_repeat and known.asked == _asked(item):
            return
        wrote_last = self.responses.open.turn.end if self.responses.open else self.responses.answering_since
        response = None if at is None else self.responses.model_wrote(self.origin, at, self.is_replay)
        if kind in _HOSTED and not item.call_id:
            step = self._hosted(item, wrote_last, at)
            if response and kind == "web_search_call" and mapping(item.action).get("type") == "search":
                response.turn.web_searches = (response.turn.web_searches or 0) + 1
        elif kind in (*_CALLS, *_HOSTED) and text(item.call_id):
            step = self._call(item, at)
        else:
            if kind.endswith("_call") or item.call_id:
                self.reading.not_understood(self.header and self.header.cli_version)
            return
        self.steps.append(step)
        if response:
            response.steps.append(step)
            response.named_by = response.named_by or (step if kind in _CALLS else None)

    def _step(self, host_id: str, name: str, arguments: dict[str, Any], at: int | None) -> Step:
        tool, detail, is_piped = events.describe(name, arguments, self.reading.policy.programs)
        call = Call("", self.origin, describe_tool(tool, detail), at or self.session_start, is_piped=is_piped)
        call.timeout, call.is_time_approximate = timeout_of(name, arguments), at is None
        call.is_background = name == "spawn_agent"
        command = events.command_of(arguments)
        step = Step(call, name, command, self.may_ask, is_escalated(arguments), self.is_replay)
        # Where ids are counted, a fork's copy is the same use of that id in the same thread.
        use = (self.thread, host_id)
        self.uses[use] += 1
        is_counted = host_id[-1:].isdigit() or host_id.rstrip("_") == "call"
        place = None if is_unique_id(host_id) else (use[0] if is_counted else "", self.uses[use])
        # Two that are logged at one moment differ in nothing else.
        is_twin = host_id in self.by_id and self.by_id[host_id].call.start == call.start
        identify(call, f"{host_id}#{self.uses[use]}" if is_twin else host_id, name, arguments, occasion=place)
        earlier, response = self.by_id.get(host_id), self.responses.open
        if earlier and not earlier.is_answered and response and earlier.call.start >= response.turn.start:
            self.waiting.setdefault(host_id, deque()).append(step)
            return step
        self.by_id[host_id] = step
        return step

    def _call(self, item: Item, at: int | None) -> Step:
        name, arguments = _asked(item)
        step = self._step(item.call_id, name, arguments, at)
        self.last_id, step.asked = item.call_id, (name, arguments)
        if name == "write_stdin" and (launch := self.running.get(str(arguments.get("session_id")))):
            step.launch, step.call.tool, step.call.is_piped = launch, launch.call.tool, launch.call.is_piped
        elif name == "exec":
            self.scripts.begin(step, bytes(item.input))
        elif name == "wait":
            step.launch = self.running.get(f"cell {arguments.get('cell_id')}")
        return step

    def _hosted(self, item: Item, since: int | None, at: int | None) -> Step:
        """It is logged when it has finished, and often without an id. It began after the line before."""
        after = ("after", self.last_id if is_unique_id(self.last_id) else self.thread + self.last_id)
        self.uses[after] += 1
        host_id = text(item.id) or f"{after[1]}:{item.type}:{self.uses[after]}"
        step = self._step(host_id, item.type.removesuffix("_call"), {}, min(since or at, at) if at else None)
        step.call.end = at
        step.take_end(item.type, {"status": item.status})
        return step

    def _answer(self, step: Step, item: Item, at: int | None) -> None:
        output = read_output(item.output)
        if item.type == "tool_search_output":
            output.verdict = "success" if item.status == "completed" else "failure"
        if step.name == "exec" and output.duration is None and not output.verdict and item.name:
            return  # A running script's notice to the model.
        if not step.is_answered:
            step.take_output(output, at)
            step.call.result_bytes = result_size(item.output)
            step.is_replayed &= self.is_replay
        if output.running and not step.launch:
            self.running[f"cell {output.running}" if step.name == "exec" else output.running] = step
        self.scripts.answered(step)

    def _event(self, event: Item, at: int | None) -> None:
        if event.type == "token_count":
            self._count(mapping(event.info))
        elif event.type in ("task_started", "task_complete", "turn_aborted"):
            self.responses.prompted(at if event.type == "task_started" else None)
            if event.type == "turn_aborted":
                self._abort(at)
            elif event.error and at is not None and not self.is_replay:
                name = f"{self.thread} {text(event.turn_id) or at}"
                self.responses.failed(mapping(event.error), self.origin, at, name)
        elif event.type == "thread_settings_applied":
            self.responses.is_fast = False
            self.responses.configured(mapping(event.thread_settings))
        elif event.type == "item_completed":
            end = mapping(event.item)
            self._ended(text(end.get("id")), text(end.get("type")), end, event, at)
        elif text(event.type).endswith("_end"):
            end = {name: getattr(event, name) for name in _END_FIELDS} | {"source": event.source}
            self._ended(text(event.call_id), event.type, end, event, at)

    def _count(self, info: dict[str, Any]) -> None:
        is_parents, response = self._is_parents, self.responses.open
        self.responses.counted(info, self.parent if is_parents else self.lineage)
        if is_parents and response and response.turn.id and not response.named_by:
            # Copied without the parent's header, 0.1.0 counted it again under this id. This undoes that.
            stale_id = ids.turn_id(f"{self.lineage}{self.responses.last_total}")
            self.reading.turns.append(Turn(stale_id, self.origin, response.turn.end, response.turn.end, 0, 0))

    def _ended(self, host_id: str, kind: str, end: dict[str, Any], event: Item, at: int | None) -> None:
        began, ended = whole_number(event.started_at_ms), whole_number(event.completed_at_ms)
        if self.is_replay or ended is None or not self.session_start <= ended <= (at or 0):
            began, ended = None, at
        step = self.by_id.get(host_id)
        if step and not (step.is_inner and not is_unique_id(host_id)):
            step.take_end(kind, end)
            if not step.is_answered and ended is not None and ended >= step.call.start:
                step.call.end = ended
        elif kind in INNER_TOOLS and host_id and ended is not None and end.get("source") != "user_shell":
            step = self._step(host_id, INNER_TOOLS[kind], {"command": end.get("command")}, ended)
            step.take_end(kind, {"status": "completed", **end})
            if began is None or not self.session_start <= began <= ended:
                began = ended - (step.call.duration or 0)
            self.scripts.adopt(step, began, ended)

    def _abort(self, at: int | None) -> None:
        for step in self.responses.done[-1].steps if self.responses.done else ():
            if step.call.end is None and step.call.status == "unknown":
                step.call.end, step.call.status = at, "interrupted"

    def _finish(self) -> None:
        self.responses.end()
        self.scripts.finish()
        turns = []
        for response in self.responses.done:
            for step in (step for script in response.steps for step in script.inner):
                schedule.line_up([step], 0)
            schedule.line_up(response.steps, response.turn.end)
            if response.turn.id:
                share_tokens(response.turn, [step.call for step in counted(response.steps)])
                turns.append(response)
        steps = counted(self.steps)
        schedule.make_room(steps)
        self.reading.calls += [step.finish() for step in steps]
        self.reading.turns += [response.turn for response in turns]
        if self.origin.subagent:
            # In a session of their own, as a fork's are, copies count only if the originals are gone.
            apart = replace(self.origin, session=ids.session_id(self.reading.host_session_id), subagent=None)
            for step in steps:
                step.call.origin = apart if step.is_replayed else step.call.origin
            for response in turns:
                response.turn.origin = apart if response.is_replayed else response.turn.origin


def _asked(item: Item) -> tuple[str, dict[str, Any]]:
    given = decode_leniently(ANYTHING, bytes(item.arguments))
    if isinstance(given, str):
        given = decode_leniently(ANYTHING, given.encode())
    name = text(item.name) or ("" if item.type in _CALLS[:2] else text(item.type).removesuffix("_call"))
    if text(item.namespace).startswith("mcp__"):
        name = f"{item.namespace.removesuffix('__')}__{name}"
    arguments = mapping(item.action or given)
    # Before code mode took the name, this waited for subagents.
    return "wait_agent" if name == "wait" and "ids" in arguments else name, arguments
