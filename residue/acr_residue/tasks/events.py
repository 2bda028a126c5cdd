"""Checks a batch of events, all or nothing, and reduces each to a claim."""

import os
import posixpath
from collections.abc import Callable
from datetime import timedelta

from acr_residue.errors import ResidueError
from acr_residue.files.scope import WORKSPACE, alias_of, exact_path
from acr_residue.model.records import Claim, Permit, Task
from acr_residue.model.requests import Event

MAX_CLAIMS = 100_000


def owner_claims(task: Task, events: list[Event]) -> list[Claim]:
    def inside(path: str) -> bytes:
        # A declared symlink keeps its own name, but must not lead out of the roots either.
        directory, name = os.path.split(os.path.normpath(path))
        alias = alias_of(task.scope, os.path.join(os.path.realpath(directory), name))
        target = alias_of(task.scope, os.path.realpath(path))
        if target is None:
            raise ResidueError("a path is outside the declared roots")
        return alias or target

    def exact(path: str) -> str:
        if any(os.fsencode(path).startswith(root.alias) for root in task.scope.roots):
            return exact_path(task.scope, os.fsencode(path))
        if "://" in path:
            raise ResidueError("a path has an alias that is not one of the declared roots")
        return path

    def outputs(event: Event) -> list[bytes]:
        if event.task_id != task.task_id:
            raise ResidueError("task_id is not the task's")
        base = exact(event.working_directory or WORKSPACE.decode())
        if not os.path.isabs(base):
            raise ResidueError("working_directory must be absolute")
        inside(base)
        return [inside(os.path.join(base, exact(output))) for output in event.declared_outputs]

    return _claims(events, outputs)


def executor_claims(permit: Permit, events: list[Event]) -> list[Claim]:
    def permitted(path: str) -> bytes:
        alias = os.fsencode(path)
        root = next((root for root in permit.root_aliases if alias.startswith(root)), None)
        if root is None or ".." in path.replace("\\", "/").split("/"):
            raise ResidueError("a path is not under a permitted root alias")
        return root + posixpath.normpath(b"/" + alias.removeprefix(root)).lstrip(b"/")

    def outputs(event: Event) -> list[bytes]:
        if permit.event_types and event.type not in permit.event_types:
            raise ResidueError(f"this executor may not send {event.type}")
        if event.working_directory:
            permitted(event.working_directory)
        return [permitted(output) for output in event.declared_outputs]

    return _claims(events, outputs)


def within_permit(permit: Permit, claim: Claim) -> bool:
    """The owner's own check at the end, since an executor holds the key to its mailbox."""
    allowed_type = not permit.event_types or claim.type in permit.event_types
    return allowed_type and all(output.startswith(tuple(permit.root_aliases)) for output in claim.outputs)


def extend(claims: list[Claim], batch: list[Claim]) -> None:
    if len(claims) + len(batch) > MAX_CLAIMS:
        raise ResidueError(f"a task takes at most {MAX_CLAIMS:,} events from one sender")
    claims += batch


def _claims(events: list[Event], outputs: Callable[[Event], list[bytes]]) -> list[Claim]:
    claims: dict[str, Claim] = {}
    for index, event in enumerate(events):
        try:
            _check(event)
            if event.event_id in claims:
                raise ResidueError("event_id is repeated in this batch")
            process = (event.process.pid, event.process.created_at.timestamp()) if event.process else None
            claims[event.event_id] = Claim(
                event.event_id, event.type, outputs(event), event.receipt_id or None, process
            )
        except ResidueError as error:
            raise ResidueError(f"events[{index}]: {error}; the whole batch was refused") from None
    return list(claims.values())


def _check(event: Event) -> None:
    if event.timestamp.utcoffset() != timedelta(0):
        raise ResidueError("timestamp must be in UTC")
    if any(len(text.encode()) > 256 for text in (event.task_id, event.event_id, event.receipt_id or "")):
        raise ResidueError("an id is longer than 256 bytes")
    if any("\0" in path for path in (event.working_directory or "", *event.declared_outputs)):
        raise ResidueError("a path holds a NUL")
