"""Reads a Claude Code transcript into calls and turns."""

from bisect import bisect_right
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from acr_hook.hosts.claude_code import calls, delays, events
from acr_hook.hosts.claude_code.calls import Result, Use
from acr_hook.hosts.claude_code.lines import LINE, Attachment, Block, Line, Message, Progress, checksum
from acr_hook.hosts.claude_code.messages import Messages, Reply, Thread
from acr_hook.hosts.reading import Reading, decode_leniently, lines_of, to_ms
from acr_hook.hosts.records import Call, Origin, identify
from acr_hook.percall.fields import milliseconds
from acr_hook.percall.lean import is_unique_id, text
from acr_hook.percall.policy import folder_marks
from acr_sdk.contracts import ids
from acr_sdk.contracts.tools import describe_tool

_DESCRIBED_TOGETHER = 200
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")
_SERVER_TOOLS = {"web_search": "WebSearch", "web_fetch": "WebFetch"}
_WITH_ARGUMENTS = frozenset((*events.TOOLS_WITH_DETAIL, "TaskOutput"))
_folder_marks = lru_cache(maxsize=256)(folder_marks)

# A call's id, with its thread if the id is not unique.
Key = str | tuple[str | None, str]


class TranscriptReader:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.project_folder = ""
        self.project: str | None = None
        self.mode: str | None = None
        self.parents_modes: list[tuple[int, str]] | None = None
        self.has_nobody_to_ask = False
        self.threads: dict[tuple[str | None, str | None], Thread] = {}
        self.messages = Messages()
        self.delays = delays.Delays()
        self.uses: list[Use] = []
        self.undescribed: list[Use] = []
        self.latest: dict[Key, Use] = {}
        self.unanswered: dict[Key, list[Use]] = {}
        # A result can come before its call.
        self.early: dict[Key, Result] = {}

    def read(self) -> None:
        reading, policy = self.reading, self.reading.policy
        head = Reading(reading.path, policy).records(LINE)
        self.project_folder = next((line.cwd for line in head if line.cwd), "")
        self.project = events.project_label(str(reading.path), self.project_folder)
        if policy.is_excluded(self.project_folder):
            return
        # Here and below, `type(x) is` stands for `isinstance`, which is slow to say no for a Struct.
        for line in reading.records(LINE):
            kind = line.type
            if kind == "assistant" or kind == "user":
                self._message(line, line, _agent(line))
            elif kind == "progress" and type(line.data) is Progress:
                self._progress(line, line.data)
            elif (kind == "system" and line.subtype in delays.SUBTYPES) or (
                type(line.attachment) is Attachment and delays.is_timed_hook(line.attachment)
            ):
                self._delay(line)
            elif line.permission_mode:
                self.mode = text(line.permission_mode)
        self._describe()
        calls.settle(self.uses, self.project_folder)
        for reply in self.messages.all:
            if len(reply.uses) > 1:
                calls.queue(reply.uses)
        reading.turns += self.messages.turns() + self.delays.turns
        reading.calls += [use.call for use in self.uses]

    def _delay(self, line: Line) -> None:
        if type(line.timestamp) is datetime and not self.reading.policy.is_excluded(line.cwd or ""):
            thread = self.threads.get((line.session_id, _agent(line))) or self._new_thread(line, _agent(line))
            self.delays.add(line, thread, to_ms(line.timestamp))

    def _progress(self, line: Line, data: Progress) -> None:
        call_id = line.parent_tool_use_id or ""
        if data.type == "hook_progress":
            if data.hook_event == "Stop" and type(line.timestamp) is datetime:
                self.delays.hooks_began.setdefault(text(line.tool_use_id), to_ms(line.timestamp))
        elif isinstance(data.message, Line):
            # Some versions keep a subagent's lines nowhere else.
            self._message(data.message, line, data.agent_id or call_id)
        elif (use := self.latest.get(_key(line.agent_id, call_id))) is None:
            return
        elif data.type == "mcp_progress" and data.elapsed_time_ms is not None:
            use.call.duration = milliseconds(data.elapsed_time_ms)
        elif data.type == "bash_progress" and isinstance(line.timestamp, datetime):
            # The elapsed seconds are rounded down, so the earliest start that they imply is the closest.
            elapsed = milliseconds(data.elapsed_time_seconds, 1000)
            if elapsed is not None:
                since = to_ms(line.timestamp) - elapsed
                use.running_since = min(since, use.running_since or since)

    def _message(self, line: Line, envelope: Line, agent: str | None) -> None:
        message, moment = line.message, line.timestamp or envelope.timestamp
        if type(message) is not Message or type(moment) is not datetime:
            self.reading.skipped_lines += 1
            return
        at = to_ms(moment)
        thread = self.threads.get((envelope.session_id, agent)) or self._new_thread(envelope, agent)
        blocks = message.content if type(message.content) is list else ()
        if backoff := thread.backoff:  # The user can cut it short.
            backoff.end, thread.backoff = min(backoff.end, max(at, backoff.start)), None
        thread.written_at = None if line.type == "user" else at
        if line.type == "user":
            thread.answering_since = at
            is_prompt = True
            for block in blocks:
                if type(block) is Block and block.type == "tool_result":
                    is_prompt, thread.has_result = False, True
                    self._result(block, line, thread, at)
            if line.permission_mode and agent is None:
                self.mode = text(line.permission_mode)
            elif line.permission_mode:
                thread.mode = text(line.permission_mode)
            if is_prompt and not line.is_meta:
                thread.has_prompt = True
                if agent is None and not self.unanswered and (line.permission_mode or not self.mode):
                    self.reading.can_resume_here()
        elif not (self.reading.policy.excluded and self.reading.policy.is_excluded(envelope.cwd or "")):
            if envelope.cwd != thread.cwd:
                thread.cwd = envelope.cwd
                folders = _folder_marks(self.project_folder, thread.cwd or "")
                thread.origin = replace(thread.origin, folders=folders)
            if line.is_api_error_message:
                self.delays.add(line, thread, at)
            is_real = message.id and message.model != "<synthetic>"
            reply = self.messages.add_line(line, message, thread, at) if is_real else None
            for block in blocks:
                if type(block) is not Block:
                    continue
                if block.type in _CALL_BLOCKS:
                    self._call(block, line, thread, at, reply, is_relayed=line is not envelope)
                elif block.tool_use_id:  # Of a tool that the model's server ran.
                    self._result(block, line, thread, at)
                elif block.type.endswith(("tool_use", "tool_call")):
                    self.reading.not_understood(envelope.version)

    def _new_thread(self, line: Line, agent: str | None) -> Thread:
        session = line.session_id or self.reading.stem
        if agent is None:
            self.reading.host_session_id = session
            self.reading.is_headless = (line.entrypoint or "").startswith("sdk")
        self.has_nobody_to_ask = line.entrypoint == events.PRINT_MODE
        subagent = ids.subagent_id(agent) if agent else None
        folders = _folder_marks(self.project_folder, line.cwd or "")
        origin = Origin("claude-code", ids.session_id(session), subagent, self.project, folders=folders)
        thread = self.threads[line.session_id, agent] = Thread(agent, origin, line.cwd)
        return thread

    def _call(
        self, block: Block, line: Line, thread: Thread, at: int, reply: Reply | None, *, is_relayed: bool
    ) -> None:
        key = _key(thread.agent, block.id)
        words = 0 if type(key) is str else checksum(block.input)
        host_id, is_twin = block.id, False
        if before := self.latest.get(key):
            twins = [use for use in (reply.uses if reply else [before]) if use.id == block.id]
            if known := next((use for use in twins if (use.name, use.words) == (block.name, words)), None):
                if reply or type(key) is str or known.call.start == at:
                    known.call.start, self.latest[key] = min(known.call.start, at), known
                    return
            elif is_twin := bool(twins and reply):
                host_id += f"#{len(twins) + 1}"
        use = self._new_use(block, thread, at, words)
        if use.name == "Bash" and not is_relayed:
            use.version = text(line.version)
        if reply:
            is_vague = reply.is_namesake or (reply.turn.is_id_loose and type(key) is not str)
            identify(use.call, host_id, reply.id, words, occasion=reply.turn.mark if is_vague else None)
            reply.uses.append(use)
        elif type(key) is str:
            identify(use.call, host_id)
        else:
            identify(use.call, host_id, block.name, words, occasion=line.uuid or at)
        self.uses.append(use)
        self.latest[key] = use
        if (early := self.early.pop(key, None)) and (early.at >= at or not before):
            use.result = early
        elif is_twin:
            self.unanswered.setdefault(key, []).append(use)
        else:
            self.unanswered[key] = [use]

    def _new_use(self, block: Block, thread: Thread, at: int, words: int) -> Use:
        name, mode = block.name, self._mode(thread, at)
        if is_on_server := block.type != "tool_use":
            name = f"mcp__{block.server_name}__{name}" if block.server_name else _SERVER_TOOLS.get(name, name)
        call = Call("", thread.origin, describe_tool(name), at, is_background=name in events.LAUNCHERS)
        use = Use(call, block.id, name, mode, words, is_on_server=is_on_server)
        if name in _WITH_ARGUMENTS or (mode == "acceptEdits" and name in events.EDITS):
            if len(self.undescribed) == _DESCRIBED_TOGETHER:
                self._describe()
            use.given = bytes(block.input)
            self.undescribed.append(use)
        else:
            call.can_prompt = events.can_prompt(mode, name, {}, "")
        return use

    def _mode(self, thread: Thread, at: int) -> str | None:
        if self.has_nobody_to_ask:
            return "dontAsk"
        if (mode := thread.mode or self.mode) or thread.agent is None:
            return mode
        if self.parents_modes is None:
            self.parents_modes = _parents_modes(self.reading.path)
        index = bisect_right(self.parents_modes, at, key=lambda change: change[0])
        return self.parents_modes[index - 1][1] if index else None

    def _describe(self) -> None:
        """Many calls in a row: between the lines, this code would be out of the processor's caches."""
        for use in self.undescribed:
            calls.describe(use, self.project_folder, self.reading.policy.programs)
        self.undescribed.clear()

    def _result(self, block: Block, line: Line, thread: Thread, at: int) -> None:
        key = _key(thread.agent, block.tool_use_id)
        if waiting := self.unanswered.get(key):
            use = waiting.pop(0)
            use.result = calls.read_result(block, line, at, use)
            if not waiting:
                del self.unanswered[key]
        elif (known := self.latest.get(key)) and known.result and known.call.start <= at < known.result.at:
            known.result = calls.read_result(block, line, at, known)
        else:
            self.early.setdefault(key, calls.read_result(block, line, at, None))


