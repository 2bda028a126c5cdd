"""Turns the requests of one VS Code chat into calls and turns."""

import re
from typing import Any

from acr_hook.hosts.editors import workspace_folder
from acr_hook.hosts.host import Host
from acr_hook.hosts.reading import Reading
from acr_hook.hosts.records import Call, Turn, model_name
from acr_hook.hosts.toolbox import (
    Toolbox,
    arguments_of,
    count,
    may_read,
    mcp_name,
    origin_of,
    whole,
    with_id,
)
from acr_hook.hosts.vscode.chat import Metadata, Part, Request, Round, load_chat
from acr_hook.percall.fields import exit_outcome, milliseconds
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.vocabulary import INSTANT_TARGETS

# Without the `copilot_` or `vscode_` that most begin with.
TOOLS = {
    **dict.fromkeys(("run_in_terminal", "runInTerminal"), "Bash"),
    "readFile": "Read",
    "createFile": "Write",
    **dict.fromkeys(("replaceString", "multiReplaceString", "applyPatch", "insertEdit", "editFile"), "Edit"),
    "findTextInFiles": "Grep",
    "findFiles": "Glob",
    "listDirectory": "LS",
    "editNotebook": "NotebookEdit",
    "manage_todo_list": "TodoWrite",
    "runSubagent": "Agent",
    "fetchWebPage": "WebFetch",
    "askQuestions": "AskUserQuestion",
}
_QUICK = (*INSTANT_TARGETS, "platform:ls", "platform:fs-glob", "platform:fs-grep")
_DENIED, _BY_THE_USER, _SKIPPED = 0, 4, 5
_PENDING, _CANCELLED, _NEEDS_INPUT = 0, 2, 4
_SERVER_IN_ID = 13


def read_chat(reading: Reading, host: Host) -> None:
    is_windowless = reading.path.parent.name == "emptyWindowChatSessions"
    folder = workspace_folder(reading.path.parent.parent)
    if not (is_windowless or may_read(reading, folder)):
        return
    chat = load_chat(reading)
    reading.host_session_id = text(chat.session_id) or reading.stem
    reader = _ChatReader(reading, host, folder)
    for request in chat.requests:
        # While it runs, its calls have no times yet, and all are written as complete.
        if request is not chat.requests[-1] or _state(request) not in (_PENDING, _NEEDS_INPUT):
            reader.read(request, count(request.timestamp) or count(chat.creation_date))
    reader.tools.finish()


class _ChatReader:
    def __init__(self, reading: Reading, host: Host, folder: str) -> None:
        self.reading, self.host, self.folder = reading, host, folder
        self.tools = Toolbox(reading, host, folder, TOOLS)
        self.origins = {"": origin_of(host, reading.host_session_id, folder)}

    def read(self, request: Request, at: int) -> None:
        metadata = (request.result and request.result.metadata) or Metadata()
        named = text(metadata.resolved_model or request.model_id).removeprefix("copilot/")
        model, rounds = None if named == "auto" else model_name(named), metadata.tool_call_rounds or []
        asked_at = {key: count(one.timestamp) for one in rounds for key in _ids(one)}
        calls: dict[str, Call] = {}
        last = None
        for key, part in self._invocations(request).items():
            name = _name(part)
            # Such a tool does the work of the call before it, and asks for it.
            if last and part.tool_id.endswith("_internal") and TOOLS.get(name) == last[0]:
                if _answer(part) in (_DENIED, _SKIPPED):
                    last[1].status, last[1].is_prompted = "refused", True
                last = None
                continue
            thread = text(part.sub_agent_invocation_id)
            if thread not in self.origins:
                self.origins[thread] = origin_of(self.host, self.reading.host_session_id, self.folder, thread)
            call = calls[key] = self.tools.new_call(self.origins[thread], key, asked_at.get(key) or at, at)
            call.is_time_approximate, call.model = not asked_at.get(key), None if thread else model
            command = _fill(call, part, TOOLS.get(name) == "Bash")
            if call.status == "unknown" and _state(request) == _CANCELLED and _answer(part) is None:
                call.status = "interrupted"
            self.tools.name(call, name, command, is_known=True)
            last = None if part.tool_id.endswith("_internal") else (TOOLS.get(name), call)
        self.reading.calls += calls.values()
        self._turns(rounds, calls, count(request.timestamp), model)

    def _invocations(self, request: Request) -> dict[str, Part]:
        """One can be written again as it goes on."""
        found = {}
        for part in request.response or ():
            if type(part) is not Part or not (part.tool_call_id or part.tool_id):
                continue
            if (
                part.kind == "toolInvocationSerialized"
                and type(part.tool_id) is type(part.tool_call_id) is str
            ):
                found[part.tool_call_id] = part
            elif part.tool_id:
                self.reading.not_understood()
        return found

    def _turns(self, rounds: list[Round], calls: dict[str, Call], since: int, model: str | None) -> None:
        for one in rounds:
            at = count(one.timestamp)
            if 0 < since <= at:
                self.reading.turns.append(
                    with_id(Turn("", self.origins[""], since, at, model=model), since, at)
                )
            since, is_seen = at, True
            for call in map(calls.get, _ids(one)):
                if call and call.end:
                    call.ready = since if call.start < since <= call.end - (call.duration or 0) else None
                    since = max(since, call.end)
                else:
                    is_seen &= bool(call and call.tool.target in _QUICK and not call.is_prompted)
            since *= is_seen


