"""The life of an observation: begin, events, end, verify. The CLI and the MCP server both call this."""

import base64
import os
import secrets
import sys
import time
from datetime import datetime

from msgspec import Struct

from acr_residue import settings
from acr_residue.errors import AccessDeniedError, ResidueError
from acr_residue.files import scope, temp
from acr_residue.model.records import (
    Delegation,
    Entry,
    Mailbox,
    Origin,
    Permit,
    Port,
    Report,
    Running,
    Snapshot,
    Task,
)
from acr_residue.model.requests import Begin, Delegate, Event, Grant
from acr_residue.processes import bystanders
from acr_residue.processes.process_table import running_state
from acr_residue.reports import evidence
from acr_residue.reports.summary import ProcessView, candidate_id, process_view
from acr_residue.storage.capability import baseline_key, mailbox_key, new_handle, owner_key
from acr_residue.storage.store import Header, Store
from acr_residue.tasks import events


class Resolved(Struct, omit_defaults=True):
    candidate_id: str
    current_status: str
    exact_path: str | None = None
    # Only for a name that is not valid text, which JSON cannot carry.
    exact_path_base64: str | None = None
    process: ProcessView | None = None
    port: Port | None = None


def new_task(request: Begin, origin: Origin = "task", host_pid: int | None = None) -> Task:
    """Nothing is stored until `Observer.save`."""
    declared = scope.declare(request)
    declared.shared_temp = temp.shared_folder(declared)
    # Residue may be installed in the workspace, where a late import must not write a cache file.
    sys.dont_write_bytecode = True
    task = Task(_observation_id(), request.task_id, request.observation_mode, origin, declared, time.time())
    task.bystanders = bystanders.survey(host_pid)
    return task


def resolve(report: Report, candidate: Entry | Running) -> Resolved:
    """Exactly where or what a candidate is, and its state at this moment."""
    identifier = candidate_id(report, candidate)
    if isinstance(candidate, Running):
        state = running_state(candidate)
        return Resolved(identifier, state.name, process=process_view(candidate), port=candidate.port)
    lookup = evidence.EntryLookup(report.task.scope)
    if (exact := lookup.path(candidate)) is None:
        raise ResidueError("the root was replaced, or a symlink now leads this path somewhere else")
    path = os.fsencode(exact)
    resolved = Resolved(identifier, lookup.state(candidate, set()).name)
    try:
        resolved.exact_path = path.decode()
    except UnicodeDecodeError:
        resolved.exact_path_base64 = base64.b64encode(path).decode()
    return resolved


