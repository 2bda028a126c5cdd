"""What differs between two snapshots."""

import os
import stat
from collections.abc import Iterator

from acr_residue.files.scan import GIT, Stat, unpack
from acr_residue.files.scope import WORKSPACE, ignore_rule
from acr_residue.model.records import Change, Entry, Listing, Scope, Snapshot

EMPTY = Listing(b"", b"", complete=True)
UNSEEN = Listing(b"", b"", complete=False)
WORKSPACE_GIT = WORKSPACE + os.fsencode(GIT)
# File times come from a clock that can lag the real one by a tick.
CLOCK_TICK_NS = 10_000_000


def differences(before: Snapshot, after: Snapshot, started_at: float) -> list[Entry]:
    """Created, modified and deleted entries, parents first.

    A name is only "created" or "deleted" if the listing that lacks it is complete. Where the baseline
    has a hole, an entry changed since the start is "touched": new or edited, nobody can tell.
    """
    entries: list[Entry] = []
    new_directories = set()
    started_ns = int(started_at * 1e9) - CLOCK_TICK_NS
    for directory, listing in after.listings.items():
        earlier = EMPTY if directory in new_directories else before.listings.get(directory, UNSEEN)
        if earlier == listing:
            continue
        old = unpack(earlier)
        for name, now in unpack(listing).items():
            was = old.pop(name, None)
            is_directory = stat.S_ISDIR(now[-1])
            change: Change | None
            if was is not None:
                change = _change(was, now)
                if change == "created":
                    entries += _deleted_below(before, directory + name + b"/")
            elif earlier.complete:
                change = "created"
            else:
                change = "touched" if max(now[2], now[3]) >= started_ns and not is_directory else None
            if change:
                entries.append(Entry(directory + name, change, *now))
                if is_directory and change == "created":
                    new_directories.add(directory + name + b"/")
        if listing.complete:
            for name, was in old.items():
                entries.append(Entry(directory + name, "deleted", *was))
                entries += _deleted_below(before, directory + name + b"/")
    return entries


def touched_within(snapshot: Snapshot, started_at: float, ended_at: float) -> list[Entry]:
    """Entries whose mtime lies in the window, ends included, to the microsecond."""
    first, last = round(started_at * 1e6), round(ended_at * 1e6)
    return [
        Entry(directory + name, "touched", *found)
        for directory, listing in snapshot.listings.items()
        for name, found in unpack(listing).items()
        if first <= found[2] // 1000 <= last
    ]


def without_ignored(scope: Scope, entries: list[Entry]) -> list[Entry]:
    """Drop what the ignore rules name, and git's own files. A repository cloned into a root stays."""
    git_suffix = b"/" + os.fsencode(GIT)
    entries = [
        entry
        for entry in entries
        if not entry.path.endswith(git_suffix) or (entry.change == "created" and entry.path != WORKSPACE_GIT)
    ]
    is_ignored = ignore_rule(scope)
    if is_ignored is None:
        return entries
    return [e for e in entries if not is_ignored(e.path + b"/" if stat.S_ISDIR(e.mode) else e.path)]


def _change(was: Stat, now: Stat) -> Change | None:
    if was == now:
        return None
    if stat.S_ISDIR(was[-1]) != stat.S_ISDIR(now[-1]):
        return "created"
    # A directory's times move with its children, which are reported themselves.
    if stat.S_ISDIR(now[-1]) and was[-1] == now[-1]:
        return None
    return "modified"


def _deleted_below(before: Snapshot, top: bytes) -> Iterator[Entry]:
    pending = [top] if top in before.listings else []
    while pending:
        directory = pending.pop()
        for name, was in unpack(before.listings[directory]).items():
            yield Entry(directory + name, "deleted", *was)
            if directory + name + b"/" in before.listings:
                pending.append(directory + name + b"/")
