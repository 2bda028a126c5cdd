"""What a host's `events.reduce` gives, as the spool holds it."""

from typing import Annotated, Any

from msgspec import Meta, Struct

HashedId = Annotated[str, Meta(pattern="^[a-z]+_[0-9a-f]{16}$")]


class Event(Struct, gc=False):
    """A line of the spool: a finished receipt, or what a hook saw of a call."""

    v: int
    receipt: dict[str, Any] | None = None
    host: str = ""
    at: int = 0
    label: str | None = None
    folders: str | None = None
    is_id_loose: bool = False
    # The hash of the transcript's path.
    transcript: str | None = None
    # From here on, the fields come from the host's `events.reduce`.
    id: HashedId | None = None
    session: HashedId | None = None
    subagent: str | None = None
    project: str | None = None
    # In Claude Code's names, with the `detail` that `acr_sdk.contracts.tools.describe_tool` takes.
    tool: str = ""
    detail: str | None = None
    # None when the call starts.
    status: str | None = None
    error_code: str | None = None
    duration: int | None = None
    is_background: bool = False
    is_piped: bool = False
    timeout: int | None = None
    # 1 or 0, since the spool leaves False out.
    can_prompt: int | None = None
    is_prompted: bool = False
    match_key: str | None = None
    # On an event without an id: the tool's full name, which the host leaves out of the call's own events.
    stands_for: str | None = None
    # Shared by a call's end and an event without an id that has a truer duration (see `measures`).
    measure_key: str | None = None
    # From start to end, where that is more than `duration`.
    span: int | None = None
    # The call's turn has come, however long ago the model asked for it.
    is_ready: bool = False
