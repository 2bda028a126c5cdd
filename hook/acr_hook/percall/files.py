"""The files under `ACR_HOME` that the per-call hook writes, and how it starts the shipper."""

import sys
import time

from acr_hook.percall.lean import setting, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

SPOOL_FORMAT = 1
SPOOL_FOLDER = "spool"
OPEN_SUFFIX = ".open"
FAULTS_NAME = "capture-faults.log"
SHIPPER_STAMP_NAME = "shipper.stamp"
SHIP_EVERY_SECONDS = 180
_MAX_FAULTS_BYTES = 32_000
_APPEND_TRIES = 20


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def find_home(installed_home: str = "") -> str:
    """`ACR_HOME`, else the home that `init` ran with, else where `acr_sdk.delivery.home` would look."""
    home = setting("ACR_HOME") or installed_home
    if home.startswith("~"):
        from os.path import expanduser

        return expanduser(home)
    if home:
        return home
    if sys.platform == "win32":
        return f"{setting('LOCALAPPDATA')}/acr"
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return f"{setting('XDG_DATA_HOME').strip() or setting('HOME') + '/' + usual}/acr"


def append_line(home: str, line: bytes) -> None:
    """Adds a line to the spool with one write, so that parallel hooks never interleave.

    The shipper renames a segment before reading it. If that happened around our write, the line is
    written again to the new segment: a repeat merges away, and the shipper never has to wait.
    """
    # Appending is not atomic on Windows, so there each process has a segment of its own.
    path = f"{home}/{SPOOL_FOLDER}/{system.getpid() if sys.platform == 'win32' else 'events'}{OPEN_SUFFIX}"
    # The leading newline ends whatever a full disk left half written.
    content = b"\n" + line + b"\n"
    for _ in range(_APPEND_TRIES):
        try:
            with open(path, "ab", buffering=0) as file:
                if file.write(content) != len(content):
                    raise OSError("short write")
                if system.fstat(file.fileno()).st_ino == system.stat(path).st_ino:
                    return
        except FileNotFoundError:
            import os

            os.makedirs(home, mode=0o700, exist_ok=True)
            os.makedirs(f"{home}/{SPOOL_FOLDER}", mode=0o700, exist_ok=True)
    raise OSError("the spool's file does not stay in place")


def note_fault(home: str, step: str, error: BaseException) -> None:
    """Leaves a line for `acr doctor`. An error's message may quote the user, so only its kind is kept."""
    cause = (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
    try:
        with open(f"{home}/{FAULTS_NAME}", "ab", buffering=0) as file:
            if file.tell() > _MAX_FAULTS_BYTES:
                file.truncate(0)
            file.write(f"{now_ms()} {step}: {cause}\n".encode())
    except OSError:
        return  # `acr doctor` checks for itself that the home can be written.


def is_shipper_due(home: str) -> bool:
    try:
        return abs(time.time() - system.stat(f"{home}/{SHIPPER_STAMP_NAME}").st_mtime) > SHIP_EVERY_SECONDS
    except FileNotFoundError:
        return True


def start_shipper(home: str, *arguments: str) -> None:
    with open(f"{home}/{SHIPPER_STAMP_NAME}", "w") as stamp:
        stamp.write(str(now_ms()))
    start_detached([sys.executable, "-P", "-m", "acr_hook", "ship", *arguments], home)


def start_detached(command: list[str], home: str) -> "Popen[bytes]":
    """Starts a process that holds none of the host's pipes, so that the host does not wait for it."""
    import os
    import subprocess

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        command,
        cwd=home,
        env={**os.environ, "ACR_HOME": os.path.abspath(home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
