"""How anything that was queued reaches its server: the SDK's journal and the hook's ledger both go this way.

Items have ids, so two senders or a second try do no harm. A queue drops an item only once `deliver` returns.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import APIError, UnreachableError

BATCH_ITEMS = 5000
# Each refusal costs a request, so after one the rest goes in parts of this size.
_ITEMS_AFTER_REFUSAL = 200
_LONGEST_HOLD_SECONDS = 3600
# For a home that cannot be written.
_holds: dict[Path, float] = {}

# `receipts` and `turns`, each item as JSON.
Body = dict[str, list[bytes]]
# Is told of an item that the server will never take. What it returns is sent in its place.
OnRefusal = Callable[[bytes, APIError], bytes | None]


class HeldError(UnreachableError):
    """The server has asked for a pause, which is not over."""


def deliver(connection: Connection, body: Body, on_refusal: OnRefusal, size: int = BATCH_ITEMS) -> int:
    """Sends everything, in batches, and returns how many receipts were accepted. Raises if some must wait."""
    accepted = 0
    for at in range(0, max(map(len, body.values())), size):
        part = {name: items[at : at + size] for name, items in body.items()}
        while any(part.values()) and (smaller := _post(connection, part, on_refusal)):
            if smaller < max(map(len, part.values())):
                accepted += deliver(connection, part, on_refusal, smaller)
                break
        else:
            accepted += len(part["receipts"])
    return accepted


def _post(connection: Connection, body: Body, on_refusal: OnRefusal) -> int | None:
    """None if all was taken. Else the size to try next, with any refused item replaced or removed."""
    lists = (b'"%s":[%s]' % (name.encode(), b",".join(items)) for name, items in body.items())
    try:
        reply = connection.request("POST", "/api/v1/receipts", body=b"{%s}" % b",".join(lists))
    except APIError as error:
        items, index = body.get(error.details.get("list", "receipts"), []), error.details.get("index", -1)
        if error.status == 413 and (size := max(map(len, body.values()))) > 1:
            return size // 2
        if error.status == 413 and error.code != "UNEXPECTED_REPLY":
            items, index = max(body.values(), key=lambda items: len(b"".join(items))), 0
        elif error.status not in (400, 403) or index not in range(len(items)):
            raise
        if _is_only_early(error, items[index]):
            raise
        items[index : index + 1] = filter(None, [on_refusal(items[index], error)])
        return _ITEMS_AFTER_REFUSAL
    # A captive portal or another program can answer 200 too.
    if not isinstance(reply, dict) or "accepted" not in reply:
        raise APIError(200, "UNEXPECTED_REPLY", "The server did not answer as ACR does.")
    return None


def _is_only_early(error: APIError, item: bytes) -> bool:
    """This machine's clock is ahead of the server's, which will take the item in time."""
    fields = json.loads(item)
    return "ahead of the server's clock" in error.message and bool(
        fields.get("interaction", fields)["request_timestamp_ms"] <= time.time() * 1000
    )


@contextmanager
def unless_held(connection: Connection) -> Iterator[None]:
    """A `Retry-After` too long to wait out holds for the whole home. An empty file's time is its end."""
    line = f"{connection.remote_url} {connection.destination}".encode(errors="replace")
    mark = connection.home_path / f"hold-{hashlib.sha256(line).hexdigest()[:16]}"
    until = _holds.get(mark, 0)
    with suppress(OSError):
        until = mark.stat().st_mtime
    # Any longer, and the clock has been set back.
    if 0 < (left := until - time.time()) <= _LONGEST_HOLD_SECONDS:
        raise HeldError(f"The ACR server asked not to be sent more for {int(left) + 1} s.")
    try:
        yield
    except APIError as error:
        if isinstance(seconds := error.details.get("retry_after"), int):
            until = _holds[mark] = time.time() + min(seconds, _LONGEST_HOLD_SECONDS)
            with suppress(OSError):
                mark.touch(0o600)
                os.utime(mark, (until, until))
        raise
