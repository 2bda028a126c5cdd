"""Notices that the server or this machine has lost something, and queues it again.

Calls keep their ids, so whatever the server still has counts once.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acr_hook.ledger.database import read_note, transaction, write_note
from acr_hook.percall.files import note_fault, now_ms
from acr_hook.percall.policy import path_key
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.identity import edit_identity, read_identity
from acr_sdk.errors import APIError

if TYPE_CHECKING:
    from acr_hook.hosts.records import Call

RECOVERED_NOTE = "recovered_ms"
# A transcript stamps a call a little after its hook.
_WRITING_MS = 2000


def catch_up(connection: Connection, db: sqlite3.Connection) -> bool:
    """True if something was lost, and is now queued. The note comes last, so a crash only repeats this."""
    storage = server_storage(connection)
    state, noted = f"{connection.agent_id} {storage['epoch']}", read_note(db, _key(connection))
    # A revision only rises, unless the whole server was restored to an earlier time.
    if state == noted and storage["revision"] >= int(read_note(db, f"revision:{_key(connection)}") or 0):
        return False
    from acr_hook.ledger.settings import edit_settings, load_settings

    home, is_lost = connection.home, noted is not None
    identity = read_identity(connection.identity_path)
    is_own = identity is not None and identity.agent_id == connection.agent_id
    is_first = is_own and not db.execute("SELECT 1 FROM notes WHERE key LIKE 'server:%'").fetchone()
    # A ledger that has sent without a note cannot tell what its server has kept.
    if is_lost or (is_first and _has_sent(db)):
        queue_sessions(db)
        known = {key for (key,) in db.execute("SELECT key FROM transcripts WHERE host IS NOT NULL")}
        _read_again(home, db, lambda path: path_key(str(path)) in known)
    elif is_first and (settings := load_settings(home)).ledger_of == connection.agent_id:
        # The ledger is new, and the last one's queue went with it.
        since, is_lost = min(settings.installed_ms.values(), default=now_ms()), True
        _note_reported(connection, db, settings.installed_ms)
        _read_again(home, db, lambda path: path.stat().st_mtime * 1000 >= since)
    if is_first:
        with edit_identity(connection.identity_path), edit_settings(home) as settings:  # Saves its spare.
            settings.ledger_of = connection.agent_id
    with transaction(db):
        write_note(db, _key(connection), state)
        write_note(db, f"revision:{_key(connection)}", storage["revision"])
        write_note(db, f"resent:{_key(connection)}", storage["epoch"] if is_lost or is_first else None)
        if is_lost:
            write_note(db, RECOVERED_NOTE, now_ms())
    return is_lost


def note_sent(connection: Connection, db: sqlite3.Connection, shipped: int) -> None:
    """After a drain: remembers how far the server has come, and tells it of a finished resend."""
    key = _key(connection)
    if epoch := read_note(db, f"resent:{key}"):
        if shipped:  # With nothing to resend, what the server lacks came from elsewhere, and stays lacking.
            connection.agent_request("POST", "storage/resent", body={"epoch": epoch})
        write_note(db, f"resent:{key}", None)
    revision = server_storage(connection)["revision"]
    if revision > int(read_note(db, f"revision:{key}") or 0):
        write_note(db, f"revision:{key}", revision)


def queue_sessions(db: sqlite3.Connection) -> None:
    from acr_hook.ledger.store import decode_batch, enqueue

    with transaction(db):
        for (records,) in db.execute("SELECT records FROM sessions").fetchall():
            enqueue(db, decode_batch(records))


def without_reported(db: sqlite3.Connection, calls: list["Call"]) -> list["Call"]:
    """Where hooks give no ids, only the lost ledger knew which of a transcript's calls they had reported."""
    for key, value in db.execute("SELECT key, value FROM notes WHERE key LIKE 'reported:%'").fetchall():
        host, (since, until) = key.partition(":")[2], map(int, value.split())
        calls = [
            call
            for call in calls
            if call.is_from_hook
            or not (
                call.match_key and call.origin.host == host and since <= (call.end or call.start) <= until
            )
        ]
    return calls


def _note_reported(connection: Connection, db: sqlite3.Connection, installed_ms: dict[str, int]) -> None:
    for host, since in installed_ms.items():
        query = {"host": host, "source": "hook", "scope": "all", "limit": 1}
        for last in connection.agent_request("GET", "receipts", query=query).get("receipts") or ():
            until = int(last["response_timestamp_ms"] or last["request_timestamp_ms"]) + _WRITING_MS
            write_note(db, f"reported:{host}", f"{since} {until}")


def server_storage(connection: Connection) -> dict[str, Any]:
    """Its `epoch` changes whenever the server may have lost something of this agent."""
    try:
        reply = connection.agent_request("GET", "storage")
    except APIError as error:
        if error.status != 404:
            raise
        reply = None
    if isinstance(reply, dict) and "epoch" in reply:
        return reply
    return {"epoch": "", "revision": 0, "missing": None}


def server_key(url: str | None) -> str:
    """A URL can hold a key, before its "@"."""
    return url.rpartition("@")[2].rpartition("//")[2].lower() if url else "embedded"


def _key(connection: Connection) -> str:
    return f"server:{server_key(connection.remote_url)}:{connection.destination}"


def _has_sent(db: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM sqlite_sequence WHERE name = 'outbox' AND seq > (SELECT count(*) FROM outbox)"
    return db.execute(query).fetchone() is not None


def _read_again(home: Path, db: sqlite3.Connection, is_wanted: Callable[[Path], bool]) -> None:
    """Only transcripts that were read before: history that the user did not import stays out."""
    from acr_hook.history.transcripts import read_transcripts
    from acr_hook.hosts.finding import find_files
    from acr_hook.hosts.host import all_hosts

    files = find_files(folder for host in all_hosts() for folder in host.transcript_folders())
    for error in read_transcripts(home, db, list(filter(is_wanted, files)), again=True).unreadable:
        note_fault(str(home), "reading a transcript", error)
