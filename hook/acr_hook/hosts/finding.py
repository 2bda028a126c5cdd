"""Finds transcript files below folders, through symbolic links too."""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from acr_hook.hosts.host import Host

_JSON_SUFFIXES = (".jsonl", ".json", ".jsonl.zst", ".json.zst")
_SUFFIXES = (*_JSON_SUFFIXES, ".db", ".sqlite", ".sqlite3", ".vscdb")


class UnreadableError(OSError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(None, reason, str(path))


def find_files(paths: Iterable[str | Path], unreadable: list[OSError] | None = None) -> list[Path]:
    """The files named, and the JSON files and databases below the folders. Oldest first, as originals are.

    `unreadable` gets an error for each folder that cannot be listed and each link that leads nowhere.
    """
    found = dict(walk(paths, [] if unreadable is None else unreadable))
    return [Path(name) for name in sorted(found, key=lambda name: (found[name].st_mtime_ns, name))]


def walk(paths: Iterable[str | Path], unreadable: list[OSError]) -> Iterator[tuple[str, os.stat_result]]:
    """Each file once, with its status. Links come last, so that a file goes by its own name if it can.

    A path that is given as text must be absolute already.
    """
    pending = deque((path if type(path) is str else os.path.abspath(path), True) for path in paths)
    # A link to what lies above would bring in far more than was named.
    folders = (name for name, _ in pending if not name.endswith(_SUFFIXES) or os.path.isdir(name))
    seen: set[object] = {str(above) for name in folders for above in Path(os.path.realpath(name)).parents}
    while pending:
        name, is_named = pending.popleft()
        try:
            status = os.stat(name)
            if stat.S_ISDIR(status.st_mode):
                if (real := os.path.realpath(name)) not in seen or is_named:
                    seen.add(real)
                    with os.scandir(name) as entries:
                        for entry in entries:
                            if entry.is_symlink():
                                pending.append((entry.path, False))
                            elif entry.name.lower().endswith(_SUFFIXES) or entry.is_dir():
                                pending.appendleft((entry.path, False))
            elif not stat.S_ISREG(status.st_mode):
                unreadable.append(UnreadableError(Path(name), "it is not a regular file"))
            elif is_named or name.lower().endswith(_SUFFIXES):
                identity = (status.st_dev, status.st_ino or name)
                if identity not in seen:
                    seen.add(identity)
                    yield name, status
        except (FileNotFoundError, NotADirectoryError):
            # Otherwise the host has no such folder, or its clean-up took the file just now.
            if os.path.islink(name) and (not Path(name).suffix or name.lower().endswith(_SUFFIXES)):
                unreadable.append(UnreadableError(Path(name), "it is a link that leads nowhere"))
        except OSError as error:
            if error.errno != errno.ELOOP or is_named or name.lower().endswith(_SUFFIXES):
                unreadable.append(error)


def stamp_of(name: str, status: os.stat_result, host: Host | None) -> tuple[int, int]:
    """A size and a time, one of which changes whenever there is more to read."""
    size, modified_ns = status.st_size, status.st_mtime_ns
    others: list[str | Path] = [] if name.endswith(_JSON_SUFFIXES) else [log_of(name)]
    if host and type(host).companions is not Host.companions:  # Making a Path costs more than the rest.
        others += host.companions(Path(name))
    for other in others:
        with suppress(OSError):
            status = os.stat(other)
            size, modified_ns = size + status.st_size, max(modified_ns, status.st_mtime_ns)
    return size, modified_ns


def log_of(database: str) -> str:
    """SQLite's write-ahead log, which holds a database's latest rows."""
    return f"{os.path.realpath(database)}-wal"
