"""Turns what is there now into a report, or into its next revision."""

import hashlib
import os
import secrets
import stat
import time
from dataclasses import dataclass, field

import msgspec

from acr_residue.files import caches, changes, git, temp
from acr_residue.files.scan import stat_of, take_snapshot
from acr_residue.files.scope import WORKSPACE, parent_of, reached_directly, root_state, shown
from acr_residue.model.records import (
    Apart,
    Entry,
    Report,
    ReportStatus,
    Revision,
    Scope,
    Snapshot,
    State,
    Task,
)
from acr_residue.processes.attribution import Attribution
from acr_residue.processes.process_table import running_state

FIRST_STATES = {
    "created": State.PRESENT,
    "touched": State.PRESENT,
    "modified": State.CHANGED_SINCE_REPORT,
    "deleted": State.NO_LONGER_PRESENT,
}
NO_BASELINE = "there was no baseline: modification times cannot show who changed a file, or what was deleted"


@dataclass
class FileEvidence:
    entries: list[Entry] = field(default_factory=list)
    tracked: set[bytes] = field(default_factory=set)
    limitations: list[str] = field(default_factory=list)
    excluded: dict[str, int] = field(default_factory=dict)
    caches: list[Apart] = field(default_factory=list)
    arrivals: list[Apart] = field(default_factory=list)
    lost_root: bool = False


def take_baseline(scope: Scope) -> Snapshot:
    snapshot = take_snapshot(scope, scope.roots, "at the start")
    git.note_commits(scope, snapshot)
    snapshot.shared_names = temp.names_in(scope.shared_temp)
    return snapshot


def look_at_files(task: Task, baseline: Snapshot | None) -> FileEvidence:
    """The slow part of an end or a verify. It needs no lock on the store."""
    scope, evidence = task.scope, FileEvidence()
    states = {root: root_state(root) for root in scope.roots}
    snapshot = take_snapshot(scope, [root for root in scope.roots if states[root] == "same"], "afterwards")
    for root, state in states.items():
        if state == "missing" and root.alias != WORKSPACE:
            snapshot.listings[root.alias] = changes.EMPTY  # Removing a temp root is ordinary cleanup.
        elif state != "same":
            evidence.lost_root = True
            evidence.limitations.append(f"the root {shown(root.alias)} is {state}")
    if baseline is None:
        entries = changes.touched_within(snapshot, task.started_at, task.ended_at or time.time())
        evidence.limitations.append(NO_BASELINE)
    else:
        entries = changes.differences(baseline, snapshot, task.started_at)
        evidence.limitations += baseline.limitations
        evidence.arrivals = temp.arrivals(scope, baseline)
    entries = changes.without_ignored(scope, entries)
    evidence.tracked, git_limitations = git.tracked_paths(scope, baseline or snapshot, entries)
    evidence.limitations += snapshot.limitations + git_limitations
    untracked = [entry for entry in entries if entry.path not in evidence.tracked]
    evidence.entries, evidence.caches = caches.set_apart(untracked)
    if tracked := sum(entry.path in evidence.tracked and not stat.S_ISDIR(entry.mode) for entry in entries):
        evidence.excluded["tracked_files"] = tracked
    return evidence


def first_report(task: Task, files: FileEvidence, interrupted: bool = False) -> Report:
    report = Report(f"report-{secrets.token_hex(12)}", task, "OBSERVATION_FAILED")
    if files.lost_root:
        _append(report, Revision(time.time(), b"", b"", files.limitations, {}), [])
        return report
    add_revision(report, files)
    report.status = _status(report, interrupted)
    return report


def add_revision(report: Report, files: FileEvidence) -> None:
    """Look again at every candidate so far, and add those that have appeared since."""
    lookup = EntryLookup(report.task.scope)
    entry_states = bytes(lookup.state(entry, files.tracked) for entry in report.entries)
    running_states = bytes(running_state(running) for running in report.running)
    limitations = list(files.limitations)
    if unknown := (entry_states + running_states).count(State.UNKNOWN):
        limitations.append(f"{unknown:,} of the candidates could not be looked up, and may still be there")

    known_paths = {entry.path for entry in report.entries}
    # A file that was there at the start, then edited, then removed is already listed once.
    new_entries = [entry for entry in files.entries if entry.path not in known_paths]
    report.entries += new_entries
    entry_states += bytes([FIRST_STATES[entry.change] for entry in new_entries])

    known = {(running.key, running.port) for running in report.running}
    attribution = Attribution(report.task, report.entries, {key for key, _ in known})
    new_running = [running for running in attribution.running() if (running.key, running.port) not in known]
    report.running += new_running
    running_states += bytes([State.ACTIVE_REFERENCE] * len(new_running))

    excluded = files.excluded | dict(attribution.excluded)
    limitations += attribution.limitations
    revision = Revision(time.time(), entry_states, running_states, limitations, excluded, caches=files.caches)
    # What has reached the shared folder since the end cannot be the task's.
    at_end = {one.path for one in (report.revisions[0].arrivals if report.revisions else files.arrivals)}
    revision.arrivals = [one for one in files.arrivals if one.path in at_end]
    _append(report, revision, [new_entries, new_running])


class EntryLookup:
    """Looks again at reported entries. Only "no such file" counts as gone."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._directories: dict[bytes, str | None] = {}

    def path(self, entry: Entry) -> str | None:
        """Its exact path, or None if a replaced root or a symlink now leads elsewhere."""
        parent = parent_of(entry.path)
        if parent not in self._directories:
            self._directories[parent] = reached_directly(self._scope, parent)
        directory = self._directories[parent]
        return directory and directory + os.sep + os.fsdecode(entry.path[len(parent) :])

    def state(self, entry: Entry, tracked: set[bytes]) -> State:
        path = self.path(entry)
        if path is None:
            return State.UNKNOWN
        try:
            now = stat_of(os.lstat(path))
        except (FileNotFoundError, NotADirectoryError):
            return State.NO_LONGER_PRESENT
        except OSError:
            return State.UNKNOWN
        if entry.path in tracked:
            return State.NOW_TRACKED
        if stat.S_ISDIR(entry.mode):
            is_same = (now[0], now[-1]) == (entry.inode, entry.mode)
        else:
            is_same = now == (entry.inode, entry.size, entry.mtime_ns, entry.ctime_ns, entry.mode)
        return State.PRESENT if is_same else State.CHANGED_SINCE_REPORT


def _append(report: Report, revision: Revision, added: list[object]) -> None:
    previous = report.revisions[-1].digest if report.revisions else report.report_id
    revision.digest = (
        "sha256:" + hashlib.sha256(msgspec.msgpack.encode([previous, revision, added])).hexdigest()
    )
    report.revisions.append(revision)


def _status(report: Report, interrupted: bool) -> ReportStatus:
    if interrupted:
        return "INTERRUPTED_TASK"
    if report.revisions[0].limitations:
        return "PARTIAL_EVIDENCE"
    return "REVIEW_REQUIRED" if report.entries or report.running else "NO_CANDIDATES_OBSERVED"
