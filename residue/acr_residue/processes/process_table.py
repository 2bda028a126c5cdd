"""Facts about processes, from psutil. Command lines and environments are looked at but never stored."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import psutil

from acr_residue.model.records import Port, ProcessKey, Running, State

LOOKUP_ERRORS = (psutil.Error, OSError)


def birth(process: psutil.Process) -> int:
    """The start time in milliseconds. On Linux it counts from boot, as the date moves with the clock."""
    origin = psutil.boot_time() if sys.platform == "linux" else 0
    return round((process.create_time() - origin) * 1000)


@dataclass
class Row:
    process: psutil.Process
    key: ProcessKey
    parent_pid: int
    name: str

    @property
    def pid(self) -> int:
        return self.key[0]

    @cached_property
    def arguments(self) -> list[str]:
        with suppress(*LOOKUP_ERRORS):
            return self.process.cmdline()
        return []

    def is_ours(self) -> bool:
        """Whether it is a live process of the current user."""
        with suppress(*LOOKUP_ERRORS):
            if _has_exited(self.process):
                return False
            if sys.platform == "win32":
                return self.process.username() == psutil.Process().username()
            return self.process.uids().real == os.getuid()
        return False

    def has_terminal(self) -> bool:
        if sys.platform != "win32":
            with suppress(*LOOKUP_ERRORS):
                return self.process.terminal() is not None
        return False

    def pipe(self, descriptor: int) -> str | None:
        """The pipe or socket behind a descriptor, if it is one. Only Linux tells."""
        with suppress(OSError):
            target = os.readlink(f"/proc/{self.pid}/fd/{descriptor}")
            if target.startswith(("pipe:", "socket:")):
                return target
        return None


class ProcessTable:
    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}
        self.limitations: list[str] = []
        try:
            pids = psutil.pids()
        except LOOKUP_ERRORS:
            pids = []
            self.limitations.append("processes could not be listed")
        for pid in pids:
            # Other users' processes may be closed to us, and they never count.
            with suppress(*LOOKUP_ERRORS):
                process = psutil.Process(pid)
                with process.oneshot():
                    name = os.fsencode(process.name()).decode(errors="backslashreplace")
                    self.rows[pid] = Row(process, (pid, birth(process)), process.ppid(), name)

    def find(self, key: ProcessKey | None) -> Row | None:
        row = self.rows.get(key[0]) if key else None
        return row if row and row.key == key else None

    def ancestors(self, row: Row) -> Iterator[Row]:
        """Parents, nearest first. Windows keeps a dead parent's PID, which a younger process may reuse."""
        seen = {row.pid}
        while (parent := self.rows.get(row.parent_pid)) and parent.pid not in seen:
            if parent.key[1] > row.key[1]:
                return
            seen.add(parent.pid)
            yield parent
            row = parent

    def lineage(self, pid: int) -> list[Row]:
        """A process, then its ancestors."""
        row = self.rows.get(pid)
        return [row, *self.ancestors(row)] if row else []


def listeners(process: psutil.Process) -> set[Port]:
    """Listening TCP sockets, and UDP sockets that are bound but not connected."""
    ports = set()
    for connection in process.net_connections("inet"):
        if not connection.laddr:
            continue
        address, number = connection.laddr
        if connection.status == psutil.CONN_LISTEN:
            ports.add(Port("tcp", address, number))
        elif connection.type == socket.SOCK_DGRAM and not connection.raddr and number:
            ports.add(Port("udp", address, number))
    return ports


def running_state(running: Running) -> State:
    """Look again at a reported process or port. A lookup that fails is UNKNOWN, never gone."""
    pid, born = running.key
    try:
        process = psutil.Process(pid)
        if birth(process) != born or _has_exited(process):
            return State.NO_LONGER_PRESENT
        if running.port and running.port not in listeners(process):
            return State.NO_LONGER_PRESENT
    except psutil.ZombieProcess:
        return State.NO_LONGER_PRESENT
    except psutil.NoSuchProcess:
        # A restricted /proc hides processes that still exist.
        return State.UNKNOWN if psutil.pid_exists(pid) else State.NO_LONGER_PRESENT
    except LOOKUP_ERRORS:
        return State.UNKNOWN
    return State.ACTIVE_REFERENCE


def _has_exited(process: psutil.Process) -> bool:
    # On Linux a process whose main thread has ended looks like a zombie while its other threads run.
    if process.status() != psutil.STATUS_ZOMBIE:
        return False
    return sys.platform != "linux" or process.num_threads() <= 1
