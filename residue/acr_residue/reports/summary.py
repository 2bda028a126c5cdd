"""What a caller sees of a report: groups, totals and a verdict. Aliases only, never exact paths."""

import hashlib
import heapq
import stat
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from acr_residue.errors import AccessDeniedError, ResidueError
from acr_residue.files.scope import parent_of, shown
from acr_residue.model.records import Change, Claim, Entry, Level, Port, Report, ReportStatus, Running, State
from acr_residue.model.requests import GetReport, Kind
from acr_residue.processes.attribution import claims_naming

SCHEMA_VERSION = "agent-residue-report/2.0"
MAX_LINKS = 128
STILL_THERE = (State.PRESENT, State.CHANGED_SINCE_REPORT, State.ACTIVE_REFERENCE)
REASONS = {
    "created": "absent_from_baseline",
    "modified": "differs_from_baseline",
    "deleted": "missing_since_baseline",
    "touched": "modified_in_window",
}
CLEANUP_CONFLICT = "cleanup was attempted, but this is still there"

Verdict = Literal["CLEAN", "RESIDUE_REMAINS", "UNCERTAIN"]


class ProcessView(Struct):
    pid: int
    name: str
    created_at: datetime
    parent_pid: int


class Group(Struct, kw_only=True, omit_defaults=True):
    id: str
    kind: Kind
    path: str | None = None
    change: Change | None = None
    process: ProcessView | None = None
    port: Port | None = None
    evidence_level: Level
    current_status: str
    reason: str
    descendant_count: int
    aggregate_size_bytes: int
    sample_paths: list[str] = []
    new_in_revision: int = 0
    event_ids: list[str] = []
    receipt_ids: list[str] = []
    conflicts: list[str] = []


class Uncounted(Struct, omit_defaults=True):
    path: str
    size_bytes: int | None = None


class Totals(Struct):
    """The first four are what is left behind. The rest count entries that were not the task's to remove."""

    files: int = 0
    directories: int = 0
    processes: int = 0
    ports: int = 0
    size_bytes: int = 0
    modified: int = 0
    deleted: int = 0
    touched: int = 0
    unknown: int = 0


class Summary(Struct, kw_only=True, omit_defaults=True):
    schema_version: str
    report_id: str
    task_id: str
    observation_mode: str
    status: ReportStatus
    verdict: Verdict
    created_at: datetime
    revision: int
    latest_revision: int
    digest: str
    previous_digest: str | None = None
    roots: list[str]
    ignore: list[str] = []
    totals: Totals
    excluded: dict[str, int] = {}
    # Neither kind bears on the status or the verdict. Each list stops at the page's limit.
    cache_total: int = 0
    caches: list[Uncounted] = []
    shared_temp_total: int = 0
    shared_temp: list[Uncounted] = []
    candidate_total: int
    candidates: list[Group]
    next_cursor: str | None = None
    limitations: list[str] = []
    owner_handle: str | None = None


@dataclass(slots=True)
class _Cluster:
    index: int
    traits: tuple[object, ...]
    descendants: list[Entry] = field(default_factory=list)


def moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


def process_view(running: Running) -> ProcessView:
    return ProcessView(running.key[0], running.name, moment(running.created_at), running.parent_pid)


def candidate_id(report: Report, candidate: Entry | Running) -> str:
    if isinstance(candidate, Entry):
        prefix, identity = "retro" if report.task.origin == "retrospective" else "fs", candidate.path
    else:
        port = candidate.port
        listener = (port.protocol, port.address, port.number) if port else ()
        prefix, identity = _kind(candidate), repr((*candidate.key, *listener)).encode()
    return f"{prefix}-{hashlib.sha256(report.report_id.encode() + identity).hexdigest()[:24]}"


def find_candidate(report: Report, wanted: str) -> Entry | Running:
    candidates = report.running if wanted.startswith(("process-", "port-")) else report.entries
    for candidate in candidates:
        if candidate_id(report, candidate) == wanted:
            return candidate
    raise AccessDeniedError


