"""Sends the ledger's queued batches. Receipts have ids, so two senders or a second try do no harm."""

import sqlite3

import msgspec

from acr_hook.ledger.database import set_aside, transaction, write_note
from acr_hook.ledger.store import BATCH_ITEMS, decode_batch
from acr_hook.percall.files import now_ms
from acr_hook.shipping.resending import without_reported
from acr_hook.shipping.sharing import Sharing
from acr_sdk.connection import Connection
from acr_sdk.errors import APIError

Body = dict[str, list[object]]
# Each refusal costs a request, so after one the rest goes in parts of this size.
_ITEMS_AFTER_REFUSAL = 200


def send_all(connection: Connection, db: sqlite3.Connection) -> tuple[int, int]:
    """Returns how many receipts were accepted, and how many items were set aside."""
    shipped = refused_count = 0
    # What arrives while we send waits for the next run, so a busy spool cannot keep a reader waiting.
    (last,) = db.execute("SELECT coalesce(max(number), 0) FROM outbox").fetchone()
    while True:
        numbers, body = _next_body(db, last, Sharing(connection, db))
        if not numbers:
            return shipped, refused_count
        refused: list[tuple[object, str]] = []
        shipped += _send(connection, body, refused)
        with transaction(db):
            for item, reason in refused:
                set_aside(db, msgspec.json.encode(item).decode(), reason)
            db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])
            write_note(db, "send_error", None)
        refused_count += len(refused)


def _next_body(db: sqlite3.Connection, last: int, sharing: Sharing) -> tuple[list[int], Body]:
    receipts: list[object] = []
    turns: list[object] = []
    numbers: list[int] = []
    while max(len(receipts), len(turns)) < BATCH_ITEMS:
        row = db.execute(
            "SELECT number, batch FROM outbox WHERE number > ? AND number <= ? ORDER BY number LIMIT 1",
            (numbers[-1] if numbers else 0, last),
        ).fetchone()
        if row is None:
            break
        numbers.append(row[0])
        batch = decode_batch(row[1])
        batch.calls = without_reported(db, batch.calls)
        more_receipts, more_turns = sharing.outgoing(batch)
        receipts += more_receipts
        turns += more_turns
    return numbers, {"receipts": receipts, "turns": turns}


def _send(connection: Connection, body: Body, refused: list[tuple[object, str]]) -> int:
    while size := max(map(len, body.values())):
        try:
            reply = connection.request("POST", "/api/v1/receipts", body=msgspec.json.encode(body))
            # A captive portal or another program can answer 200 too.
            if not isinstance(reply, dict) or "accepted" not in reply:
                raise APIError(200, "UNEXPECTED_REPLY", "The server did not answer as ACR does.")
            return len(body["receipts"])
        except APIError as error:
            items, index = body.get(str(error.details.get("list")), []), error.details.get("index")
            if error.status in (400, 403) and isinstance(index, int) and 0 <= index < len(items):
                if _is_only_early(error, items[index]):
                    raise
                refused.append((items.pop(index), error.message))
                part_size = _ITEMS_AFTER_REFUSAL
            elif error.status == 413 and size > 1:
                part_size = size // 2
            elif error.status == 413 and error.code != "UNEXPECTED_REPLY":
                refused.append(((body["receipts"] or body["turns"]).pop(), error.message))
                continue
            else:
                raise
        if size > part_size:
            starts = range(0, size, part_size)
            parts = ({name: items[at : at + part_size] for name, items in body.items()} for at in starts)
            return sum(_send(connection, part, refused) for part in parts)
    return 0


def _is_only_early(error: APIError, item: object) -> bool:
    """This machine's clock is ahead of the server's, which will take the item in time."""
    fields = msgspec.to_builtins(item)
    return "ahead of the server's clock" in error.message and bool(
        fields.get("interaction", fields)["request_timestamp_ms"] <= now_ms()
    )
