"""What is stored: format 1. A later release must still read all of this, so add fields with defaults.

Paths are bytes, because file names need not be valid text. Outside `Scope` they are aliases,
such as `workspace://build/a.o`. Times are seconds since the epoch.
"""

from enum import IntEnum
from typing import Literal

from msgspec import Struct

# "touched" is new or edited: with no baseline there, nobody can tell which.
Change = Literal["created", "modified", "deleted", "touched"]
Level = Literal["BASELINE_OBSERVED", "RECEIPT_BOUND", "EVENT_BOUND", "INFERRED", "UNATTRIBUTED"]
Origin = Literal["task", "session", "run", "retrospective"]
ReportStatus = Literal[
    "NO_CANDIDATES_OBSERVED", "REVIEW_REQUIRED", "PARTIAL_EVIDENCE", "OBSERVATION_FAILED", "INTERRUPTED_TASK"
]
# A PID and its start time (see `process_table.birth`): a PID alone gets reused.
ProcessKey = tuple[int, int]


class State(IntEnum):
    """A candidate's `current_status`. Each revision stores one byte of it for each candidate."""

    PRESENT = 0
    CHANGED_SINCE_REPORT = 1  # Inode, size, mode, mtime or ctime differs; at first sight, from the baseline.
    ACTIVE_REFERENCE = 2  # The same process runs, or still listens there.
    NO_LONGER_PRESENT = 3
    UNKNOWN = 4
    NOW_TRACKED = 5


class Root(Struct, frozen=True):
    alias: bytes
    path: bytes
    inode: int


class Scope(Struct):
    roots: list[Root]
    ignore: list[str]
    max_entries: int
    max_seconds: float
    # The system's temporary folder, unless a root holds it. See `files.temp`.
    shared_temp: bytes | None = None


class Listing(Struct, array_like=True, frozen=True, gc=False):
    """One directory: NUL-separated names, and one packed `scan.STAT` for each."""

    names: bytes
    stats: bytes
    complete: bool


class Snapshot(Struct):
    """Listings by alias (ending in a slash), parents first. A directory that was not read is absent."""

    listings: dict[bytes, Listing] = {}
    # Each git work tree, with the commit it was on (empty if none).
    repositories: dict[bytes, str] = {}
    limitations: list[str] = []
    shared_names: set[bytes] | None = None


class Entry(Struct, array_like=True, gc=False):
    path: bytes
    change: Change
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int
    mode: int


class Apart(Struct, array_like=True):
    """Something that is listed but is no candidate. A directory's path ends in a slash."""

    path: bytes
    size: int | None = None


class Port(Struct, frozen=True):
    protocol: Literal["tcp", "udp"]
    address: str
    number: int


class Running(Struct):
    """A process or, with `port`, one of its listeners."""

    key: ProcessKey
    name: str
    created_at: float
    parent_pid: int
    reason: str
    level: Level
    port: Port | None = None


class Claim(Struct):
    """The part of an event that bears on evidence."""

    event_id: str
    type: str
    outputs: list[bytes]
    receipt_id: str | None = None
    process: tuple[int, float] | None = None


class Permit(Struct):
    """What an executor may append, and until when."""

    event_types: list[str]
    root_aliases: list[bytes]
    expires_at: float


class Mailbox(Struct):
    """An executor's own record. It holds no exact path, and nothing else of the task."""

    permit: Permit
    claims: list[Claim] = []


class Delegation(Struct):
    handle: str
    permit: Permit


class Bystanders(Struct):
    """The processes that were there when the task began."""

    alive: set[ProcessKey] = set()
    lineage: set[ProcessKey] = set()
    host: ProcessKey | None = None


class Task(Struct):
    observation_id: str
    task_id: str
    mode: str
    origin: Origin
    scope: Scope
    started_at: float
    # Only a retrospective task has a window with an end.
    ended_at: float | None = None
    bystanders: Bystanders | None = None
    claims: list[Claim] = []
    delegations: list[Delegation] = []


class Revision(Struct):
    """The states of the report's first `len(entry_states)` entries, and likewise of its processes."""

    created_at: float
    entry_states: bytes
    running_states: bytes
    limitations: list[str]
    excluded: dict[str, int]
    digest: str = ""
    caches: list[Apart] = []
    # By name in `Scope.shared_temp`.
    arrivals: list[Apart] = []


class Report(Struct):
    """All three lists only ever grow, so an earlier revision never changes."""

    report_id: str
    task: Task
    status: ReportStatus
    entries: list[Entry] = []
    running: list[Running] = []
    revisions: list[Revision] = []