def _fill(call: Call, part: Part, is_shell: bool) -> str:
    """Gives the call its outcome and time, and returns its command."""
    answer, data = _answer(part), arguments_of(part.tool_specific_data) if is_shell else {}
    line, state = mapping(data.get("commandLine")), mapping(data.get("terminalCommandState"))
    command = text(line.get("userEdited") or line.get("original") or data.get("command"))
    call.is_prompted = answer in (_DENIED, _BY_THE_USER, _SKIPPED)
    call.can_prompt = call.is_prompted if type(part.is_confirmed) is dict else None
    call.is_background = data.get("isBackground") is True
    if answer in (_DENIED, _SKIPPED):
        call.status = "refused"
    elif (code := whole(state.get("exitCode"))) is not None:
        call.status, call.error_code = exit_outcome(code, command)
    elif part.result_error or _is_error(part):
        call.status = "failure"
    elif answer is not None and part.is_complete is not False and not is_shell:
        call.status = "success"
    # The terminal stamps a command when it ends, and has 0 for one that it did not time.
    end, duration = count(state.get("timestamp")), milliseconds(whole(state.get("duration")))
    if end and duration and not call.is_background:
        is_waited_for = call.is_prompted and not call.is_time_approximate
        call.start = min(call.start, end - duration) if is_waited_for else end - duration
        call.end, call.duration, call.is_time_approximate = end, duration, False
    return command


def _is_error(part: Part) -> bool:
    return (
        b'"isError"' in bytes(part.result_details)
        and arguments_of(part.result_details).get("isError") is True
    )


def _answer(part: Part) -> Any:
    """How the call was confirmed. Older versions say only whether."""
    given = part.is_confirmed
    return (1 if given else _DENIED) if type(given) is bool else whole(mapping(given).get("type"))


def _state(request: Request) -> int | None:
    return whole(mapping(request.model_state).get("value"))


def _ids(one: Round) -> list[str]:
    return [asked.id.partition("__vscode")[0] for asked in one.tool_calls or ()]


def _name(part: Part) -> str:
    source, name = mapping(part.source), text(part.tool_id)
    if source.get("type") != "mcp":
        return name.removeprefix("copilot_").removeprefix("vscode_").removesuffix("_internal")
    # The id begins with a short form of the server's name.
    for label in (source.get("serverLabel"), source.get("label")):
        short = re.sub(r"[^a-z0-9_.-]+", "_", text(label).lower())[:_SERVER_IN_ID]
        if found := re.match(rf"mcp_{re.escape(short)}\d*_(.+)", name):
            name = found[1]
            break
    return mcp_name(text(source.get("label")) or "unknown", name)
