"""The arguments of every operation. They give both the validation and the MCP tools' schemas."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

from acr_residue.model.records import Change

EventType = Literal[
    "command_started",
    "command_completed",
    "process_started",
    "process_exited",
    "artifact_declared",
    "test_phase_started",
    "test_phase_completed",
    "cleanup_attempted",
]
Kind = Literal["file", "directory", "process", "port"]
StateName = Literal[
    "PRESENT", "CHANGED_SINCE_REPORT", "ACTIVE_REFERENCE", "NO_LONGER_PRESENT", "UNKNOWN", "NOW_TRACKED"
]
Id = Annotated[str, Meta(min_length=1, max_length=256)]
PathText = Annotated[str, Meta(min_length=1, max_length=4096)]
Time = Annotated[datetime, Meta(tz=True, description="RFC 3339, such as 2026-01-31T09:00:00Z")]


class Strict(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class NamedProcess(Strict, kw_only=True):
    pid: Annotated[int, Meta(ge=1, lt=2**32)]
    created_at: Time


class Event(Strict, kw_only=True):
    """Links candidates to a command or receipt, and never adds or removes a file candidate.

    Times are in UTC, and event_id is unique in its batch. Paths or aliases lie in the roots, and outputs may
    be relative. cleanup_attempted marks an output that is still there with a conflict.
    """

    schema_version: Literal["agent-task-event/2.0"]
    task_id: Id
    event_id: Id
    type: EventType
    timestamp: Time
    working_directory: Annotated[str, Meta(max_length=4096)] | None = None
    command_fingerprint: Annotated[str, Meta(pattern="^sha256:[0-9a-f]{64}$", max_length=71)] | None = None
    exit_code: int | None = None
    process: NamedProcess | None = None
    declared_outputs: Annotated[list[PathText], Meta(max_length=128)] = []
    receipt_id: Annotated[str, Meta(max_length=256)] | None = None


Events = Annotated[list[Event], Meta(max_length=1000)]


class ScopeRequest(Strict, kw_only=True):
    task_id: Id
    workspace: Annotated[str, Meta(description="The project directory. Not the home directory or above.")]
    temp_roots: Annotated[list[str], Meta(description="Other existing directories the task writes to")] = []
    ignore: Annotated[list[str], Meta(description="Patterns in .gitignore syntax to leave out")] = []
    max_entries: Annotated[int, Meta(ge=1, le=10**9, description="Entries that one scan may read")] | None = (
        None
    )
    max_seconds: Annotated[float, Meta(gt=0, le=86400, description="Time one scan may take")] | None = None


class Begin(ScopeRequest, kw_only=True):
    observation_mode: Literal["GUIDED", "MANAGED", "RETROSPECTIVE"] = "GUIDED"
    recovery_profile: Annotated[
        Literal["RECOVERABLE", "EPHEMERAL"],
        Meta(description="An EPHEMERAL task has no handle, and ends with its MCP connection"),
    ] = "RECOVERABLE"


class Access(Strict, kw_only=True):
    owner_handle: Annotated[str, Meta(description="The secret that begin returned")] | None = None
    observation_id: Annotated[str, Meta(description="Instead, for an EPHEMERAL task only")] | None = None
    report_id: Annotated[str, Meta(description="Ignored")] | None = None


class Append(Access, kw_only=True):
    events: Events
    executor_handle: str | None = None


class GetReport(Access, kw_only=True):
    revision: Annotated[int, Meta(description="0 is the report at the end; each verify adds one")] = 0
    cursor: Annotated[str, Meta(description="The previous page's next_cursor")] | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    group_id: Annotated[str, Meta(description="Open this directory and list what is in it")] | None = None
    kind: Kind | None = None
    change: Change | None = None
    current_status: StateName | None = None


class Delegate(Access, kw_only=True):
    expires_at: Time
    allowed_event_types: Annotated[list[EventType], Meta(description="Empty allows every type")]
    allowed_root_aliases: Annotated[
        list[str], Meta(description="Such as workspace:// or temp://0/. Empty allows no path")
    ]


class Resolve(Access, kw_only=True):
    candidate_id: str


class Grant(Strict, kw_only=True):
    scope: ScopeRequest
    started_at: Time
    ended_at: Time
    events: Events = []


class Inspect(Strict, kw_only=True):
    grant_handle: Annotated[str, Meta(description="Instead of scope and the two times")] | None = None
    scope: ScopeRequest | None = None
    started_at: Time | None = None
    ended_at: Time | None = None
    events: Events = []


def schema_of(request: type[Struct]) -> Any:
    schema = json.schema(request)
    return _inlined(schema, schema["$defs"])


def _inlined(node: Any, definitions: dict[str, Any]) -> Any:
    """A tool's schema must be an object at the top, and not every host follows references."""
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(definitions[node["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in node.items() if key != "title"}
