"""Runs one command so that everything it starts can be found again, even a daemon that detaches."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from acr_residue.errors import ResidueError
from acr_residue.processes.attribution import RUN_MARKER
from acr_residue.processes.process_table import LOOKUP_ERRORS

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, become the parent of every descendant whose own parent exits."""
    if sys.platform == "linux":
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Inherited as ignored, it would discard exit codes.
        arguments = map(ctypes.c_ulong, (1, 0, 0, 0))
        if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *arguments) != 0:
            raise ResidueError("this system does not let Residue follow processes that detach")


def run(
    command: list[str], observation_id: str, variables: dict[str, str], settle_seconds: float
) -> tuple[int, bool]:
    """The command's exit code as a shell would give it, and whether a signal cut it short."""
    marker = f"{os.environ.get(RUN_MARKER, '')} {observation_id}".strip()
    # Windows finds `npm.cmd` only by its full name.
    program = shutil.which(command[0]) or command[0] if sys.platform == "win32" else command[0]
    environment = _callers_environment() | variables | {RUN_MARKER: marker}
    child: subprocess.Popen[bytes] | None = None
    received, early = [], []

    def relay(number: int, _: object) -> None:
        received.append(number)
        if child is None:
            early.append(number)
        # A terminal sends Ctrl-C to the command itself.
        elif number != signal.SIGINT and child.returncode is None:
            with suppress(OSError):
                os.kill(child.pid, number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # A signal that the caller ignores, as nohup does a hangup, interrupts nothing.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, relay) for number in heeded}
    try:
        # Started only now, so that no signal can end Residue and leave the command running.
        child = subprocess.Popen([program, *command[1:]], env=environment, close_fds=False)
        for number in early:
            os.kill(child.pid, number)
        code = _wait(child)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    _settle(settle_seconds)
    return (128 - code if code < 0 else code), bool(received) or code < 0


def _callers_environment() -> dict[str, str]:
    """Less the LC_CTYPE that Python sets for itself when it starts in the C locale (PEP 538)."""
    environment = dict(os.environ)
    if sys.platform != "win32" and "LC_CTYPE" in environment:
        with suppress(*LOOKUP_ERRORS):
            at_start = psutil.Process().environ()
            del environment["LC_CTYPE"]
            if "LC_CTYPE" in at_start:
                environment["LC_CTYPE"] = at_start["LC_CTYPE"]
    return environment


def _wait(child: subprocess.Popen[bytes]) -> int:
    if sys.platform != "linux":
        return child.wait()
    # Adopted orphans must be reaped as they exit, or a script that waits for one to vanish would hang.
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            child.returncode = os.waitstatus_to_exitcode(status)
            return child.returncode


def _settle(seconds: float) -> None:
    """Give workers a moment to exit, and a daemon a moment to open its port."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if sys.platform == "linux":
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            if not psutil.Process().children():
                return
        time.sleep(0.02)