def _agent(line: Line) -> str | None:
    return line.agent_id or ("sidechain" if line.is_sidechain else None)


def _key(agent: str | None, call_id: str) -> Key:
    return call_id if is_unique_id(call_id) else (agent, call_id)


def _parents_modes(path: Path) -> list[tuple[int, str]]:
    """A subagent's own file does not state the mode, which it takes from its session."""
    session = next((folder.parent for folder in path.parents if folder.name == "subagents"), None)
    for suffix in (".jsonl", ".jsonl.zst") if session else ():
        with suppress(OSError):  # Reading the session itself reports it.
            main = Path(f"{session}{suffix}")
            return _mode_changes(main, main.stat().st_size)
    return []


@lru_cache(maxsize=16)
def _mode_changes(path: Path, size: int) -> list[tuple[int, str]]:
    changes: list[tuple[int, str]] = []
    previous, at = b"", 0
    for raw in lines_of(path):
        if b'"permissionMode"' in raw and (line := decode_leniently(LINE, raw)) and line.permission_mode:
            # The line that only states the mode has no time of its own.
            timed = line if line.timestamp else decode_leniently(LINE, previous)
            at = max(at, to_ms(timed.timestamp)) if timed and type(timed.timestamp) is datetime else at
            changes.append((at, text(line.permission_mode)))
        previous = raw if b'"timestamp"' in raw else previous
    return changes
