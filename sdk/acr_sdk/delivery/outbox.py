"""Sends logged receipts in batches, from a thread that lives only while there are some."""

import atexit
import encodings.idna  # noqa: F401
import functools
import gzip  # noqa: F401
import json
import os
import random
import sys
import threading
import time
from pathlib import Path

# These and the two above load on first use. Were that in the sending thread while the program
# forks, the child would inherit a locked, half-imported module.
import cryptography.hazmat.backends.openssl.backend
import cryptography.hazmat.primitives.asymmetric.ed25519  # noqa: F401
import filelock  # noqa: F401
import urllib3  # noqa: F401

from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.journal import Journal, logger
from acr_sdk.delivery.sending import deliver, unless_held
from acr_sdk.errors import ACRError, APIError
from acr_sdk.settings import env

_LINGER_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
EXIT_SECONDS = 10.0
_ESSENTIAL = "receipt_id turn_id agent_id target system_id interaction status request_timestamp_ms"

_outboxes: dict[tuple[Path, str], "Outbox"] = {}


def outbox_for(connection: Connection) -> "Outbox":
    """One for each destination, so a program may make as many clients as it likes."""
    key = (connection.home_path, connection.destination)
    outbox = _outboxes.get(key) or _outboxes.setdefault(key, Outbox(connection))
    outbox.connection = connection
    return outbox


class Outbox:
    """No method raises: what goes wrong is a warning of the `acr_sdk` logger."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._journal = Journal(connection.home_path, connection.destination)
        self._is_failing = self._is_introduced = False
        self._reset()

    def _reset(self) -> None:
        self._starting = threading.RLock()
        self._sending = threading.Lock()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self._has_news = False
        self._is_closed = False

    def add(self, line: bytes) -> None:
        self._journal.append(line)
        self._has_news = True
        if self._thread is None:
            self._start()

    def flush(self) -> bool:
        """Sends now, also what other processes logged as this agent. False if something still waits."""
        return self._drain(everyones=True)

    def close(self, seconds: float = EXIT_SECONDS) -> None:
        """A last try, for a limited time. What it cannot send stays on disk for the next client."""
        if self._is_closed or (self._thread is None and self._journal.is_empty()):
            return
        with self._starting:
            self._start()
            thread, self._is_closed = self._thread, True
            self._closing.set()
        if thread:
            thread.join(seconds)
        else:
            self.flush()

    def _start(self) -> None:
        with self._starting:
            if self._thread is not None:
                return
            self._is_closed = False
            self._closing.clear()
            self._thread = threading.Thread(target=self._run, name="acr-outbox", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:  # The interpreter is exiting, or has no thread to spare.
                self._thread = None
        _close_with_worker_process()

    def _run(self) -> None:
        pause = _LINGER_SECONDS
        while True:
            is_last = self._closing.wait(pause)
            self._has_news = False
            is_sent = self._drain(everyones=is_last)
            with self._starting:
                if is_last or (is_sent and not self._closing.is_set()):
                    # Given up before the look at `_has_news`: `add` does the two in the other order.
                    self._thread = None
                    if is_sent and self._has_news:
                        self._start()
                    return
            # Jitter, so that a fleet does not return to a recovering server all at once.
            pause = min(pause * random.uniform(1.5, 2.5), _LONGEST_PAUSE_SECONDS)

    def _drain(self, *, everyones: bool) -> bool:
        with self._sending:
            try:
                self._journal.drain(self._send, everyones=everyones)
            except Exception as error:
                if not self._is_failing:
                    logger.warning("ACR keeps receipts to send later. %s", error)
                self._is_failing = True
                self._journal.trim()
                return False
            self._is_failing = False
            return True

    def _send(self, lines: list[bytes]) -> None:
        body: dict[str, list[bytes]] = {"receipts": [], "turns": []}
        for line in lines:
            body["turns" if line.startswith(b'{"turn_id"') else "receipts"].append(line)
        with unless_held(self.connection):
            deliver(self.connection, body, _mended)
        self._is_introduced = self._is_introduced or _introduce(self.connection)


def _introduce(connection: Connection) -> bool:
    """Tells the server ACR_NAME and ACR_TEAM. No call waits for that, so a failure is only a warning."""
    try:
        if body := {field: value for field in ("name", "team") if (value := getattr(env, field))}:
            connection.agent_request("POST", "introduction", body=body)
    except ACRError as error:
        warn_once(f"ACR could not share ACR_NAME and ACR_TEAM: {error}")
        return False
    return True


def _mended(line: bytes, error: APIError) -> bytes | None:
    """A call is worth keeping without the detail that was refused, unless that is of its essence."""
    item = json.loads(line)
    parent, _, key = str(error.details.get("field")).rpartition(".")
    owner = item.get(parent) if parent else item
    if key in _ESSENTIAL.split() or not isinstance(owner, dict) or owner.pop(key, None) is None:
        logger.warning("ACR dropped a receipt that the server refused: %s", error)
        return None
    warn_once(f"ACR logged a call without {error.message.partition('].')[2]}")
    return json.dumps(item).encode()


@functools.lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """The same mistake is made on every call."""
    logger.warning("%s", message)


def _close_all() -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    for outbox in list(_outboxes.values()):
        outbox.close(max(0, deadline - time.monotonic()))


def _close_with_worker_process() -> None:
    """`multiprocessing` ends its workers without `atexit`, but with its own finalisers."""
    global _finalised_pid
    workers = sys.modules.get("multiprocessing.util")
    if workers and _finalised_pid != os.getpid():
        _finalised_pid = os.getpid()
        workers.Finalize(None, _close_all, exitpriority=0)


def _after_fork() -> None:
    for outbox in _outboxes.values():
        outbox._journal.reset()
        outbox._reset()


_finalised_pid = 0
atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