class View:
    """One revision of a report, by default the latest."""

    def __init__(self, report: Report, number: int | None = None) -> None:
        if number is None:
            number = len(report.revisions) - 1
        if not 0 <= number < len(report.revisions):
            raise AccessDeniedError
        self.scope = report.task.scope
        self._report = report
        self._number = number
        self._revision = report.revisions[number]
        self._entry_counts = [len(revision.entry_states) for revision in report.revisions]
        self._running_counts = [len(revision.running_states) for revision in report.revisions]
        self._claims: dict[bytes, list[Claim]] = defaultdict(list)
        for claim in report.task.claims:
            for output in claim.outputs:
                self._claims[output].append(claim)

    def summary(self, query: GetReport | None = None) -> Summary:
        query = query or GetReport()
        report, revision = self._report, self._revision
        running, clusters = self._running(query), self._clusters(query)
        count = len(running) + len(clusters)
        start = self._offset(query.cursor)
        stop = start + query.limit
        # Processes and ports have no path, so they sort first.
        page = running[start:stop]
        page += map(self._group, clusters[max(start - len(running), 0) : max(stop - len(running), 0)])
        totals = self.totals()
        return Summary(
            schema_version=SCHEMA_VERSION,
            report_id=report.report_id,
            task_id=report.task.task_id,
            observation_mode=report.task.mode,
            status=report.status,
            verdict=_verdict(totals, revision.limitations),
            created_at=moment(revision.created_at),
            revision=self._number,
            latest_revision=len(report.revisions) - 1,
            digest=revision.digest,
            previous_digest=report.revisions[self._number - 1].digest if self._number else None,
            roots=[shown(root.alias) for root in report.task.scope.roots],
            ignore=report.task.scope.ignore,
            totals=totals,
            excluded=revision.excluded,
            cache_total=len(revision.caches),
            caches=[Uncounted(shown(one.path), one.size) for one in revision.caches[: query.limit]],
            shared_temp_total=len(revision.arrivals),
            shared_temp=[Uncounted(shown(one.path), one.size) for one in revision.arrivals[: query.limit]],
            candidate_total=count,
            candidates=page,
            next_cursor=f"{self._number}:{stop}" if stop < count else None,
            limitations=revision.limitations,
        )

    def totals(self) -> Totals:
        totals = Totals()
        states = self._revision.entry_states
        for entry, state in zip(self._report.entries, states, strict=False):
            if state not in STILL_THERE:
                totals.deleted += state == State.NO_LONGER_PRESENT and entry.change in ("deleted", "modified")
            elif entry.change != "created":
                totals.touched += entry.change == "touched"
                totals.modified += entry.change != "touched"
            elif stat.S_ISDIR(entry.mode):
                totals.directories += 1
            else:
                totals.files += 1
                totals.size_bytes += entry.size
        active = self.active()
        totals.ports = sum(running.port is not None for running in active)
        totals.processes = len(active) - totals.ports
        totals.unknown = (states + self._revision.running_states).count(State.UNKNOWN)
        return totals

    def is_partial(self) -> bool:
        return bool(self._revision.limitations)

    def active(self) -> list[Running]:
        pairs = zip(self._report.running, self._revision.running_states, strict=False)
        return [running for running, state in pairs if state == State.ACTIVE_REFERENCE]

    def _offset(self, cursor: str | None) -> int:
        if not cursor:
            return 0
        number, _, offset = cursor.partition(":")
        if number != str(self._number) or not offset.isdecimal() or len(offset) > 12:
            raise ResidueError(f"the cursor is not one of revision {self._number}; pass its revision too")
        return int(offset)

    def _running(self, query: GetReport) -> list[Group]:
        if query.group_id or query.change:
            return []
        groups = []
        for index, state in enumerate(self._revision.running_states):
            running = self._report.running[index]
            if query.kind not in (None, _kind(running)) or query.current_status not in (
                None,
                State(state).name,
            ):
                continue
            group = Group(
                id=candidate_id(self._report, running),
                kind=_kind(running),
                process=process_view(running),
                port=running.port,
                evidence_level=running.level,
                current_status=State(state).name,
                reason=running.reason,
                descendant_count=0,
                aggregate_size_bytes=0,
                new_in_revision=bisect_right(self._running_counts, index),
            )
            claims = claims_naming(self._report.task.claims, running.key[0], running.created_at)
            groups.append(_linked(group, claims, state))
        return groups

    def _clusters(self, query: GetReport) -> list[_Cluster]:
        """A directory absorbs the descendants that are like it and have no conflict."""
        entries, states = self._report.entries, self._revision.entry_states
        clusters = []
        absorbing: dict[bytes, _Cluster] = {}
        for index in self._selected(query):
            entry, state = entries[index], states[index]
            claims = self._claims.get(entry.path)
            traits = (entry.change, state, _level(entry, claims), index >= self._entry_counts[0])
            cluster = absorbing.get(parent_of(entry.path))
            if cluster and cluster.traits == traits and not (claims and _has_conflict(claims, state)):
                cluster.descendants.append(entry)
            else:
                cluster = _Cluster(index, traits)
                clusters.append(cluster)
            if stat.S_ISDIR(entry.mode):
                absorbing[entry.path + b"/"] = cluster
        return sorted(clusters, key=lambda cluster: entries[cluster.index].path)

    def _selected(self, query: GetReport) -> list[int]:
        entries, states = self._report.entries, self._revision.entry_states
        selected = list(range(len(states)))
        if query.group_id:
            opened = find_candidate(self._report, query.group_id)
            if not isinstance(opened, Entry) or not stat.S_ISDIR(opened.mode):
                raise ResidueError("only a directory can be opened")
            selected = [index for index in selected if entries[index].path.startswith(opened.path + b"/")]
        if query.kind:
            selected = [index for index in selected if _kind(entries[index]) == query.kind]
        if query.change:
            selected = [index for index in selected if entries[index].change == query.change]
        if query.current_status:
            selected = [index for index in selected if states[index] == State[query.current_status]]
        return selected

    def _group(self, cluster: _Cluster) -> Group:
        entry, state = self._report.entries[cluster.index], self._revision.entry_states[cluster.index]
        claims = self._claims.get(entry.path, [])
        members = (entry, *cluster.descendants)
        group = Group(
            id=candidate_id(self._report, entry),
            kind=_kind(entry),
            path=shown(entry.path),
            change=entry.change,
            evidence_level=_level(entry, claims),
            current_status=State(state).name,
            reason=REASONS[entry.change],
            descendant_count=len(cluster.descendants),
            aggregate_size_bytes=sum(member.size for member in members if not stat.S_ISDIR(member.mode)),
            sample_paths=[shown(path) for path in heapq.nsmallest(3, (e.path for e in cluster.descendants))],
            new_in_revision=bisect_right(self._entry_counts, cluster.index),
        )
        return _linked(group, claims, state)


