"""Lets a source that has no call id add to a call that a hook saw, and to each call only once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from acr_hook.hosts.records import Call
from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import open_ledger, read_note, transaction, write_note
from acr_hook.ledger.store import decode_batch
from acr_hook.percall.files import now_ms

_REMEMBERED_MS = 3_600_000


@contextmanager
def unclaimed_calls(home: Path, source: str, since_ms: int) -> Iterator[list[Call]]:
    """The hooks' calls since then, shipped or not. Removing one from the list claims it for `source`.

    The ledger is locked meanwhile, so two processes never claim one call. An error claims nothing.
    """
    note, now = f"claims:{source}", now_ms()
    with open_ledger(home) as db:
        collect(home, db)
        with transaction(db):
            claims: dict[str, int] = json.loads(read_note(db, note) or "{}")
            calls = [
                call
                for (records,) in db.execute("SELECT records FROM sessions WHERE last_ms >= ?", (since_ms,))
                for call in decode_batch(records).calls
                if call.is_from_hook and (call.end or call.start) >= since_ms and call.id not in claims
            ]
            offered = {call.id for call in calls}
            yield calls
            if taken := offered.difference(call.id for call in calls):
                kept = {call_id: at for call_id, at in claims.items() if at > now - _REMEMBERED_MS}
                write_note(db, note, json.dumps(kept | dict.fromkeys(taken, now)))
