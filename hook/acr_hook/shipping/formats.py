"""Tells the server of tool records that no reader understood, so that `coverage` can say so."""

import json
import sqlite3
from contextlib import suppress

from acr_hook.ledger.database import read_note, unknown_records, write_note
from acr_hook.shipping.resending import RECOVERED_NOTE, server_key
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError

_MOST_VERSIONS = 512


def report_unknown_records(connection: Connection, db: sqlite3.Connection) -> None:
    """Only when the counts have changed. A server that does not take them holds up no call."""
    rows = unknown_records(db)[:_MOST_VERSIONS]
    hosts = [{"host": host, "host_version": version or None, "count": count} for host, version, count in rows]
    note = f"unknown_records:{server_key(connection.remote_url)}:{connection.agent_id}"
    told = json.dumps([hosts, read_note(db, RECOVERED_NOTE)]) if hosts else None
    if told != read_note(db, note):
        with suppress(ACRError):
            connection.agent_request("POST", "unknown-records", body={"hosts": hosts})
            write_note(db, note, told)
