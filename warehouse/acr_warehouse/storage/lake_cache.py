"""Local copies of a remote lake's files, bounded in size and shared by the processes of one home.

A reader is given hard links of its own, so no eviction, by any process, can take a file from under
its query. Files never change, so no copy goes stale.
"""

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

# Unused copies go even when there is room: they may hold rows of an agent that has been deleted.
_UNUSED_SECONDS = 3600
_LOOK_EVERY_SECONDS = 600
_BLOCK_BYTES = 4096


class LakeCache:
    def __init__(self, root: Path, most_bytes: int) -> None:
        self._copies, self._readers = root / "copies", root / "readers"
        self._most_bytes = most_bytes
        self._own = self._readers / os.urandom(8).hex()
        self._copies.mkdir(parents=True, exist_ok=True)
        self._readers.mkdir(exist_ok=True)
        # Held while this object lives. A folder whose lock is free was left by a dead process.
        self._alive = FileLock(f"{self._own}.lock", thread_local=False)
        self._alive.acquire()
        self._own.mkdir()
        self._trimming = threading.Lock()
        self._added_bytes = 0
        self._trim()

    def new_link(self) -> str:
        """An unused path, safe from eviction until it is released or this process ends."""
        return os.path.join(self._own, f"{os.urandom(8).hex()}.parquet")

    def link(self, name: str, path: str) -> bool:
        """Makes `path` a link to the copy of `name`. False if there is none."""
        try:
            os.link(self._copy(name), path)
        except FileNotFoundError:
            return False
        os.utime(path)
        return True

    def keep(self, name: str, path: str) -> None:
        """Takes the complete file at `path` as the copy of `name`."""
        with suppress(FileExistsError):
            os.link(path, self._copy(name))
            self._added_bytes += max(os.path.getsize(path), _BLOCK_BYTES)

    @contextmanager
    def released(self, paths: Iterable[str]) -> Iterator[None]:
        try:
            yield
        finally:
            for path in paths:
                with suppress(OSError):
                    os.unlink(path)
            is_due = time.monotonic() - self._trimmed_at > _LOOK_EVERY_SECONDS
            if is_due or self._added_bytes > self._most_bytes // 8:
                self._trim()

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                os.unlink(self._copy(name))

    def _copy(self, name: str) -> str:
        return os.path.join(self._copies, quote(name, safe=""))

    def _trim(self) -> None:
        """Keeps the most recently used, and leaves room for what is added before the next look."""
        if not self._trimming.acquire(blocking=False):
            return
        try:
            self._added_bytes, self._trimmed_at = 0, time.monotonic()
            self._clear_dead_readers()
            copies = []
            for entry in os.scandir(self._copies):
                with suppress(OSError):
                    status = entry.stat()
                    copies.append((status.st_mtime, max(status.st_size, _BLOCK_BYTES), entry.path))
            room, oldest = self._most_bytes * 7 // 8, time.time() - _UNUSED_SECONDS
            for used_at, size, path in sorted(copies, reverse=True):
                room -= size
                if room < 0 or used_at < oldest:
                    with suppress(OSError):
                        os.unlink(path)
        finally:
            self._trimming.release()

    def _clear_dead_readers(self) -> None:
        for folder in self._readers.iterdir():
            if folder != self._own and folder.is_dir():
                lock = Path(f"{folder}.lock")
                # A living reader's lock times out, which is an OSError too.
                with suppress(OSError):
                    with FileLock(lock, timeout=0):
                        shutil.rmtree(folder)
                    lock.unlink()
