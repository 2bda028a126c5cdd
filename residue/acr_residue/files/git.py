"""Which changed paths are tracked source, and so the task's work and not its residue."""

import os
import stat
import subprocess
from bisect import bisect_left
from pathlib import Path

from acr_residue.files.scan import GIT
from acr_residue.files.scope import WORKSPACE, exact_path, shown
from acr_residue.model.records import Entry, Scope, Snapshot

# A repository's own settings must not start a program or a fetch, nor may git refresh the index.
READ_ONLY = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]
TIMEOUT_SECONDS = 30


def note_commits(scope: Scope, snapshot: Snapshot) -> None:
    """Record each repository's commit, which later tells whether a deleted file was tracked."""
    if _workspace_is_in_repository(scope):
        snapshot.repositories[WORKSPACE] = ""
    for alias in snapshot.repositories:
        commit = _git(exact_path(scope, alias), "rev-parse", "--verify", "--quiet", "HEAD")
        snapshot.repositories[alias] = (commit or b"").decode().strip()


def tracked_paths(scope: Scope, baseline: Snapshot, entries: list[Entry]) -> tuple[set[bytes], list[str]]:
    """Those of `entries` that are tracked files or hold one, with any limitations.

    Only the workspace's repository and those in the baseline count: a fresh clone is residue, whole.
    """
    repositories = dict(baseline.repositories)
    if _workspace_is_in_repository(scope):
        repositories.setdefault(WORKSPACE, "")
    tracked: set[bytes] = set()
    limitations = []
    for alias, commit in repositories.items():
        directory = exact_path(scope, alias)
        inside = [entry for entry in entries if entry.path.startswith(alias)]
        if not inside:
            continue
        if alias != WORKSPACE and not os.path.lexists(os.path.join(directory, GIT)):
            continue
        index = _git(directory, "ls-files", "-z")
        if index is None:
            limitations.append(f"git could not list {shown(alias)}, so tracked source there is shown too")
            continue
        tracked |= _listed(inside, alias, index)
        deleted = [entry for entry in inside if entry.change == "deleted" and entry.path not in tracked]
        if commit and deleted:
            tree = _git(directory, "ls-tree", "-r", "-z", "--name-only", commit)
            tracked |= _listed(deleted, alias, tree or b"")
    return tracked, limitations


def _listed(entries: list[Entry], alias: bytes, listing: bytes) -> set[bytes]:
    """The entries that git's listing names, or that are directories above something it names."""
    names = sorted(listing.split(b"\0"))
    found = set()
    for entry in entries:
        name = entry.path[len(alias) :]
        index = bisect_left(names, name)
        if names[index : index + 1] == [name]:
            found.add(entry.path)
        elif stat.S_ISDIR(entry.mode):
            index = bisect_left(names, name + b"/", index)
            if index < len(names) and names[index].startswith(name + b"/"):
                found.add(entry.path)
    return found


def _workspace_is_in_repository(scope: Scope) -> bool:
    workspace = Path(exact_path(scope, WORKSPACE))
    return any(os.path.lexists(directory / GIT) for directory in (workspace, *workspace.parents))


def _git(directory: str, *arguments: str) -> bytes | None:
    # Inside a git hook, GIT_DIR and GIT_INDEX_FILE point at another repository.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    try:
        return subprocess.run(
            [*READ_ONLY, "-C", directory, *arguments],
            env=environment | {"GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
