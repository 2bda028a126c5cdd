"""The system's temporary folder, which every program shares and which does not say who made a file.

So a wrapped command gets a folder of its own in it, which is a root like any other. What else appears at
the top of the shared folder is listed apart, and blamed on nobody.
"""

import hashlib
import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from acr_residue import settings
from acr_residue.errors import ResidueError, cause
from acr_residue.files.scope import alias_of, root_state
from acr_residue.model.records import Apart, Root, Scope, Snapshot

# Short, because the path of a Unix socket holds only about 100 bytes.
PREFIX = "acr."


def shared_folder(scope: Scope) -> bytes | None:
    """None if there is none, or if a root holds it and so it is observed in full."""
    try:
        folder = os.path.realpath(tempfile.gettempdir())
    except OSError:
        return None
    return None if alias_of(scope, folder) else os.fsencode(folder)


def names_in(folder: bytes | None) -> set[bytes] | None:
    with suppress(OSError):
        return set(os.listdir(folder)) if folder else None
    return None


def arrivals(scope: Scope, baseline: Snapshot) -> list[Apart]:
    """This user's new entries at the top of the shared folder. Directories are not opened."""
    if scope.shared_temp is None or baseline.shared_names is None:
        return []
    found = []
    for name in sorted((names_in(scope.shared_temp) or set()) - baseline.shared_names):
        with suppress(OSError):
            entry = os.lstat(os.path.join(scope.shared_temp, name))
            if not name.startswith(PREFIX.encode()) and _is_ours(entry):
                is_directory = stat.S_ISDIR(entry.st_mode)
                found.append(Apart(name + b"/") if is_directory else Apart(name, entry.st_size))
    return found


def lend(scope: Scope) -> Root | None:
    """Add a temporary folder for one command to the roots."""
    if scope.shared_temp is None:
        return None
    try:
        path = _take_spare(scope)
        if path is None:
            path = tempfile.mkdtemp(prefix=PREFIX.encode(), dir=scope.shared_temp)
            # As open as the folder that it stands in for: the command may switch to another user.
            os.chmod(path, stat.S_IMODE(os.stat(scope.shared_temp).st_mode) | stat.S_IRWXU)
        root = Root(b"temp://%d/" % (len(scope.roots) - 1), path, os.lstat(path).st_ino % 2**64)
    except OSError as error:
        raise ResidueError(f"cannot make a temporary folder for the command: {cause(error)}") from None
    scope.roots.append(root)
    return root


def variables(root: Root) -> dict[str, str]:
    names = [name for name in ("TEMP", "TMP") if name in os.environ or sys.platform == "win32"]
    return dict.fromkeys(["TMPDIR", *names], os.fsdecode(root.path))


def take_back(scope: Scope, root: Root) -> None:
    """Remove the folder only if it is empty, which is all that `rmdir` can do.

    One that holds only caches goes to the workspace's next run. Else they would pile up, and never be warm.
    """
    if root_state(root) != "same":
        return
    try:
        os.rmdir(root.path)
    except OSError:
        with suppress(OSError):
            note = _spare_note(scope)
            note.parent.mkdir(mode=0o700, exist_ok=True)
            note.touch(mode=0o600)
            note.write_bytes(os.path.basename(root.path))


def _take_spare(scope: Scope) -> bytes | None:
    note = _spare_note(scope)
    with suppress(OSError):
        name = note.read_bytes()
        note.unlink()  # Of two runs that start together, this fails for one.
        path = os.path.join(scope.shared_temp or b"", name)
        found = os.lstat(path)
        if name.startswith(PREFIX.encode()) and stat.S_ISDIR(found.st_mode) and _is_ours(found):
            return path
    return None


def _spare_note(scope: Scope) -> Path:
    return settings.store_home() / "spare" / hashlib.sha256(scope.roots[0].path).hexdigest()[:32]


def _is_ours(entry: os.stat_result) -> bool:
    return sys.platform == "win32" or entry.st_uid == os.getuid()