class Observer:
    def __init__(self, store: Store) -> None:
        self.store = store

    def save(self, handle: str, task: Task, baseline: Snapshot, sealed: bytes | None = None) -> None:
        key = owner_key(handle)
        with self.store.locked():
            self.store.write(baseline_key(handle), Header("baseline", time.time(), parent=key.name), baseline)
            self.renew(handle, Header("task", task.started_at, sealed=sealed), task)
            self.store.sweep()

    def renew(self, handle: str, header: Header, task: Task) -> None:
        lifetime = settings.TASK_LIFETIME if task.origin == "task" else settings.KEPT_TASK_LIFETIME
        header.expires_at = time.time() + lifetime
        self.store.write(owner_key(handle), header, task)

    def task(self, handle: str) -> tuple[Header, Task]:
        return self.store.read(owner_key(handle), "task", Task)

    def report(self, handle: str) -> Report:
        return self.store.read(owner_key(handle), "report", Report)[1]

    def append(self, handle: str, batch: list[Event]) -> None:
        with self.store.locked():
            header, task = self.task(handle)
            events.extend(task.claims, events.owner_claims(task, batch))
            self.renew(handle, header, task)

    def append_as_executor(self, handle: str, batch: list[Event]) -> None:
        key = mailbox_key(handle)
        with self.store.locked():
            header, mailbox = self.store.read(key, "mailbox", Mailbox)
            task = self.store.header(header.parent or "")
            if not task or task.kind != "task" or task.expired or mailbox.permit.expires_at <= time.time():
                raise AccessDeniedError
            events.extend(mailbox.claims, events.executor_claims(mailbox.permit, batch))
            self.store.write(key, header, mailbox)

    def delegate(self, handle: str, request: Delegate) -> str:
        executor = new_handle("executor")
        with self.store.locked():
            header, task = self.task(handle)
            permit = _permit(task, request)
            parent = owner_key(handle).name
            self.store.write(
                mailbox_key(executor), Header("mailbox", time.time(), parent=parent), Mailbox(permit)
            )
            task.delegations.append(Delegation(executor, permit))
            self.renew(handle, header, task)
        return executor

    def preview(self, handle: str) -> Report:
        """The report as it would be now. The task stays open."""
        task = self.task(handle)[1]
        return evidence.first_report(task, self._look(handle, task))

    def end(self, handle: str, interrupted: bool = False) -> Report:
        files = self._look(handle, self.task(handle)[1])
        with self.store.locked():
            # Read again: events may have come during the scan, or another process may have ended it.
            header, task = self.task(handle)
            files.limitations += self._collect_mail(task)
            report = evidence.first_report(task, files, interrupted)
            self._publish(handle, report, header.sealed)
        return report

    def verify(self, handle: str) -> Report:
        files = self._look(handle, self.report(handle).task)
        key = owner_key(handle)
        with self.store.locked():
            header, report = self.store.read(key, "report", Report)
            evidence.add_revision(report, files)
            self.store.write(key, header, report)
            self.store.sweep(spare=key)
        return report

    def grant(self, request: Grant) -> tuple[str, float]:
        """Fix the roots and window of one retrospective look. Gives the handle and its expiry."""
        started_at, ended_at = _window(request.started_at, request.ended_at)
        declared = scope.declare(request.scope)
        task = Task(
            _observation_id(), request.scope.task_id, "RETROSPECTIVE", "retrospective", declared, started_at
        )
        task.ended_at = ended_at
        events.owner_claims(task, request.events)
        handle, expires_at = new_handle("owner"), time.time() + settings.GRANT_LIFETIME
        self.store.write(owner_key(handle), Header("grant", time.time(), expires_at), task)
        return handle, expires_at

    def inspect(self, handle: str, batch: list[Event]) -> Report:
        key = owner_key(handle)
        task = self.store.read(key, "grant", Task)[1]
        task.claims = events.owner_claims(task, batch)
        files = self._look(handle, task)
        if files.lost_root:
            raise ResidueError(f"{files.limitations[0]} since the grant was made")
        with self.store.locked():
            self.store.read(key, "grant", Task)  # A grant is for one use, even in a race.
            report = evidence.first_report(task, files)
            self._publish(handle, report, None)
        return report

    def retain(self, handle: str) -> None:
        key = owner_key(handle)
        with self.store.locked():
            header, report = self.store.read(key, "report", Report)
            header.expires_at = None
            self.store.write(key, header, report)

    def forget(self, handle: str) -> None:
        """Remove a report, or an observation that was never ended."""
        key = owner_key(handle)
        with self.store.locked():
            header = self.store.header(key.name)
            if header is None or header.expired:
                raise AccessDeniedError
            self.store.remove(key)

    def _look(self, handle: str, task: Task) -> evidence.FileEvidence:
        if task.origin == "retrospective":
            return evidence.look_at_files(task, None)
        return evidence.look_at_files(task, self.store.read(baseline_key(handle), "baseline", Snapshot)[1])

    def _collect_mail(self, task: Task) -> list[str]:
        limitations = []
        for delegation in task.delegations:
            try:
                mailbox = self.store.read(mailbox_key(delegation.handle), "mailbox", Mailbox)[1]
            except AccessDeniedError:
                limitations.append("an executor's events could not be read")
                continue
            task.claims += [c for c in mailbox.claims if events.within_permit(delegation.permit, c)]
        task.delegations = []
        return limitations

    def _publish(self, handle: str, report: Report, sealed: bytes | None) -> None:
        """One atomic write turns the task into its report."""
        key, now = owner_key(handle), time.time()
        self.store.write(key, Header("report", now, now + settings.REPORT_LIFETIME, sealed=sealed), report)
        self.store.sweep(spare=key)


def _observation_id() -> str:
    return f"observation-{secrets.token_hex(12)}"


def _window(started_at: datetime, ended_at: datetime) -> tuple[float, float]:
    if ended_at < started_at:
        raise ResidueError("ended_at is before started_at")
    if (ended_at - started_at).total_seconds() > settings.MAX_WINDOW:
        raise ResidueError(f"the window is longer than {settings.MAX_WINDOW // settings.DAY} days")
    return started_at.timestamp(), ended_at.timestamp()


def _permit(task: Task, request: Delegate) -> Permit:
    expires_at = request.expires_at.timestamp()
    if not 0 < expires_at - time.time() <= settings.MAX_EXECUTOR_LIFETIME:
        hours = settings.MAX_EXECUTOR_LIFETIME // settings.HOUR
        raise ResidueError(f"expires_at must be in the future, and within {hours} hours")
    # "workspace", "workspace://" and "temp://0" all name a root.
    known = {scope.shown(root.alias).rstrip(":/"): root.alias for root in task.scope.roots}
    try:
        aliases = [known[alias.rstrip(":/")] for alias in request.allowed_root_aliases]
    except KeyError:
        roots = ", ".join(map(scope.shown, known.values()))
        raise ResidueError(f"allowed_root_aliases takes only this task's roots: {roots}") from None
    return Permit(list(request.allowed_event_types), aliases, expires_at)
