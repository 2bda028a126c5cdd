"""Gives what an earlier release stored this release's readings, with no command from the user."""

import sqlite3
from pathlib import Path

from acr_hook.history.scanning import Scan
from acr_hook.history.transcripts import read_transcripts
from acr_hook.hosts.finding import find_files
from acr_hook.hosts.host import all_hosts
from acr_hook.ledger.copies import key_of
from acr_hook.ledger.database import PUZZLED_NOTE, READER_NOTE, READER_VERSION, unknown_records, write_note
from acr_hook.percall.files import note_fault
from acr_hook.percall.policy import path_key
from acr_sdk import __version__


def read_again(home: Path, db: sqlite3.Connection) -> None:
    """Reads the sessions that were read before, and no others: the user may have declined their history.

    The ledger keeps no paths, so only the hosts' own folders can be searched. If this is cut short, the
    next run repeats it.
    """
    db.execute("UPDATE transcripts SET reader_version = 0 WHERE unknown_records != ''")
    paths = {key for (key,) in db.execute("SELECT key FROM transcripts UNION SELECT key FROM followed")}
    sessions = {key for (key,) in db.execute("SELECT DISTINCT session FROM first_copies")}

    def was_read(path: Path, scan: Scan) -> bool:
        origins = {call.origin for call in scan.calls} | {turn.origin for turn in scan.turns}
        names = {name for origin in origins for name in (origin.session, origin.subagent) if name}
        return path_key(str(path)) in paths or not sessions.isdisjoint(map(key_of, names))

    if paths or sessions:
        files = find_files(folder for host in all_hosts() for folder in host.transcript_folders())
        for error in read_transcripts(home, db, files, only=was_read).unreadable:
            note_fault(str(home), "reading a transcript again", error)
    write_note(db, READER_NOTE, READER_VERSION)
    write_note(db, PUZZLED_NOTE, __version__ if unknown_records(db) else None)
