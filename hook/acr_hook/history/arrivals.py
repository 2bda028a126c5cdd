"""Brings in what is new from the hosts whose calls no hook reports. Every report looks, so it is cheap."""

import sqlite3
from pathlib import Path

from acr_hook.hosts.finding import stamp_of, walk
from acr_hook.hosts.host import watched_hosts
from acr_hook.ledger.database import READER_VERSION, read_note, write_note
from acr_hook.ledger.settings import edit_settings, load_settings
from acr_hook.percall.files import note_fault, now_ms

# A file's time can be this much coarser than the clock.
_FILE_TIME_SLACK_MS = 2000


def read_arrivals(home: Path, db: sqlite3.Connection) -> None:
    settings = load_settings(home)
    if not settings.installed_ms:
        return  # Nobody has asked for capture, or it was removed.
    if settings.history_from is None:
        with edit_settings(home) as settings:  # Set up by a release that did not read these hosts.
            settings.history_from = now_ms()
    oldest_ns = (settings.history_from - _FILE_TIME_SLACK_MS) * 1_000_000
    for host in watched_hosts():
        found = walk(host.transcript_folders(), [])
        recent = {
            name: stamp for name, status in found if (stamp := stamp_of(name, status, host))[1] >= oldest_ns
        }
        key, seen = f"looked:{host.name}", f"{READER_VERSION} {sum(map(sum, recent.values()))}"
        if recent and read_note(db, key) != seen:
            from acr_hook.history.transcripts import read_transcripts

            files = [Path(name) for name in sorted(recent, key=lambda name: recent[name][1])]
            for error in read_transcripts(home, db, files, is_counted=False).unreadable:
                note_fault(str(home), f"reading a session of {host.title}", error)
            write_note(db, key, seen)
