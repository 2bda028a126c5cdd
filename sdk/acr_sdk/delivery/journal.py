"""Receipts that wait for their server, in `ACR_HOME/unsent/`. The TypeScript SDK keeps the same files.

A receipt is on disk before its call returns, so no way of ending a process loses it. Sending a file
twice is harmless, since receipts have ids; only deleting one that is still being written would be.
"""

import json
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from acr_sdk.delivery.home import acr_home
from acr_sdk.errors import ACRError

logger = logging.getLogger("acr_sdk")
# The format's version is in the name: a release leaves alone the files that it does not know.
# Format 2 adds the lines of turns, which begin with their `turn_id`.
SUFFIX = ".v2.jsonl"
# A writer leaves a file this long after opening it, so one that is much older belongs to nobody.
_WRITING_SECONDS = 10
_ABANDONED_SECONDS = 60
MOST_BYTES = 256 * 1024 * 1024
_MOST_IN_MEMORY = 100_000
_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)

Send = Callable[[list[bytes]], None]


class Journal:
    """One process's end of the folder of one destination. Any thread may append; one drains at a time."""

    def __init__(self, home: Path, destination: str) -> None:
        self._home = home
        self.folder = home / "unsent" / destination
        self._file: int | None = None
        self._opened_at = 0.0
        self.reset()

    def reset(self) -> None:
        """Also for a forked child: what was appended so far is its parent's to send."""
        # Re-entrant, since a signal handler or a finaliser may log in the middle of an append.
        self._lock = threading.RLock()
        self._close()
        self._writer = os.urandom(6).hex()
        self._name = ""
        self._memory: deque[bytes] = deque(maxlen=_MOST_IN_MEMORY)
        self._sent_sizes: dict[str, int] = {}

    def append(self, line: bytes) -> None:
        now = time.time()
        with self._lock:
            try:
                if not 0 <= now - self._opened_at < _WRITING_SECONDS:
                    self._open(now)
                if self._file is not None and os.write(self._file, line) == len(line):
                    return
            except (OSError, ACRError):
                pass
            # The disk is full or read-only. It gets another try with the next file.
            self._close()
            self._opened_at = now
            self._memory.append(line)

    def drain(self, send: Send, *, everyones: bool) -> None:
        """Sends this process's lines and abandoned ones; with `everyones`, other live processes' too."""
        with self._lock:
            self._close()
            self._name = ""
            held = list(self._memory)
        if held:
            send(held)
            sent = set(held)
            with self._lock:
                self._memory = deque((line for line in self._memory if line not in sent), _MOST_IN_MEMORY)
        abandoned_before = time.time() - _ABANDONED_SECONDS
        for path, status in self._files():
            is_own = path.name.endswith(f"-{self._writer}{SUFFIX}")
            with self._lock:
                if path.name == self._name:
                    continue
            is_finished = is_own or status.st_mtime < abandoned_before
            if (is_finished or everyones) and self._sent_sizes.get(path.name) != status.st_size:
                send(_whole_lines(path, is_trusted=is_own))
                self._sent_sizes[path.name] = status.st_size
            if is_finished:
                with suppress(OSError):
                    path.unlink(missing_ok=True)
                    self._sent_sizes.pop(path.name, None)

    def trim(self) -> None:
        """An outage must not fill the disk: past the limit, the oldest receipts go."""
        kept = 0
        for path, status in reversed(self._files()):
            kept += status.st_size
            if kept > MOST_BYTES:
                logger.warning("ACR dropped %s: over %d MiB of receipts are unsent.", path, MOST_BYTES >> 20)
                with suppress(OSError):
                    path.unlink()
        if len(self._memory) == _MOST_IN_MEMORY:
            logger.warning("ACR cannot write to %s, and keeps only the newest receipts.", self.folder)

    def is_empty(self) -> bool:
        return not self._memory and not self._files()

    def _open(self, now: float) -> None:
        self._close()
        self._name = f"{time.time_ns() // 1000}-{self._writer}{SUFFIX}"
        acr_home(self._home)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file, self._opened_at = os.open(self.folder / self._name, _FLAGS, 0o600), now

    def _close(self) -> None:
        file, self._file, self._opened_at = self._file, None, 0.0
        if file is not None:
            with suppress(OSError):
                os.close(file)

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        """Oldest first."""
        found = []
        with suppress(OSError):
            for path in sorted(self.folder.glob("*.v[12].jsonl")):
                with suppress(FileNotFoundError):
                    found.append((path, path.stat()))
        return found


def _whole_lines(path: Path, *, is_trusted: bool) -> list[bytes]:
    """A power cut, a full disk or a writer in mid-line leaves a part of a receipt, which is left out."""
    try:
        lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True)
    except FileNotFoundError:
        return []  # Another process has sent it just now.
    if is_trusted:
        return [line for line in lines if line.endswith(b"\n")]
    whole = []
    for line in lines:
        with suppress(ValueError):
            if isinstance(json.loads(line.decode()), dict):
                whole.append(line)
    return whole
