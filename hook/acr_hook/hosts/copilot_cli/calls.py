"""The outcome and the time of Copilot CLI's calls. A command that fails still has `success: true`."""

import re
from typing import Any

from msgspec import Struct

from acr_hook.hosts.copilot_cli.lines import Data, Result
from acr_hook.hosts.records import Call, result_size
from acr_hook.hosts.toolbox import whole
from acr_hook.percall.fields import exit_outcome
from acr_hook.percall.lean import mapping, text

SHELLS = ("bash", "powershell")
POLLS = ("read_bash", "write_bash", "read_powershell", "write_powershell")
TOOLS = {
    **dict.fromkeys((*SHELLS, *POLLS), "Bash"),
    **dict.fromkeys(("stop_bash", "stop_powershell"), "KillShell"),
    **dict.fromkeys(("edit", "str_replace", "insert", "apply_patch", "str_replace_editor"), "Edit"),
    **dict.fromkeys(("task", "read_agent"), "Agent"),
    "view": "Read",
    "create": "Write",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
    "skill": "Skill",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "update_todo": "TodoWrite",
    "ask_user": "AskUserQuestion",
    "exit_plan_mode": "ExitPlanMode",
    **{name: name for name in ("report_intent", "sql", "store_memory", "task_complete", "list_bash")},
}
AGENTS = ("explore", "task", "general-purpose", "code-review")
# The argument that says more of a call.
DETAILS = {**dict.fromkeys(SHELLS, "command"), "task": "agent_type", "web_fetch": "url", "skill": "skill"}
_TRAILER = re.compile(
    r"^<(?:[a-z ]*(?:shellId|sessionId): \S+ (?:completed|exited)|exited)"
    r" with exit code (?P<code>-?\d{1,10})>"
    r"|^<[a-z ]*(?:shellId|sessionId): (?P<shell>[^\s>]+)",
    re.MULTILINE,
)
_TRAILER_LENGTH = 1000


class Prompt(Struct, gc=False):
    agent: str | None
    start: int
    end: int | None = None
    use: "Use | None" = None


class Use(Struct, gc=False):
    call: Call
    name: str
    agent: str | None
    detail: str = ""
    # The command that it runs or polls.
    shell: str | None = None
    began: int | None = None
    is_known: bool = False
    is_denied: bool = False
    # Whether a prompt can have come that left no event.
    may_hide_prompt: bool = False


class Shells:
    """A command that outlasts its call is polled. Its outcome goes to the first that tells of it."""

    def __init__(self) -> None:
        self._launches: dict[str | None, Use] = {}
        self._running: set[str | None] = set()

    def answered(self, use: Use, data: Data, result: Result) -> None:
        call, code = use.call, _stated_exit_code(data, result)
        trailer = [*_TRAILER.finditer(text(result.content)[-_TRAILER_LENGTH:])][-1:]
        if code is None and trailer and trailer[0]["code"]:
            code = int(trailer[0]["code"])
        if use.name in POLLS:
            launch = self._launches.get(use.shell)
            use.detail, call.status = launch.detail if launch else "", "unknown"
            if code is not None and (use.shell in self._running or not launch):
                self._running.discard(use.shell)
                call.status, call.error_code = exit_outcome(code, use.detail)
        elif code is not None:
            call.status, call.error_code = exit_outcome(code, use.detail)
        elif trailer:
            self._launches[trailer[0]["shell"]] = use
            self._running.add(trailer[0]["shell"])
            call.status, call.is_background = "unknown", "started in" in trailer[0][0]

    def notified(self, kind: dict[str, Any]) -> None:
        shell, code = text(kind.get("shellId")), kind.get("exitCode")
        if shell in self._running and type(code) is int:
            self._running.remove(shell)
            launch = self._launches[shell]
            launch.call.status, launch.call.error_code = exit_outcome(code, launch.detail)


def set_outcome(use: Use, data: Data, shells: Shells) -> None:
    call, error = use.call, mapping(data.error)
    result = data.result if type(data.result) is Result else Result()
    call.result_bytes = result_size(result.content or error.get("message"))
    if use.is_denied or error.get("code") in ("denied", "rejected"):
        call.status = "refused"
        call.is_prompted |= error.get("code") == "rejected" and not use.is_denied
    elif data.success:
        call.status, use.is_known = "success", True
        if TOOLS.get(use.name) == "Bash":
            shells.answered(use, data, result)
    elif call.status != "interrupted":
        call.status = "failure"
        if use.name in SHELLS and (code := _stated_exit_code(data, result)):
            call.status, call.error_code = exit_outcome(code, use.detail)


def set_time(use: Use, prompts: list[Prompt]) -> None:
    """A call starts before it asks. `prompts` are those that came while it was open, for it or its batch."""
    call, began = use.call, use.began or use.call.start
    call.can_prompt = call.is_prompted or (use.may_hide_prompt and call.status != "refused")
    if call.end is None:
        return
    waited, free_from = 0, began
    for prompt in prompts:
        until = min(prompt.end or call.end, call.end)
        if prompt.use is use or prompt.end:
            waited += max(until - max(prompt.start, free_from), 0)
            free_from = max(free_from, until)
    if began > call.start:
        call.ready = min(began, call.end)
    if call.status == "refused" or use.began is None:
        return
    if waited and not call.is_prompted:
        call.ready = free_from  # It may have been held up, or have run meanwhile: only the rest is its own.
    elif not use.may_hide_prompt or call.is_prompted:
        call.duration = max(call.end - began - waited, 0)


def _stated_exit_code(data: Data, result: Result) -> int | None:
    parts = [data.shell_execution, *(result.contents if type(result.contents) is list else ())]
    return next((code for part in parts if (code := whole(mapping(part).get("exitCode"))) is not None), None)
