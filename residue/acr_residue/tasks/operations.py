"""The JSON operations, each under its MCP tool name and its CLI verb."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from acr_residue.errors import AccessDeniedError, ResidueError
from acr_residue.model import requests
from acr_residue.reports.evidence import take_baseline
from acr_residue.reports.summary import Summary, View, find_candidate, moment
from acr_residue.storage.capability import has_role, new_handle
from acr_residue.tasks.observer import Observer, Resolved, new_task, resolve


class Connection:
    """One caller. Only a lasting connection can hold the handles of EPHEMERAL tasks."""

    def __init__(self, observer: Observer, lasting: bool) -> None:
        self._observer = observer
        self._lasting = lasting
        self._ephemeral: dict[str, str] = {}

    def close(self) -> None:
        """Drop the ephemeral records, which nobody could open again."""
        for handle in self._ephemeral.values():
            with suppress(ResidueError):
                self._observer.forget(handle)

    def begin(self, request: requests.Begin) -> dict[str, object]:
        is_ephemeral = request.recovery_profile == "EPHEMERAL"
        if is_ephemeral and not self._lasting:
            raise ResidueError("an EPHEMERAL task needs the MCP server, which keeps its handle in memory")
        handle = new_handle("owner")
        task = new_task(request)
        baseline = take_baseline(task.scope)
        self._observer.save(handle, task, baseline)
        result: dict[str, object] = {
            "observation_id": task.observation_id,
            "task_id": task.task_id,
            "started_at": moment(task.started_at),
            "recovery_profile": request.recovery_profile,
        }
        if is_ephemeral:
            self._ephemeral[task.observation_id] = handle
        else:
            result["owner_handle"] = handle
        if baseline.limitations:
            result["limitations"] = baseline.limitations
        return result

    def append(self, request: requests.Append) -> dict[str, object]:
        if request.executor_handle and (request.owner_handle or request.observation_id):
            raise AccessDeniedError
        handle = request.executor_handle or self._handle(request)
        if request.executor_handle or has_role(handle, "executor"):
            self._observer.append_as_executor(handle, request.events)
        else:
            self._observer.append(handle, request.events)
        return {"accepted": True, "event_count": len(request.events)}

    def end(self, request: requests.Access) -> Summary:
        return View(self._observer.end(self._handle(request))).summary()

    def inspect(self, request: requests.Inspect) -> Summary:
        scope, started_at, ended_at = request.scope, request.started_at, request.ended_at
        if request.grant_handle and not (scope or started_at or ended_at):
            return View(self._observer.inspect(request.grant_handle, request.events)).summary()
        if request.grant_handle or not (scope and started_at and ended_at):
            raise ResidueError("give either grant_handle, or all of scope, started_at and ended_at")
        grant = requests.Grant(scope=scope, started_at=started_at, ended_at=ended_at, events=request.events)
        handle, _ = self._observer.grant(grant)
        summary = View(self._observer.inspect(handle, request.events)).summary()
        summary.owner_handle = handle
        return summary

    def get(self, request: requests.GetReport) -> Summary:
        return View(self._observer.report(self._handle(request)), request.revision).summary(request)

    def verify(self, request: requests.Access) -> Summary:
        return View(self._observer.verify(self._handle(request))).summary()

    def delegate(self, request: requests.Delegate) -> dict[str, object]:
        return {"executor_handle": self._observer.delegate(self._handle(request), request)}

    def resolve(self, request: requests.Resolve) -> Resolved:
        report = self._observer.report(self._handle(request))
        return resolve(report, find_candidate(report, request.candidate_id))

    def grant(self, request: requests.Grant) -> dict[str, object]:
        handle, expires_at = self._observer.grant(request)
        return {"grant_handle": handle, "expires_at": moment(expires_at)}

    def retain(self, request: requests.Access) -> dict[str, object]:
        self._observer.retain(self._handle(request))
        return {"retained": True}

    def forget(self, request: requests.Access) -> dict[str, object]:
        self._observer.forget(self._handle(request))
        return {"forgotten": True}

    def _handle(self, access: requests.Access) -> str:
        handle = access.owner_handle or self._ephemeral.get(access.observation_id or "")
        if not handle:
            raise AccessDeniedError
        return handle


@dataclass(frozen=True)
class Operation:
    tool: str | None
    verb: str | None
    request: type[msgspec.Struct]
    method: Callable[[Connection, Any], object]
    description: str
    read_only: bool = False

    def call(self, connection: Connection, arguments: object) -> Any:
        """Validate the arguments, and give the result as plain JSON values."""
        try:
            request = msgspec.convert(arguments, self.request)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise ResidueError(f"invalid arguments: {error}") from None
        return msgspec.to_builtins(self.method(connection, request))


OPERATIONS = (
    Operation(
        "begin_task_observation",
        "begin",
        requests.Begin,
        Connection.begin,
        "Take a baseline before a task that may leave files, processes or ports behind. Keep the "
        "owner_handle: it is the only way back in, and cannot be recovered.",
    ),
    Operation(
        "append_task_events",
        "event append",
        requests.Append,
        Connection.append,
        "Optionally tie outputs and processes to the task. A batch is all or nothing. An empty one from "
        "the owner keeps the task open for another 24 hours.",
    ),
    Operation(
        "end_task_observation",
        "end",
        requests.Access,
        Connection.end,
        "Close the task and report what it left in the declared roots. A candidate is evidence, and may "
        "be wanted work: ask the user before you remove or stop anything.",
    ),
    Operation(
        "inspect_completed_task",
        "inspect-completed",
        requests.Inspect,
        Connection.inspect,
        "Look back at a task that had no baseline, by modification time. Takes a scope and a window of "
        "at most 7 days, or a grant_handle. The result is always PARTIAL_EVIDENCE.",
    ),
    Operation(
        "get_residue_report",
        "report get",
        requests.GetReport,
        Connection.get,
        "Page through a stored report, filter it, or open a directory with group_id. Observes nothing new.",
        read_only=True,
    ),
    Operation(
        "verify_task_residue",
        "verify",
        requests.Access,
        Connection.verify,
        "After cleanup, look again and add a revision. Read its verdict: CLEAN, RESIDUE_REMAINS or "
        "UNCERTAIN. The status still describes the end of the task.",
    ),
    Operation(
        "delegate_task_executor",
        None,
        requests.Delegate,
        Connection.delegate,
        "Make a handle for a subagent that can only append the permitted events, for at most 4 hours.",
    ),
    Operation(
        "resolve_residue_candidate",
        "candidate resolve",
        requests.Resolve,
        Connection.resolve,
        "Get one candidate's exact path, or its PID and port, with its state right now. Call it once the "
        "user has agreed to the cleanup, just before you act.",
        read_only=True,
    ),
    Operation(
        None,
        "grant retrospective",
        requests.Grant,
        Connection.grant,
        "Fix the roots and window of one retrospective look, to be used within 10 minutes.",
    ),
    Operation(
        None, "report retain", requests.Access, Connection.retain, "Keep a report until it is forgotten."
    ),
    Operation(None, "report forget", requests.Access, Connection.forget, "Remove a report from the store."),
)
