"""Drains the spool to the server. Readers of a lens call this first, so with nothing to send it is cheap."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from acr_hook.ledger import database, spool
from acr_hook.ledger.database import write_note
from acr_hook.shipping.formats import report_unknown_records
from acr_hook.shipping.introduction import introduce
from acr_hook.shipping.resending import catch_up, note_sent
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.sending import HeldError, unless_held
from acr_sdk.errors import ACRError


class FlushResult(NamedTuple):
    """Receipts that the server acknowledged, and items that it or the spool's reader refused."""

    shipped: int = 0
    set_aside: int = 0


def flush(connection: Connection, *, looks: bool = True) -> FlushResult:
    """Raises an ACRError if the server cannot take everything now. What it has not taken is kept.

    With `looks`, it first reads what is new from hosts without hooks.
    """
    home = connection.home
    if any(home.glob(f"unsent/{connection.destination}/*")):
        from acr_sdk.delivery.outbox import outbox_for

        outbox_for(connection).flush()  # What a program left unsent may have no next client to send it.
    if not (spool.segments(home) or (home / database.FILE_NAME).exists() or _is_set_up(home)):
        return FlushResult()
    with database.open_ledger(home) as db:
        unread = 0
        if spool.segments(home):
            from acr_hook.ledger.collect import collect

            unread = collect(home, db)
        if database.is_upgrade_due(db):
            from acr_hook.history.upgrade import read_again

            read_again(home, db)
        if looks:
            from acr_hook.history.arrivals import read_arrivals

            read_arrivals(home, db)
        try:
            with unless_held(connection):
                shipped, refused = _send(connection, db)
        except ACRError as error:
            if not _has_queue(db):
                return FlushResult(0, unread)
            if not isinstance(error, HeldError):
                write_note(db, "send_error", error)
            raise
        return FlushResult(shipped, unread + refused)


def _send(connection: Connection, db: sqlite3.Connection) -> tuple[int, int]:
    is_lost = catch_up(connection, db)
    with suppress(ACRError):  # A bad name holds up no call. `acr agent` says what is wrong with it.
        introduce(connection, db)
    report_unknown_records(connection, db)
    if not (is_lost or _has_queue(db)):
        return 0, 0
    from acr_hook.shipping.outbox import send_all

    shipped, refused = send_all(connection, db)
    with suppress(ACRError):  # Everything is acknowledged, and the next run can say so.
        note_sent(connection, db, shipped)
    return shipped, refused


def _is_set_up(home: Path) -> bool:
    from acr_hook.ledger.settings import load_settings

    settings = load_settings(home)
    return settings.ledger_of is not None or bool(settings.installed_ms)


def _has_queue(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM outbox LIMIT 1").fetchone() is not None
