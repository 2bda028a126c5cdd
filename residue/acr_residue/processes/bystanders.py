"""Processes that are in a root without being the task's: the agent host, its helpers, other terminals."""

import os
import re

from acr_residue.model.records import Bystanders
from acr_residue.processes.process_table import ProcessTable, Row

SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "csh", "tcsh", "nu", "cmd", "powershell", "pwsh"}
LAUNCHERS = {"uv", "uvx", "pipx", "env", "timeout", "nohup", "sudo", "py"}
# Orphans become children of these, so being their child says nothing.
REAPERS = {"init", "systemd", "launchd", "tini", "docker-init", "dumb-init"}
ACR_PROGRAMS = {"acr", "acr-hook", "acr-mcp", "acr-residue"}
ACR_MODULE = re.compile(r"\bacr_(api|cli|hook|mcp|pipelines|residue)\b")
# A host starts all the hooks of one event together.
HOOK_BATCH_MS = 1000


def survey(host_pid: int | None = None) -> Bystanders:
    """Who is here now. The host is the nearest process, from `host_pid` or us, that is no mere launcher."""
    table = ProcessTable()
    lineage = table.lineage(host_pid or os.getpid())
    if host_pid == os.getpid():
        host = table.rows.get(host_pid)  # A wrapped command's host is Residue itself.
    else:
        host = next((row for row in lineage if row.pid != os.getpid() and not _only_launches(row)), None)
        if host and (host.pid == 1 or _program(host.name) in REAPERS):
            host = None
    alive = {row.key for row in table.rows.values()}
    return Bystanders(alive, {row.key for row in lineage}, host.key if host else None)


class Alibis:
    """Says why a process is not the task's, even though it works in a root."""

    def __init__(self, table: ProcessTable, bystanders: Bystanders, in_session: bool) -> None:
        self._table = table
        self._bystanders = bystanders
        self._in_session = in_session
        self._host = table.find(bystanders.host)
        self._lineage = table.lineage(os.getpid())

    def is_observer(self, row: Row) -> bool:
        """Residue itself, what started it, and its neighbours in a shell pipeline."""
        if row in self._lineage or row is self._host:
            return True
        if not self._lineage:
            return False
        own = self._lineage[0]
        ends = ((own.pipe(1), row.pipe(0)), (own.pipe(0), row.pipe(1)))
        return row.parent_pid == own.parent_pid and any(ours and ours == theirs for ours, theirs in ends)

    def is_tooling(self, row: Row) -> bool:
        """ACR's own processes; in a session also the host's MCP servers and hooks, and their children."""
        if _is_acr(row):
            return True
        branch = self._branch(row)
        return self._in_session and branch is not None and (self._serves(branch) or self._is_hook(branch))

    def is_unrelated(self, row: Row) -> bool:
        """Started from another terminal, or by an older program that is not the host's."""
        if self._bystanders.host is None or self._branch(row):
            return False
        for member in (row, *self._table.ancestors(row)):
            if member.key in self._bystanders.lineage or member.pid == 1:
                # What is typed into the shell that started the agent is the person's own.
                return self._in_session and _is_interactive_shell(member)
            if member.key in self._bystanders.alive:
                # Once the host has exited, its old shells can no longer be told from anyone else's.
                return self._host is not None or member.parent_pid != 1
            if _is_interactive_shell(member):
                return True
        return False

    def _branch(self, row: Row) -> Row | None:
        """The host's own child from which `row` descends, if any."""
        for ancestor in self._table.ancestors(row):
            if ancestor is self._host:
                return row
            row = ancestor
        return None

    def _serves(self, child: Row) -> bool:
        """A stdio server: the host holds both its input and its output."""
        says_mcp = any("mcp" in argument.lower() for argument in child.arguments)
        is_shell = _program(child.name) in SHELLS
        if not os.path.isdir("/proc/self/fd"):
            return says_mcp and (not is_shell or os.name == "nt")
        return self._is_fed_by_host(child) and child.pipe(1) is not None and (says_mcp or not is_shell)

    def _is_hook(self, child: Row) -> bool:
        own = self._branch(self._lineage[0]) if self._lineage else None
        if own is None or child is own:
            return False
        return abs(child.key[1] - own.key[1]) <= HOOK_BATCH_MS and self._is_fed_by_host(child)

    def _is_fed_by_host(self, child: Row) -> bool:
        return self._host is not None and child.pipe(0) not in (None, self._host.pipe(0))


def _program(name: str) -> str:
    return os.path.basename(name).lower().removesuffix(".exe").lstrip("-")


def _only_launches(row: Row) -> bool:
    return _program(row.name) in SHELLS | LAUNCHERS or _is_acr(row)


def _is_interactive_shell(row: Row) -> bool:
    if _program(row.name) not in SHELLS:
        return False
    has_work = any(not word.startswith("-") for word in row.arguments[1:])
    return not has_work and row.has_terminal()


def _is_acr(row: Row) -> bool:
    """By the program, script or module that runs, so that `vim acr_hook/main.py` is not ours."""
    if not row.arguments:
        return False
    program = _program(row.arguments[0])
    if not program.startswith("python"):
        return program in ACR_PROGRAMS
    target = next((word for word in row.arguments[1:] if not word.startswith("-")), "")
    return _program(target) in ACR_PROGRAMS or ACR_MODULE.search(target) is not None
