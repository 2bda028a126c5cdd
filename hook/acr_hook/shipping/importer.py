"""`acr import`: past sessions of every supported host, from their transcripts."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from acr_hook.history.scanning import Advance
from acr_hook.history.transcripts import Totals, read_transcripts
from acr_hook.hosts.finding import find_files
from acr_hook.hosts.host import all_hosts
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.settings import edit_settings, load_settings
from acr_hook.percall.policy import user_label
from acr_hook.running import reuse_freed_memory
from acr_hook.shipping.resending import queue_sessions
from acr_hook.shipping.sharing import Sharing, is_joined, share_from
from acr_hook.shipping.shipper import FlushResult, flush
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError, UnreachableError


class PartialImportError(ACRError):
    """Names what could not be read. Everything else has been imported."""


@dataclass(frozen=True)
class ImportResult:
    """All but `new_calls` describe the transcripts as a whole, whichever import read them."""

    files: int
    calls: int
    new_calls: int
    skipped_lines: int


def import_transcripts(
    connection: Connection, paths: Sequence[Path] = (), *, progress: bool, again: bool = False
) -> ImportResult:
    """Reads `paths`, or every host's own folders, and sends what is new. `again` sends everything."""
    for path in paths:
        if not os.path.exists(path):
            raise ACRError(f"Cannot import {path}: there is no such file or folder.")
    unlisted: list[OSError] = []
    own = (folder for host in all_hosts() for folder in host.transcript_folders())
    files = find_files(paths or own, unlisted)
    with open_ledger(connection.home) as db:
        since = Sharing(connection, db).since
    # Whoever joined a server without their history has to ask for it, by --again or by naming files.
    if since and not paths and (again or not is_joined(connection)):
        share_from(connection, since := 0)
        again = True
    if not paths and load_settings(connection.home).history_from != 0:
        with edit_settings(connection.home) as settings:
            settings.history_from = 0
    totals = _read(connection, files, progress=progress, again=again or bool(since and paths))
    if since and paths:
        with open_ledger(connection.home) as db:
            Sharing(connection, db).share_sessions(totals.call_ids)
    try:
        flush(connection, looks=False)
    except UnreachableError as error:
        raise UnreachableError(
            f"{error} The {len(totals.call_ids):,} calls that were read are kept: `acr flush` sends them."
        ) from error
    for path in totals.damaged:
        print(f"Skipped lines that could not be read in {path}", file=sys.stderr)
    if unreadable := unlisted + totals.unreadable:
        causes = "".join(f"\n  {error.filename}: {error.strerror}" for error in unreadable)
        raise PartialImportError(f"Imported {len(totals.call_ids):,} calls, but could not read:{causes}")
    return ImportResult(totals.files, len(totals.call_ids), totals.new_calls, totals.skipped_lines)


def _read(connection: Connection, files: list[Path], *, progress: bool, again: bool) -> Totals:
    with (
        _without_garbage_collection(),
        open_ledger(connection.home) as db,
        _progress_bar(files, progress) as advance,
        _sender(connection) as send,
    ):
        if again:
            queue_sessions(db)
        return read_transcripts(
            connection.home,
            db,
            files,
            label=user_label(),
            again=again,
            with_history=True,
            advance=advance,
            on_stored=send,
        )


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Records form no cycles, so looking for some would only cost time."""
    reuse_freed_memory()
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _progress_bar(files: list[Path], is_shown: bool) -> Iterator[Advance]:
    if not is_shown:
        yield None
        return
    from tqdm import tqdm

    size = sum(os.path.getsize(file) for file in files if file.exists())
    with tqdm(total=size, desc="Reading transcripts", unit="B", unit_scale=True, leave=False) as bar:
        yield bar.update


@contextmanager
def _sender(connection: Connection) -> Iterator[Callable[[], None]]:
    """Sends while the reading goes on. After a failure it stops, and the last flush reports the cause."""
    sends: list[Future[FlushResult]] = []

    def send() -> None:
        if not sends or (sends[-1].done() and not sends[-1].exception()):
            sends.append(thread.submit(flush, connection, looks=False))

    with ThreadPoolExecutor(1) as thread:
        yield send
