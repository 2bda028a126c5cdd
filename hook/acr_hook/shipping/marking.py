"""Marks a change of the host's allow rules. Only a hash of them is kept, and it stays on this machine."""

from pathlib import Path

from acr_hook.hosts.host import Host
from acr_hook.ledger.database import open_ledger, read_note, write_note
from acr_hook.percall.policy import path_key
from acr_sdk.allow.local import fingerprint
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import APIError


def mark_changed_rules(connection: Connection, host: Host, project: str) -> None:
    """The first rules that are seen are no change."""
    for folder in dict.fromkeys(("", project)):
        if not (found := fingerprint(host.name, Path(folder) if folder else None)):
            return
        (digest, changed_ms), key = found, f"rules:{host.name}:{folder and path_key(folder)}"
        with open_ledger(connection.home) as db:
            before = read_note(db, key)
        if before not in (None, digest):
            at = str(changed_ms) if changed_ms else None
            body = {"name": f"{host.title}'s allow rules changed", "kind": "allow_rules", "at": at}
            try:
                connection.agent_request("POST", "marks", body=body)
            except APIError as error:
                if error.status != 404:  # An older server has no marks.
                    raise
        with open_ledger(connection.home) as db:
            write_note(db, key, digest)
