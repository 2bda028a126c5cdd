"""What may leave this machine. Asked when sending, so a choice also covers what came before it."""

import sqlite3
from datetime import datetime
from typing import Any

from acr_hook.hosts.records import Call, Turn
from acr_hook.ledger.database import read_note, transaction, write_note
from acr_hook.ledger.settings import edit_settings, load_policy, load_settings
from acr_hook.ledger.store import Batch, decode_batch, enqueue
from acr_hook.percall.files import now_ms
from acr_hook.percall.lean import digest, mapping, setting
from acr_hook.percall.policy import folder_marks
from acr_hook.shipping.introduction import shares_projects
from acr_hook.shipping.resending import server_key
from acr_hook.shipping.wire import wire_receipt, wire_turn
from acr_sdk.contracts.vocabulary import OLDEST_TIMESTAMP_MS
from acr_sdk.delivery.connection import Connection
from acr_sdk.delivery.identity import read_identity


class Sharing:
    """The embedded server is on this machine, and gets whatever was captured."""

    def __init__(self, connection: Connection, db: sqlite3.Connection) -> None:
        self._db, self._url = db, connection.remote_url
        self.since = 0
        self.with_project = self._url is None or shares_projects(connection)
        if self._url:
            self.since = _shared_since(connection, db)
            self._policy = load_policy(connection.home)
            self._excluded_ms = load_settings(connection.home).excluded_ms or 0
            self._excluded = set(self._policy.excluded)

    def outgoing(self, batch: Batch) -> tuple[list[object], list[object]]:
        """The receipts and the turns that this server gets, as it gets them."""
        is_local = self._url is None
        calls = batch.calls if is_local else filter(self._allows_record, batch.calls)
        turns = batch.turns if is_local else filter(self._allows_record, batch.turns)
        private = ("folders",) if self.with_project else ("folders", "project")
        receipts: list[object] = [wire_receipt(call, with_project=self.with_project) for call in calls]
        receipts += [
            {name: value for name, value in receipt.items() if name not in private}
            for receipt in batch.receipts
            if is_local or self._allows_receipt(receipt)
        ]
        return receipts, [wire_turn(turn, with_project=self.with_project) for turn in turns]

    def allows_composition(self, project: str) -> bool:
        return self._url is None or self._allows(now_ms(), folder_marks(project))

    def share_sessions(self, call_ids: set[str]) -> None:
        """For the sessions of transcripts that the user named, however old they are."""
        with transaction(self._db):
            for session, records in self._db.execute("SELECT id, records FROM sessions").fetchall():
                batch = decode_batch(records)
                if any(call.id in call_ids for call in batch.calls):
                    write_note(self._db, self._consent(session), 1)
                    enqueue(self._db, batch)

    def _allows_record(self, record: Call | Turn) -> bool:
        # A call that was still running at the joining is not history.
        start = max(record.start, self.since) if (record.end or 0) >= self.since else record.start
        return self._allows(start, record.origin.folders, record.origin.session)

    def _allows_receipt(self, receipt: dict[str, Any]) -> bool:
        return self._allows(_start_of(receipt), receipt.get("folders"))

    def _allows(self, start: int, folders: str | None, session: str | None = None) -> bool:
        if start < self.since and not (session and read_note(self._db, self._consent(session))):
            return False
        if self._policy.is_paused(start):
            return False
        if folders:
            return self._excluded.isdisjoint(folders.split())
        # Its folder is unknown. Capture has judged it only if it came after the last exclusion.
        return not self._excluded or start >= self._excluded_ms

    def _consent(self, session: str) -> str:
        return f"shared:{digest(f'{server_key(self._url)} {session}')}"


def share_from(connection: Connection, at_ms: int) -> None:
    with edit_settings(connection.home) as settings:
        settings.shared_since[server_key(connection.remote_url)] = at_ms


def _shared_since(connection: Connection, db: sqlite3.Connection) -> int:
    """`acr init` notes this on joining. Any other way to a server counts from its first use."""
    key = server_key(connection.remote_url)
    if (since := load_settings(connection.home).shared_since.get(key)) is not None:
        return since
    starts = [now_ms()]
    if is_joined(connection):
        created_at = connection.agent_request("GET", "")["created_at"]
        starts.append(int(datetime.fromisoformat(created_at).timestamp() * 1000))
    for (packed,) in db.execute("SELECT batch FROM outbox").fetchall():
        batch = decode_batch(packed)
        starts += [call.start for call in batch.calls if call.is_from_hook]
        starts += map(_start_of, batch.receipts)
    with edit_settings(connection.home) as settings:
        return settings.shared_since.setdefault(key, min(starts))


def is_joined(connection: Connection) -> bool:
    """Whether the server is the one of `acr init --server`, and not only named by the environment."""
    identity = read_identity(connection.identity_path)
    joined = identity.server if identity and not setting("ACR_API_URL") else None
    return joined is not None and joined == connection.remote_url


def _start_of(receipt: dict[str, Any]) -> int:
    """A receipt without a time is the server's to refuse."""
    start = mapping(receipt.get("interaction")).get("request_timestamp_ms")
    return int(start) if isinstance(start, int | float) and start >= OLDEST_TIMESTAMP_MS else now_ms()
