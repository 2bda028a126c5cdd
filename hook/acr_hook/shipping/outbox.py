"""Sends the ledger's queued batches."""

import sqlite3

import msgspec

from acr_hook.ledger.database import set_aside, transaction, write_note
from acr_hook.ledger.store import BATCH_ITEMS, decode_batch
from acr_hook.shipping.resending import without_reported
from acr_hook.shipping.sharing import Sharing
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.sending import Body, deliver
from acr_sdk.errors import APIError


def send_all(connection: Connection, db: sqlite3.Connection) -> tuple[int, int]:
    """Returns how many receipts were accepted, and how many items were set aside."""
    shipped, refused = 0, []

    def refuse(item: bytes, error: APIError) -> None:
        set_aside(db, item.decode(), error.message)
        refused.append(item)

    # What arrives while we send waits for the next run, so a busy spool cannot keep a reader waiting.
    (last,) = db.execute("SELECT coalesce(max(number), 0) FROM outbox").fetchone()
    while True:
        numbers, body = _next_body(db, last, Sharing(connection, db))
        if not numbers:
            return shipped, len(refused)
        shipped += deliver(connection, body, refuse)
        with transaction(db):
            db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])
            write_note(db, "send_error", None)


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
    encode = msgspec.json.Encoder().encode
    return numbers, {"receipts": list(map(encode, receipts)), "turns": list(map(encode, turns))}
