"""Reads Copilot CLI's log of events, in which a session and its subagents are interleaved."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from acr_hook.hosts.copilot_cli import calls
from acr_hook.hosts.copilot_cli.calls import Prompt, Use
from acr_hook.hosts.copilot_cli.lines import EVENT, Data, Request, Result
from acr_hook.hosts.copilot_cli.totals import Totals
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading, to_ms
from acr_hook.hosts.records import Origin, Turn, failed_request, model_name, share_tokens
from acr_hook.hosts.toolbox import Toolbox, arguments_of, count, origin_of, with_id
from acr_hook.percall.fields import tool_name
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts import ids

# The oldest version that has been seen to keep its prompts in the log.
_LOGS_PROMPTS = [1, 0, 77]
_NEVER_ASKING = ("report_intent", "update_todo", "sql", "task", "read_agent", *calls.POLLS)
_WITH_ARGUMENTS = frozenset((*calls.DETAILS, *calls.POLLS, "str_replace_editor"))
_OTHER_TOOL_EVENTS = ("tool_search.activated", "tool.execution_progress", "tool.execution_partial_result")
_HOOKS = ("sessionStart", "sessionEnd", "userPromptSubmitted", "preToolUse", "postToolUse", "agentStop")
_API_ERRORS = {"rate_limit": "429", "quota": "usage_limit", "query": None}


class EventReader:
    def __init__(self, reading: Reading, host: Host) -> None:
        self.reading, self.host = reading, host
        reading.host_session_id = reading.path.parent.name if reading.stem == "events" else reading.stem
        self.version = ""
        self.logs_prompts = self.allows_all = False
        self.origins: dict[str | None, Origin] = {}
        self.excluded: set[str | None] = set()
        self._enter("")
        self.tools = Toolbox(reading, host, "", calls.TOOLS, calls.AGENTS)
        self.shells, self.totals = calls.Shells(), Totals()
        self.replies: list[tuple[Turn, list[Use]]] = []
        self.latest: dict[str | None, tuple[Turn, list[Use]]] = {}
        # For each agent: since when it has been waiting for the model, and whether its turn says so.
        self.asked: dict[str | None, int] = {}
        self.in_turn: set[str | None] = set()
        self.uses: list[Use] = []
        self.open: dict[tuple[str | None, str], Use] = {}
        self.users_own: set[str] = set()
        self.prompts: list[Prompt] = []
        self.prompt_ids: dict[str, Prompt] = {}
        # Where each call's prompts begin and end in `prompts`.
        self.prompt_spans: dict[str, list[int]] = {}
        self.began: dict[str, int] = {}

    def read(self) -> None:
        handlers: dict[str, Callable[[Data, str | None, int], None]] = {
            "session.start": self._start,
            "session.resume": self._resume,
            "session.context_changed": lambda data, *_: self._enter(text(data.cwd)),
            "session.permissions_changed": self._permissions,
            "user.message": self._prompted,
            "assistant.turn_start": self._turn_start,
            "assistant.message": self._message,
            "tool.user_requested": lambda data, *_: self.users_own.add(text(data.tool_call_id)),
            "tool.execution_start": self._execution_start,
            "tool.execution_complete": self._execution_complete,
            "permission.requested": self._permission_requested,
            "permission.completed": self._permission_completed,
            "system.notification": lambda data, *_: self.shells.notified(mapping(data.kind)),
            "abort": self._abort,
            "hook.start": self._delay_start,
            "hook.end": self._hook_end,
            "session.compaction_start": self._delay_start,
            "session.compaction_complete": self._compaction,
            "session.error": self._error,
            "session.shutdown": self._shutdown,
        }
        for event in self.reading.records(EVENT):
            if handler := handlers.get(event.type):
                if event.timestamp is None:
                    self.reading.skipped_lines += 1
                    continue
                data = event.data or Data()
                handler(
                    data, text(event.agent_id or data.parent_tool_call_id) or None, to_ms(event.timestamp)
                )
            elif event.type.startswith("tool") and event.type not in _OTHER_TOOL_EVENTS:
                self._not_understood()
        self._finish()

    def _finish(self) -> None:
        for use in self.uses:
            first, *last = self.prompt_spans[use.call.id]
            prompts = self.prompts[first : last[0]] if last else []
            use.may_hide_prompt &= not self.prompt_ids
            calls.set_time(use, [prompt for prompt in prompts if prompt.agent == use.agent])
            self.tools.name(use.call, use.name, use.detail, is_known=use.is_known)
        self.tools.finish()
        for turn, uses in self.replies:
            share_tokens(turn, [use.call for use in uses])
        reading, excluded = self.reading, self.excluded
        reading.calls = [use.call for use in self.uses if use.call.origin.folders not in excluded]
        reading.turns = [turn for turn in reading.turns if turn.origin.folders not in excluded]

    def _not_understood(self) -> None:
        if self.origins[None].folders not in self.excluded:
            self.reading.not_understood(self.version)

    def _enter(self, folder: str) -> None:
        if folder or not self.origins:
            self.origins = {None: origin_of(self.host, self.reading.host_session_id, folder)}
            if self.reading.policy.is_excluded(folder):
                self.excluded.add(self.origins[None].folders)

    def _origin(self, agent: str | None) -> Origin:
        if agent and agent not in self.origins:
            self.origins[agent] = replace(self.origins[None], subagent=ids.subagent_id(agent))
        return self.origins[agent]

    def _start(self, data: Data, agent: str | None, at: int) -> None:
        if agent is None and not self.uses:
            folder, self.version = text(mapping(data.context).get("cwd")), text(data.copilot_version)
            self.logs_prompts = [*map(int, re.findall(r"\d{1,9}", self.version))] >= _LOGS_PROMPTS
            self.reading.host_session_id = text(data.session_id) or self.reading.host_session_id
            self.tools = Toolbox(self.reading, self.host, folder, calls.TOOLS, calls.AGENTS)
            self.origins.clear()
            self._enter(folder)

    def _resume(self, data: Data, agent: str | None, at: int) -> None:
        self._enter(text(mapping(data.context).get("cwd")))
        self.open.clear()
        self.in_turn.clear()
        self.asked.clear()
        self.allows_all = False

    def _permissions(self, data: Data, agent: str | None, at: int) -> None:
        self.allows_all = data.allow_all_permissions is True or data.mode == "allow-all"

    def _prompted(self, data: Data, agent: str | None, at: int) -> None:
        if agent not in self.in_turn:
            self.asked[agent] = at

    def _turn_start(self, data: Data, agent: str | None, at: int) -> None:
        self.asked[agent] = at
        self.in_turn.add(agent)

    def _message(self, data: Data, agent: str | None, at: int) -> None:
        if count(data.chunk_index) and agent in self.latest:
            turn, uses = self.latest[agent]
            turn.end = max(turn.end, at)
        else:
            turn = Turn("", self._origin(agent), min(self.asked.get(agent, at), at), at)
            turn.model = model_name(data.model)
            self.reading.turns.append(with_id(turn, data.message_id, at))
            self.latest[agent] = turn, (uses := [])
            self.replies.append((turn, uses))
        if (more := count(data.output_tokens) - (turn.output_tokens or 0)) > 0:
            turn.output_tokens = count(data.output_tokens)
            self.totals.add_output(turn.model, more)
        self.asked[agent] = at
        self.in_turn.discard(agent)
        for request in data.tool_requests or ():
            if use := self._use(request, request.name, agent, at):
                uses.append(use)

    def _use(self, request: Request, name: object, agent: str | None, at: int) -> Use | None:
        if type(name) is not str or type(request.tool_call_id) is not str:
            self._not_understood()
            return None
        use = Use(self.tools.new_call(self._origin(agent), request.tool_call_id, at, at), name, agent)
        if name in _WITH_ARGUMENTS:
            given = arguments_of(request.arguments)
            use.detail = text(given.get(calls.DETAILS.get(name, "")))
            use.shell = str(given.get("shellId", given.get("sessionId")))
            if name == "str_replace_editor" and given.get("command") in ("view", "create"):
                use.name = given["command"]
        use.may_hide_prompt = not (self.logs_prompts or self.allows_all or name in _NEVER_ASKING)
        self.open[agent, request.tool_call_id] = use
        self.prompt_spans[use.call.id] = [len(self.prompts)]
        self.uses.append(use)
        return use

    def _find(self, call_id: object, agent: str | None) -> Use | None:
        """Not every event of a subagent's call names the subagent."""
        found = self.open.get((agent, text(call_id)))
        return found or next((use for (_, one), use in reversed(self.open.items()) if one == call_id), None)

    def _execution_start(self, data: Data, agent: str | None, at: int) -> None:
        if text(data.tool_call_id) in self.users_own:
            return
        use = self.open.get((agent, text(data.tool_call_id))) or self._use(data, data.tool_name, agent, at)
        if use:
            use.began = at
            if server := text(data.mcp_server_name):
                use.name = f"mcp__{server[:100]}__{tool_name(data.mcp_tool_name or use.name)}"
                use.is_known = True

    def _execution_complete(self, data: Data, agent: str | None, at: int) -> None:
        if type(data.success) is not bool or type(data.tool_call_id) is not str:
            self._not_understood()
        elif use := self._find(data.tool_call_id, agent):
            del self.open[use.agent, data.tool_call_id]
            self._end(use, at)
            calls.set_outcome(use, data, self.shells)

    def _end(self, use: Use, at: int) -> None:
        use.call.end = at if at >= use.call.start else None
        self.prompt_spans[use.call.id][1:] = [len(self.prompts)]
        self.asked[use.agent] = at

    def _permission_requested(self, data: Data, agent: str | None, at: int) -> None:
        use = self._find(data.permission_request and data.permission_request.tool_call_id, agent)
        prompt = self.prompt_ids[text(data.request_id)] = Prompt(use.agent if use else agent, at, use=use)
        if not data.resolved_by_hook:
            self.prompts.append(prompt)
            if use:
                use.call.is_prompted = use.is_known = True

    def _permission_completed(self, data: Data, agent: str | None, at: int) -> None:
        if (prompt := self.prompt_ids.get(text(data.request_id))) is None:
            return
        prompt.end, kind = at, text(data.result.kind) if type(data.result) is Result else ""
        if use := prompt.use or self._find(data.tool_call_id, agent):
            is_automatic = kind.startswith("denied") and kind != "denied-interactively-by-user"
            is_automatic |= data.decision_source not in (None, "human_response")
            use.call.is_prompted = not is_automatic and (use.call.is_prompted or prompt.use is None)
            prompt.use, use.is_denied = use, kind.startswith("denied")
            if use.is_denied or kind == "cancelled":
                use.call.status = "refused" if use.is_denied else "interrupted"
                self._end(use, at)

    def _abort(self, data: Data, agent: str | None, at: int) -> None:
        """It names no call. One that goes on in the background can still end well."""
        self.in_turn.clear()
        for use in self.open.values():
            if use.call.status == "unknown" and agent in (None, use.agent):
                use.call.status = "interrupted"
                self._end(use, at)

    def _delay_start(self, data: Data, agent: str | None, at: int) -> None:
        self.began[text(data.hook_invocation_id) or f"compaction {agent}"] = at

    def _delay(self, kind: str, key: str, agent: str | None, at: int) -> Turn:
        turn = Turn("", self._origin(agent), min(self.began.pop(key, at), at), at, kind=kind)
        self.reading.turns.append(with_id(turn, at, key))
        return turn

    def _hook_end(self, data: Data, agent: str | None, at: int) -> None:
        turn = self._delay("hook", text(data.hook_invocation_id), agent, at)
        turn.operation = data.hook_type if data.hook_type in _HOOKS else None
        turn.error_code = "failed" if data.success is False else None

    def _compaction(self, data: Data, agent: str | None, at: int) -> None:
        if data.success is not False:
            turn = self._delay("compaction", f"compaction {agent}", agent, at)
            turn.operation = ("manual" if data.trigger == "manual" else "auto") if data.trigger else None
            if agent is None:
                self.totals.compacted()

    def _error(self, data: Data, agent: str | None, at: int) -> None:
        self.in_turn.discard(agent)
        if (kind := text(data.error_type)) in _API_ERRORS or data.status_code:
            turn = failed_request(self._origin(agent), at, data.status_code, _API_ERRORS.get(kind))
            turn.operation = "gave_up"
            self.reading.turns.append(with_id(turn, at, agent))

    def _shutdown(self, data: Data, agent: str | None, at: int) -> None:
        if agent is None:
            after = self.replies[-1][0].id if self.replies else ""
            self.reading.turns += self.totals.increase(self._origin(None), at, data.model_metrics, after)
