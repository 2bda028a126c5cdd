"""Finds transcript files below folders, through symbolic links too."""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from acr_hook.hosts.reading import UnreadableError

_SUFFIXES = (".jsonl", ".json", ".jsonl.zst", ".json.zst")


def find_files(paths: Iterable[Path], unreadable: list[OSError] | None = None) -> list[Path]:
    """The files named, and the JSON files below the folders named. Oldest first, as originals are.

    `unreadable` gets an error for each folder that cannot be listed and each link that leads nowhere.
    """
    found = dict(walk(paths, [] if unreadable is None else unreadable))
    return [Path(name) for name in sorted(found, key=lambda name: (found[name], name))]


def walk(paths: Iterable[Path], unreadable: list[OSError]) -> Iterator[tuple[str, int]]:
    """Each file once, with its time. Links come last, so that a file goes by its own name if it can."""
    pending = deque((os.path.abspath(path), True) for path in paths)
    # A link to what lies above would bring in far more than was named.
    seen = {str(above) for name, _ in pending for above in Path(os.path.realpath(name)).parents}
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
                identity = f"{status.st_dev} {status.st_ino or name}"
                if identity not in seen:
                    seen.add(identity)
                    yield name, status.st_mtime_ns
        except (FileNotFoundError, NotADirectoryError):
            # Otherwise the host has no such folder, or its clean-up took the file just now.
            if os.path.islink(name) and (not Path(name).suffix or name.lower().endswith(_SUFFIXES)):
                unreadable.append(UnreadableError(Path(name), "it is a link that leads nowhere"))
        except OSError as error:
            if error.errno != errno.ELOOP or is_named or name.lower().endswith(_SUFFIXES):
                unreadable.append(error)
