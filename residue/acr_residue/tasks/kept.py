"""Sessions and runs: observations whose handle Residue keeps for the person at this account.

Nobody is there to hold their handles, so each is sealed into its record under the store's local key.
The MCP server never uses that key.
"""

import os
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import psutil

from acr_residue.errors import AccessDeniedError, ResidueError
from acr_residue.model.records import Origin, Report, Snapshot, Task
from acr_residue.model.requests import Begin
from acr_residue.processes import bystanders
from acr_residue.processes.process_table import ProcessTable
from acr_residue.reports.evidence import take_baseline
from acr_residue.storage.capability import new_handle
from acr_residue.storage.store import Header, decrypt, encrypt
from acr_residue.tasks.observer import Observer, new_task

SEAL_PURPOSE = b"kept handle"


class Label(msgspec.Struct):
    handle: str
    name: str
    origin: Origin
    task_id: str
    workspace: bytes


@dataclass
class Kept:
    label: Label
    header: Header

    @property
    def is_open(self) -> bool:
        return self.header.kind == "task"


class Shelf:
    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self._store = observer.store

    def keep(self, task: Task, baseline: Snapshot) -> Label:
        name = task.observation_id[-8:]
        label = Label(new_handle("owner"), name, task.origin, task.task_id, task.scope.roots[0].path)
        sealed = encrypt(self._store.local_key(), msgspec.msgpack.encode(label), SEAL_PURPOSE)
        self.observer.save(label.handle, task, baseline, sealed)
        return label

    def newest_first(self) -> list[Kept]:
        headers = [
            header for header in self._store.headers().values() if header.sealed and not header.expired
        ]
        key = self._store.local_key() if headers else b""
        found = []
        for header in sorted(headers, key=lambda header: -header.created_at):
            with suppress(AccessDeniedError):
                label = msgspec.msgpack.decode(decrypt(key, header.sealed or b"", SEAL_PURPOSE), type=Label)
                found.append(Kept(label, header))
        return found

    def find(self, name: str | None) -> Kept:
        """By listed name or session id; otherwise the latest of this directory, or else of any."""
        shelf = self.newest_first()
        if name is None:
            here = os.path.join(os.fsencode(os.path.realpath(".")), b"")
            matches = [kept for kept in shelf if here.startswith(os.path.join(kept.label.workspace, b""))]
            matches = matches or shelf
        else:
            matches = [kept for kept in shelf if kept.label.name == name] or self._sessions(name)
        if not matches:
            what = "yet" if name is None else f"named {name!r} (see `acr-residue list`)"
            raise ResidueError(f"there is no session or run {what}")
        return matches[0]

    def begin_session(self, request: Begin, host_pid: int | None) -> None:
        """A repeat keeps the first baseline. After an end, a resumed session is observed afresh."""
        if host_pid is not None and not psutil.pid_exists(host_pid):
            raise ResidueError(f"--host-pid: there is no process {host_pid}")
        if self._refresh_session(request.task_id, host_pid):
            return
        task = new_task(request, "session", host_pid)
        baseline = take_baseline(task.scope)
        with self._store.locked():
            if not self._refresh_session(request.task_id, host_pid):
                self.keep(task, baseline)

    def end_session(self, session: str) -> Report | None:
        """The session's report, or None if it was never begun. A repeat looks again."""
        matches = self._sessions(session)
        if not matches:
            return None
        handle = matches[0].label.handle
        # Denied means that it has been ended already, perhaps a moment ago by another hook.
        with suppress(AccessDeniedError):
            self._refresh_session(session, None)
            return self.observer.end(handle)
        return self.observer.verify(handle)

    def close_if_abandoned(self, kept: Kept) -> bool:
        """End an open observation whose host or runner has died. True if it did."""
        recorded = self.observer.task(kept.label.handle)[1].bystanders
        table = ProcessTable()
        if not recorded or not recorded.host or table.limitations or table.find(recorded.host):
            return False
        self.observer.end(kept.label.handle, interrupted=True)
        return True

    def _sessions(self, session: str) -> list[Kept]:
        return [k for k in self.newest_first() if (k.label.origin, k.label.task_id) == ("session", session)]

    def _refresh_session(self, session: str, host_pid: int | None) -> bool:
        """Renew the session if it is open. If its host has gone, the caller's is the new one."""
        with self._store.locked():
            kept = next((kept for kept in self._sessions(session) if kept.is_open), None)
            if kept is None:
                return False
            header, task = self.observer.task(kept.label.handle)
            now = bystanders.survey(host_pid)
            if task.bystanders and task.bystanders.host not in now.alive:
                task.bystanders.host = now.host
                task.bystanders.lineage |= now.lineage
            self.observer.renew(kept.label.handle, header, task)
        return True
