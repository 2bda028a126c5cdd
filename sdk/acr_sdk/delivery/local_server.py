"""Finds, starts and stops the one embedded server of an `ACR_HOME`."""

import hashlib
import hmac
import importlib.util
import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from acr_sdk import __version__
from acr_sdk.delivery import transport
from acr_sdk.delivery.home import read_record
from acr_sdk.errors import ACRError, UnreachableError

if TYPE_CHECKING:
    import subprocess

FORMAT = 1
RECORD_NAME = "server.json"
LOCK_NAME = "server.lock"
LOG_NAME = "server.log"
_START_SECONDS = 60
_MAX_LOG_BYTES = 1_000_000


@dataclass(frozen=True)
class LocalServer:
    """The content of `server.json`, which only the home's owner can read."""

    url: str
    pid: int
    version: str
    is_on_demand: bool
    secret: str = field(repr=False)

    def proof(self, challenge: str) -> str:
        """What only the holder of the secret can answer; whoever took over the port cannot."""
        return hmac.new(self.secret.encode(), challenge.encode(), hashlib.sha256).hexdigest()


def recorded_server(home: Path) -> LocalServer | None:
    """The server that last ran here, alive or not."""
    try:
        return LocalServer(**read_record(home / RECORD_NAME, FORMAT) or {})
    except (TypeError, ACRError):
        return None  # The next server writes the record anew.


def find_server(home: Path) -> LocalServer | None:
    """This home's server, if it is running and proves that it is ours."""
    server = recorded_server(home)
    if server is None:
        return None
    nonce = os.urandom(16).hex()
    try:
        reply = transport.send(server.url, "GET", "/api/v1/local/proof", query={"nonce": nonce}, timeout=5)
    except (ACRError, ValueError):
        return None
    return server if reply == {"proof": server.proof(f"proof:{nonce}")} else None


def ensure_server(home: Path) -> LocalServer:
    """This home's server, started if need be. An on-demand server of an older release is replaced."""
    server = find_server(home)
    if server and not _is_outdated(server):
        return server
    from filelock import FileLock

    with FileLock(home / "server-start.lock"):
        server = find_server(home)
        if server and _is_outdated(server):
            stop_server(home)
        elif server:
            return server
        return _start(home)


def stop_server(home: Path) -> bool:
    """Asks the server to finish its work, and waits until it has. False if none was running."""
    from filelock import FileLock, Timeout

    server = find_server(home)
    if server is None:
        return False
    transport.send(server.url, "POST", "/api/v1/local/stop", body={"proof": server.proof("stop")})
    try:
        with FileLock(home / LOCK_NAME, timeout=_START_SECONDS):
            return True
    except Timeout:
        raise ACRError(f"The ACR server (process {server.pid}) was asked to stop, but has not.") from None


def spawn_detached(command: list[str], home: Path, log: Path) -> "subprocess.Popen[bytes]":
    """Starts a process that outlives its parent and holds none of its pipes."""
    import subprocess  # Not above: every card and report imports this module.

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with log.open("wb" if log.exists() and log.stat().st_size > _MAX_LOG_BYTES else "ab") as output:
        return subprocess.Popen(
            command,
            cwd=home,
            env={**os.environ, "ACR_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=flags,
        )


def _is_outdated(server: LocalServer) -> bool:
    def number(version: str) -> list[int]:
        return [int(part) for part in version.split(".") if part.isdigit()]

    # Only a full installation has a newer server to put in its place.
    return (
        server.is_on_demand
        and number(server.version) < number(__version__)
        and importlib.util.find_spec("acr_api") is not None
    )


def _start(home: Path) -> LocalServer:
    log = home / LOG_NAME
    process = spawn_detached([*_acr_command(), "serve", "--on-demand"], home, log)
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        has_exited = process.poll() is not None
        if server := find_server(home):
            return server
        if has_exited:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnreachableError(f"The ACR server did not start: {last_words} (see {log})")
        time.sleep(0.03)
    raise UnreachableError(f"The ACR server did not answer within {_START_SECONDS} s (see {log}).")


def _acr_command() -> list[str]:
    import shutil

    if importlib.util.find_spec("acr_cli"):
        return [sys.executable, "-P", "-m", "acr_cli"]
    if program := shutil.which("acr"):
        return [program]
    raise UnreachableError(
        "No ACR server is running here, and the `acr` command is not installed. "
        "Set ACR_API_URL to your team's server, or install ACR and run `acr serve`."
    )
