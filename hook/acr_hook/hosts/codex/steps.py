"""The calls of a rollout while it is read: what each asked for, and what Codex then said of it."""

from typing import Any

from msgspec import Struct, field

from acr_hook.hosts.codex import events
from acr_hook.hosts.codex.outputs import Output, whole_number
from acr_hook.hosts.records import Call
from acr_hook.percall.fields import UNKNOWN_TOOL, exit_outcome, milliseconds, tool_name
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.hosts import codex_verdict
from acr_sdk.contracts.tools import describe_tool

_STATUSES = {"denied": "refused", "no_tool": "failure"}
_SHELL_TIMEOUT_MS = _YIELD_MS = 10_000


class Step(Struct, eq=False):
    call: Call
    # Codex's own name for the tool.
    name: str
    command: str = ""
    # Whether the turn's policy lets Codex ask at all. None if the rollout does not say.
    may_ask: bool | None = None
    # It asked to leave the sandbox.
    is_escalated: bool = False
    # Part of the history that a fork or a subagent copied from its parent.
    is_replayed: bool = False
    # Only the model says that a tool of this name exists, until Codex has answered for it.
    is_vouched_for: bool = False
    is_answered: bool = False
    has_yielded: bool = False
    asked: tuple[str, dict[str, Any]] | None = None
    # For a poll: the call that started the process or the script.
    launch: "Step | None" = None
    # For a launch: one of its calls already carries the outcome.
    is_settled: bool = False
    # For a script: the calls that it made, and whether they stand in its place.
    inner: "list[Step]" = field(default_factory=list)
    is_replaced: bool = False
    is_inner: bool = False

    def take_output(self, output: Output, at: int | None) -> None:
        call = self.call
        self.is_answered, self.has_yielded = True, output.running is not None
        call.end = at if call.end is None or self.has_yielded else call.end
        if output.verdict == "interrupted" and self.is_escalated:
            output.duration = None  # It was counted from before the prompt.
        # A process can outlive its call, and only the output says how long the call blocked.
        if call.duration is None or (self.name in events.YIELDING and output.duration is not None):
            call.duration = output.duration
        self.is_vouched_for |= output.verdict not in ("no_tool", "interrupted")
        self._settle(output.exit_code, output.verdict)

    def take_end(self, kind: str, end: dict[str, Any]) -> None:
        """`end` is an event such as `exec_command_end`, or the item that newer rollouts have instead."""
        span = mapping(end.get("duration"))
        seconds, nanos = whole_number(span.get("secs")), whole_number(span.get("nanos"))
        # After the call has returned, this is the life of its process and no longer the call's.
        if not self.is_answered and seconds is not None and nanos is not None:
            self.call.duration = milliseconds(seconds * 1000 + (nanos + 500_000) // 1_000_000)
        verdict = {"declined": "refused", "failed": "failure", "completed": "success"}.get(
            text(end.get("status"))
        )
        if isinstance(end.get("success"), bool) and verdict != "refused":
            verdict = "success" if end["success"] else "failure"
        if kind in ("mcp_tool_call_end", "McpToolCall"):
            verdict = self._take_mcp_end(end) or verdict
        self.is_vouched_for = verdict != "no_tool"
        self._settle(whole_number(end.get("exit_code")), verdict)

    def _take_mcp_end(self, end: dict[str, Any]) -> str | None:
        called, result = mapping(end.get("invocation")) or end, mapping(end.get("result"))
        if (server := text(called.get("server"))) and self.name not in events.BUILT_IN:
            self.call.tool = describe_tool(f"mcp__{server}__{tool_name(called.get('tool'))}")
        if error := result.get("Err") or mapping(end.get("error")).get("message"):
            return codex_verdict(text(error)) or "failure"
        if result:
            return "failure" if mapping(result.get("Ok", result)).get("isError") else "success"
        return None

    def _settle(self, exit_code: int | None, verdict: str | None) -> None:
        call, process = self.call, self.launch or self
        if verdict in ("refused", "denied"):
            # An end event says `declined` whoever did, and the output that follows says who.
            call.status, call.error_code, call.duration = "refused", None, None
            call.is_prompted = call.can_prompt = verdict == "refused" and self.may_ask is not False
        elif call.status == "failure" and verdict in ("timeout", "no_tool"):
            call.status, call.error_code = _STATUSES.get(verdict, verdict), None
            self.is_vouched_for &= verdict != "no_tool"
        elif call.status != "unknown":
            return
        elif exit_code is not None and verdict != "timeout":
            if not process.is_settled:
                call.status, call.error_code = exit_outcome(exit_code, process.command)
            process.is_settled = True
        elif verdict:
            call.status = _STATUSES.get(verdict, verdict)

    def finish(self) -> Call:
        if not self.is_vouched_for and self.name not in events.BUILT_IN:
            self.call.tool = describe_tool(UNKNOWN_TOOL)
        return self.call


def timeout_of(name: str, arguments: dict[str, Any]) -> int | None:
    """How long Codex lets a command block, within the bounds that it puts on a yield time."""
    asked = milliseconds(arguments.get("yield_time_ms"))
    if name == "write_stdin" and not arguments.get("chars"):
        return min(max(asked or 0, 5_000), 300_000)
    if name in events.YIELDING:
        default = _YIELD_MS if name == "exec_command" else 0
        return min(max(default if asked is None else asked, 250), 30_000)
    if name in events.SHELLS:
        return milliseconds(arguments.get("timeout_ms") or arguments.get("timeout")) or _SHELL_TIMEOUT_MS
    return None


def is_escalated(arguments: dict[str, Any]) -> bool:
    is_widened = arguments.get("sandbox_permissions") not in (None, "use_default")
    return is_widened or arguments.get("with_escalated_permissions") is True
