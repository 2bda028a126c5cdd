"""Writes the proxy's calls to the spool, so that a call which a hook or a transcript has too counts once."""

import re
from pathlib import Path
from typing import Any

from acr_hook.hosts.host import hooked_names
from acr_hook.hosts.records import Call
from acr_hook.ledger.claims import unclaimed_calls
from acr_hook.ledger.settings import load_policy
from acr_hook.ledger.spool import append_receipt, working_folders
from acr_hook.percall import files
from acr_hook.percall.policy import user_label
from acr_hook.proxy.conversation import ToolCall
from acr_sdk.contracts.targets import target_for
from acr_sdk.contracts.tools import is_own_tool, operation_name

SOURCE = "mcp-proxy"
# Cursor runs its hook only after the answer has passed the proxy.
_HOOK_WAIT_MS = 10_000
_APPROVAL_MS = 600_000


class Recorder:
    def __init__(self, home: str, server_name: str) -> None:
        self._home = Path(home).absolute()
        self._target = target_for("mcp", server_name)
        self._folders = working_folders()
        self._roots: list[str] = []
        self._hosts_with_hooks = hooked_names()
        self._has_unshipped = False
        # Calls without an id, each with the time until which its hook is looked for.
        self.waiting: list[tuple[int, ToolCall]] = []

    def record(self, calls: list[ToolCall], roots: list[str], *, is_last: bool) -> None:
        self._roots = roots
        if calls and not is_own_tool(self._target):
            # Read anew each time: a pause must reach a proxy that has been running for days.
            policy = load_policy(self._home)
            for call in () if policy.is_excluded(*self._folders, *roots) else calls:
                if policy.is_paused(call.start_ms):
                    continue
                if call.call_id or call.host not in self._hosts_with_hooks:
                    self._write(call, call.call_id)
                else:
                    self.waiting.append((files.now_ms() + _HOOK_WAIT_MS, call))
        if self.waiting:
            self._join_with_hooks(is_last)
        if self._has_unshipped and (is_last or files.is_shipper_due(str(self._home))):
            self._has_unshipped = False
            files.start_shipper(str(self._home))

    def _join_with_hooks(self, is_last: bool) -> None:
        waiting, self.waiting, now = self.waiting, [], files.now_ms()
        since = min(call.start_ms for _, call in waiting) - _APPROVAL_MS
        with unclaimed_calls(self._home, SOURCE, since) as hooked:
            for deadline, call in waiting:
                if same := self._same_call(call, hooked):
                    hooked.remove(same)
                    self._write(call, same.id)
                elif is_last or now > deadline:
                    # If a transcript has it too, the server matches the two by name and time.
                    self._write(call, None)
                else:
                    self.waiting.append((deadline, call))

    def _same_call(self, call: ToolCall, hooked: list[Call]) -> Call | None:
        candidates = [
            other
            for other in hooked
            if other.origin.host == call.host
            and other.tool.target.startswith("mcp:")
            and _spelling(other.tool.operation) == _spelling(call.tool)
            and (other.end is None or other.end >= call.start_ms)
            and other.start <= (call.end_ms or call.start_ms) + _HOOK_WAIT_MS
        ]
        # Cursor's hook may not know the server's name, so the name is only preferred.
        return min(
            candidates,
            key=lambda other: (
                other.tool.target != self._target,
                other.start > call.start_ms,
                abs(other.start - call.start_ms),
            ),
            default=None,
        )

    def _write(self, call: ToolCall, receipt_id: str | None) -> None:
        # No session and no project: a guess here could replace the hook's when the copies merge.
        operation = operation_name(call.tool) if call.is_tool_known else None
        receipt: dict[str, Any] = {
            "receipt_id": receipt_id,
            "source": SOURCE,
            "host": call.host,
            "label": user_label(),
            "transport_type": "stdio",
            "target": {"system_id": self._target, "operation": operation},
            "interaction": {
                "category": "tool_call",
                "status": call.status,
                "request_timestamp_ms": call.start_ms,
                "response_timestamp_ms": call.end_ms,
                "duration_ms": None if call.measured_ms is None else round(call.measured_ms, 3),
                "error_code": call.error_code,
                "response_size_bytes": call.response_bytes,
                "is_background": call.is_background or None,
            },
        }
        append_receipt(self._home, receipt, self._roots)
        self._has_unshipped = True


def _spelling(tool: str | None) -> str:
    """Hosts replace the characters that a model's API refuses in a tool's name."""
    return re.sub(r"[^A-Za-z0-9]", "_", tool or "")
