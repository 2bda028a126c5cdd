"""Snapshots of the roots. Only names and `lstat` results are read, and no symlink is followed."""

import os
import stat
import struct
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from acr_residue import settings
from acr_residue.errors import cause
from acr_residue.files.scope import ignore_rule, shown
from acr_residue.model.records import Listing, Root, Scope, Snapshot

# Inode, size, mtime, ctime, mode. Packed, an unchanged directory is compared in one step.
STAT = struct.Struct("<QqqqI")
Stat = tuple[int, int, int, int, int]
NAMED_FAILURES = 10
GIT = ".git"


def stat_of(found: os.stat_result) -> Stat:
    """The stored fields, folded into range: ReFS has 128-bit inodes, and an mtime can be any year."""
    mode = found.st_mode
    if getattr(found, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", -1):
        mode = stat.S_IFLNK | stat.S_IMODE(mode)  # A Windows junction is a link too.
    mtime, ctime = (max(-(2**63), min(ns, 2**63 - 1)) for ns in (found.st_mtime_ns, found.st_ctime_ns))
    return found.st_ino % 2**64, found.st_size, mtime, ctime, mode


def unpack(listing: Listing) -> dict[bytes, Stat]:
    if not listing.names:
        return {}
    return dict(zip(listing.names.split(b"\0"), STAT.iter_unpack(listing.stats), strict=True))


def take_snapshot(scope: Scope, roots: list[Root], moment: str) -> Snapshot:
    """Read `roots` breadth first, so that a limit costs the deepest directories and not whole roots."""
    snapshot = Snapshot()
    is_ignored = ignore_rule(scope)
    own_directories = settings.own_directories()
    deadline = time.monotonic() + scope.max_seconds
    room = scope.max_entries
    failures = []
    limit = None
    queue = deque((root.alias, os.fsdecode(root.path)) for root in roots)
    while queue and not limit:
        alias, path = queue.popleft()
        try:
            with _opened(path) as descriptor:
                names = os.listdir(path if descriptor is None else descriptor)
                if len(names) > room:
                    limit = f"{scope.max_entries:,} entries (max_entries)"
                listing, directories = _read(path, descriptor, names[:room], complete=not limit)
        except (FileNotFoundError, NotADirectoryError):
            continue  # Removed since its parent was read.
        except OSError as error:
            failures.append(f"{shown(alias)} could not be read {moment}: {cause(error)}")
            continue
        if not listing.complete and not limit:
            failures.append(f"some entries of {shown(alias)} could not be examined {moment}")
        room -= len(names)
        snapshot.listings[alias] = listing
        if GIT in names:
            snapshot.repositories[alias] = ""
        for name in directories:
            child_alias, child_path = alias + os.fsencode(name) + b"/", path + os.sep + name
            if name == GIT or child_path in own_directories or (is_ignored and is_ignored(child_alias)):
                continue
            queue.append((child_alias, child_path))
        if queue and time.monotonic() > deadline:
            limit = f"{scope.max_seconds:g} s (max_seconds)"
    snapshot.limitations = failures[:NAMED_FAILURES]
    if len(failures) > NAMED_FAILURES:
        snapshot.limitations.append(f"{len(failures) - NAMED_FAILURES:,} more could not be read {moment}")
    if limit:
        snapshot.limitations.append(
            f"the scan {moment} stopped in {shown(alias)} at its limit of {limit}; "
            "raise the limit or ignore large directories"
        )
    return snapshot


@contextmanager
def _opened(path: str) -> Iterator[int | None]:
    """A descriptor of the directory, which saves a path lookup for each entry. Windows has none."""
    if sys.platform == "win32":
        yield None
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _read(path: str, descriptor: int | None, names: list[str], complete: bool) -> tuple[Listing, list[str]]:
    """The listing of `names`, and those among them that are directories."""
    if descriptor is None:
        return _read_one_by_one(path, descriptor, names, complete)
    pack, lstat = STAT.pack, os.lstat
    packed, directories = [], []
    try:
        for name in names:
            found = lstat(name, dir_fd=descriptor)
            mode = found.st_mode
            packed.append(pack(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, mode))
            if mode & 0o170000 == 0o040000:  # stat.S_ISDIR, without a call in the hottest loop
                directories.append(name)
    except (OSError, struct.error):
        return _read_one_by_one(path, descriptor, names, complete)
    return Listing(os.fsencode("\0".join(names)), b"".join(packed), complete), directories


def _read_one_by_one(
    path: str, descriptor: int | None, names: list[str], complete: bool
) -> tuple[Listing, list[str]]:
    stats = {}
    for name in names:
        try:
            found = os.lstat(os.path.join(path, name) if descriptor is None else name, dir_fd=descriptor)
            stats[name] = stat_of(found)
        except FileNotFoundError:
            continue
        except OSError:
            complete = False
    packed = b"".join(STAT.pack(*found) for found in stats.values())
    directories = [name for name, found in stats.items() if stat.S_ISDIR(found[-1])]
    return Listing(os.fsencode("\0".join(stats)), packed, complete), directories
