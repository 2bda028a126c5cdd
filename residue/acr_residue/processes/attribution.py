"""Which running processes are the task's, why, and what they listen on."""

import os
import sys
from collections import Counter
from contextlib import suppress

import psutil

from acr_residue.files.scope import alias_of
from acr_residue.model.records import Bystanders, Claim, Entry, Level, Port, ProcessKey, Running, Task
from acr_residue.processes.bystanders import Alibis
from acr_residue.processes.process_table import LOOKUP_ERRORS, ProcessTable, Row, listeners

# Inherited by everything a wrapped command starts. It holds one observation id for each nested run.
RUN_MARKER = "ACR_RESIDUE_RUN"
LEVELS: dict[str, Level] = {
    "receipt": "RECEIPT_BOUND",
    "event": "EVENT_BOUND",
    "launched": "EVENT_BOUND",
    "working_directory": "INFERRED",
    "open_candidate_path": "INFERRED",
    "descendant": "INFERRED",
}


def claims_naming(claims: list[Claim], pid: int, created_at: float) -> list[Claim]:
    return [c for c in claims if c.process and c.process[0] == pid and abs(c.process[1] - created_at) < 0.001]


class Attribution:
    """One look at the process table. `known` are processes that an earlier revision reported."""

    def __init__(self, task: Task, entries: list[Entry], known: set[ProcessKey]) -> None:
        self._task = task
        self._entries = entries
        self._known = known
        self._claims = [claim for claim in task.claims if claim.process]
        self._bystanders = task.bystanders or Bystanders()
        self._table = ProcessTable()
        self._alibis = Alibis(self._table, self._bystanders, task.origin == "session")
        self.limitations = self._table.limitations
        self.excluded: Counter[str] = Counter()

    def running(self) -> list[Running]:
        rows = [row for row in self._table.rows.values() if self._may_be_blamed(row)]
        rows.sort(key=lambda row: (row.key[1], row.pid))
        reasons = {row.key: reason for row in rows if (reason := self._direct_reason(row))}
        blamed = self._known | reasons.keys()
        for row in rows:
            if row.key not in reasons and any(parent.key in blamed for parent in self._table.ancestors(row)):
                reasons[row.key] = "descendant"
        found = []
        # Forked workers share their parent's socket: the oldest holder stands for them.
        taken: set[Port] = set()
        for row in rows:
            if row.key in reasons:
                ports = sorted(self._listeners(row) - taken, key=lambda p: (p.number, p.protocol, p.address))
                taken.update(ports)
                reason, created_at = reasons[row.key], row.process.create_time()
                found += [
                    Running(row.key, row.name, created_at, row.parent_pid, reason, LEVELS[reason], port)
                    for port in (None, *ports)
                ]
        return found

    def _may_be_blamed(self, row: Row) -> bool:
        created_at = row.process.create_time()
        if self._task.ended_at is None:
            is_new = row.key not in self._bystanders.alive
        else:
            # Linux derives start dates from a boot time in whole seconds, so they can be a second early.
            is_new = self._task.started_at - 1 <= created_at <= self._task.ended_at
        if not is_new and not claims_naming(self._claims, row.pid, created_at):
            return False
        return row.is_ours() and not self._alibis.is_observer(row)

    def _direct_reason(self, row: Row) -> str | None:
        if claims := claims_naming(self._claims, row.pid, row.process.create_time()):
            return "receipt" if any(claim.receipt_id for claim in claims) else "event"
        if self._task.origin == "run":
            if self._was_launched(row):
                return "launched"
            if sys.platform == "linux":
                return None  # The runner adopts every orphan there, so there is no need to guess.
        if self._alibis.is_tooling(row):
            return None
        is_unrelated = self._alibis.is_unrelated(row)
        try:
            reason = self._inferred_reason(row)
        except psutil.NoSuchProcess:
            return None
        except LOOKUP_ERRORS:
            if not is_unrelated:
                self.limitations.append(f"process {row.pid} ({row.name}) could not be examined")
            return None
        if reason and is_unrelated:
            self.excluded["unrelated_processes"] += 1
            return None
        return reason

    def _was_launched(self, row: Row) -> bool:
        if any(parent.key == self._bystanders.host for parent in self._table.ancestors(row)):
            return True
        with suppress(*LOOKUP_ERRORS):
            return self._task.observation_id in row.process.environ().get(RUN_MARKER, "").split()
        return False

    def _inferred_reason(self, row: Row) -> str | None:
        scope = self._task.scope
        directory = row.process.cwd()
        if directory and alias_of(scope, os.path.realpath(directory)):
            return "working_directory"
        if self._entries:
            held = {alias_of(scope, file.path) for file in row.process.open_files()} - {None}
            if held and any(entry.path in held for entry in self._entries):
                return "open_candidate_path"
        return None

    def _listeners(self, row: Row) -> set[Port]:
        try:
            return listeners(row.process)
        except psutil.NoSuchProcess:
            return set()
        except LOOKUP_ERRORS:
            self.limitations.append(f"the ports of process {row.pid} ({row.name}) could not be listed")
            return set()