def _kind(candidate: Entry | Running) -> Kind:
    if isinstance(candidate, Entry):
        return "directory" if stat.S_ISDIR(candidate.mode) else "file"
    return "port" if candidate.port else "process"


def _level(entry: Entry, claims: list[Claim] | None) -> Level:
    if entry.change != "touched":
        return "BASELINE_OBSERVED"
    if not claims:
        return "UNATTRIBUTED"
    return "RECEIPT_BOUND" if any(claim.receipt_id for claim in claims) else "EVENT_BOUND"


def _has_conflict(claims: list[Claim], state: int) -> bool:
    return state in STILL_THERE and any(claim.type == "cleanup_attempted" for claim in claims)


def _linked(group: Group, claims: list[Claim], state: int) -> Group:
    group.event_ids = list(dict.fromkeys(claim.event_id for claim in claims))[:MAX_LINKS]
    group.receipt_ids = list(dict.fromkeys(c.receipt_id for c in claims if c.receipt_id))[:MAX_LINKS]
    group.conflicts = [CLEANUP_CONFLICT] if _has_conflict(claims, state) else []
    return group


def _verdict(totals: Totals, limitations: list[str]) -> Verdict:
    """Edits and deletions do not count: else the way to CLEAN would be to remove the user's own files."""
    if totals.files or totals.directories or totals.processes or totals.ports:
        return "RESIDUE_REMAINS"
    return "UNCERTAIN" if limitations or totals.unknown or totals.touched else "CLEAN"
