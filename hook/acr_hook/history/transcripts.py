"""Brings transcript files into the ledger, passing over whatever has been read before."""

import json
import os
import sqlite3
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from acr_hook.history.arrivals import read_arrivals
from acr_hook.history.scanning import OUT_OF_MEMORY, Advance, Noted, Scan, scan_all
from acr_hook.hosts.database import is_database
from acr_hook.hosts.finding import UnreadableError, find_files, stamp_of, walk
from acr_hook.hosts.host import HookedHost, all_hosts, hooked_host
from acr_hook.hosts.reading import recognise
from acr_hook.hosts.records import Call, Turn
from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import PUZZLED_NOTE, READER_VERSION, transaction, write_note
from acr_hook.ledger.settings import load_policy, load_settings
from acr_hook.ledger.store import store
from acr_hook.percall.files import note_fault, now_ms
from acr_hook.percall.policy import path_key
from acr_sdk import __version__
from acr_sdk.contracts.vocabulary import DAY_MS

# Small enough that a session's end never waits long for the ledger.
_RECORDS_PER_TRANSACTION = 16_000
# Half of that, so that the file which crosses this line usually fits in the same transaction.
_SAVE_FROM_RECORDS = _RECORDS_PER_TRANSACTION // 2

Files = list[tuple[Path, Noted]]


class Totals(Struct):
    files: int = 0
    call_ids: set[str] = field(default_factory=set)
    new_calls: int = 0
    skipped_lines: int = 0
    is_headless: bool = False
    unreadable: list[OSError] = field(default_factory=list)
    # The files with lines that were skipped, or with nothing but such lines.
    damaged: list[Path] = field(default_factory=list)

    def add_error(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # The host's clean-up took it just now.
            self.unreadable.append(error)


def read_transcripts(
    home: Path,
    db: sqlite3.Connection,
    files: list[Path],
    *,
    label: str | None = None,
    again: bool = False,
    with_history: bool = False,
    is_counted: bool = True,
    advance: Advance = None,
    on_stored: Callable[[], object] | None = None,
    only: Callable[[Path, Scan], bool] | None = None,
) -> Totals:
    """`advance` is told of the bytes read, and `on_stored` whenever the outbox has grown.

    With `only`, a file that it does not accept is left as if it had never been seen. `with_history` says
    that the user asked for these files, however old. Unless `is_counted`, totals omit unchanged files.
    """
    totals, policy = Totals(), load_policy(home)
    since = None if with_history else load_settings(home).history_from
    same, done, changed = _sort_out(db, files, totals, since, again=again, with_history=with_history)
    if advance:
        advance(sum(noted.size for _, noted in same + done))
    records: list[Call | Turn] = []
    unsaved: list[Scan] = []

    def save() -> None:
        collect(home, db)  # Hooks first, and then by time, so that a call's original precedes its copies.
        records.sort(key=attrgetter("start"))
        for record in records if label else ():
            record.origin = replace(record.origin, label=label)
        for at in range(0, len(records), _RECORDS_PER_TRANSACTION):
            with transaction(db):
                totals.new_calls += store(db, records[at : at + _RECORDS_PER_TRANSACTION])
        for scan in unsaved:  # Only now has each call the id that it keeps.
            call_ids = {*scan.noted.call_ids.split(), *(call.id for call in scan.calls)}
            scan.noted.call_ids = " ".join(call_ids)
            totals.call_ids.update(call_ids if scan.failure else ())
        records.clear()
        unsaved.clear()

    for (path, _), scan in zip(changed, scan_all(changed, policy, advance), strict=True):
        if only and not only(path, scan):
            continue
        if scan.failure:
            totals.add_error(OSError(*scan.failure, str(path)))
        else:
            done.append((path, scan.noted))
        unsaved.append(scan)
        records += scan.calls
        records += scan.turns
        totals.is_headless |= scan.is_headless
        if len(records) >= _SAVE_FROM_RECORDS:
            save()
            if on_stored:
                on_stored()
    save()
    with transaction(db):
        for path, noted in done:
            row = (path_key(str(path)), now_ms(), *astuple(noted))
            db.execute(f"REPLACE INTO transcripts VALUES ({', '.join('?' * len(row))})", row)
            if noted.unknown_records:
                write_note(db, PUZZLED_NOTE, __version__)
    for path, noted in same + done if is_counted else done:
        if noted.skipped_lines:
            totals.damaged.append(path)
        if noted.host:
            totals.files += 1
            totals.call_ids.update(noted.call_ids.split())
            totals.skipped_lines += noted.skipped_lines
    return totals


def read_followed(home: Path, db: sqlite3.Connection) -> None:
    """Brings in new sessions, and those that hooks have seen: a session may never say that it ended."""
    collect(home, db)
    read_arrivals(home, db)
    followed = dict(db.execute("SELECT key, host FROM followed").fetchall())
    for host in map(hooked_host, set(followed.values())):
        names = (name for name, _ in walk(host.transcript_folders(), []))
        mains = [Path(name) for name in names if path_key(name) in followed]
        if files := find_files(path for main in mains for path in host.session_files(main)):
            for error in read_transcripts(home, db, files).unreadable:
                note_fault(str(home), "reading a transcript", error)


def _sort_out(
    db: sqlite3.Connection,
    files: list[Path],
    totals: Totals,
    since: int | None,
    *,
    again: bool,
    with_history: bool,
) -> tuple[Files, Files, Files]:
    """The files with nothing to do, those only to note, and those to read: a parent before its fork."""
    # Some hosts began as copies of the hooked ones, and their records only differ by what they add.
    hosts = sorted(all_hosts(), key=lambda host: isinstance(host, HookedHost))
    named, yesterday = {host.name: host for host in hosts}, now_ms() - DAY_MS
    same: Files = []
    done: Files = []
    changed: Files = []
    began: dict[Path, bytes] = {}
    keys = [path_key(str(path)) for path in files]
    query = "SELECT transcripts.* FROM json_each(?) CROSS JOIN transcripts ON transcripts.key = value"
    rows = {row[0]: row for row in db.execute(query, (json.dumps(keys),))}
    for path, key in zip(files, keys, strict=True):
        name, row = str(path), rows.get(key)
        noted = Noted(*row[2:]) if row else Noted()
        is_known = noted.host is not None
        if again or noted.reader_version < READER_VERSION or (with_history and noted.since):
            noted = Noted(since=0 if with_history else noted.since)
        try:
            status = os.stat(name)
            if (noted.size, noted.modified_ns) == stamp_of(name, status, named.get(noted.host or "")):
                (same if row and row[1] > yesterday else done).append((path, noted))
                continue
            host, began[path], is_noise = recognise(path, hosts)
            noted.size, noted.modified_ns = stamp_of(name, status, host)
            is_one_hooked_session = isinstance(host, HookedHost) and not is_database(path)
        except OSError as error:
            totals.add_error(error)
            continue
        except MemoryError:
            totals.add_error(UnreadableError(path, OUT_OF_MEMORY))
            continue
        noted.host, noted.unknown_records = host.name if host else None, ""
        noted.skipped_lines = int(is_noise and ".jsonl" in path.suffixes)
        if host and not (is_known or with_history or is_one_hooked_session):
            noted.since = now_ms() if since is None else since
        (changed if host else done).append((path, noted))
    return same, done, sorted(changed, key=lambda file: (began[file[0]], _is_subagents(file[0])))


def _is_subagents(path: Path) -> bool:
    """Such a file can begin with a copy of its session."""
    return "subagents" in path.parts or path.name.startswith("agent-")
