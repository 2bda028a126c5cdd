"""Reads what is new in transcript files: many of them on every core."""

import json
import os
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, field

from acr_hook.hosts.host import host_named
from acr_hook.hosts.reading import Reading, is_plain
from acr_hook.hosts.records import Call, Turn, mark_first
from acr_hook.ledger.database import READER_VERSION
from acr_hook.percall.files import now_ms
from acr_hook.percall.policy import Policy
from acr_sdk.contracts.tools import is_own_tool
from acr_sdk.contracts.vocabulary import DAY_MS, MAX_CLOCK_LEAD_MS, OLDEST_TIMESTAMP_MS
from acr_sdk.errors import ACRError

Advance = Callable[[int], object] | None

# Less than this is read before another process could have started.
_BYTES_FOR_A_WORKER = 50_000_000
# More would only wait for the one process that writes the ledger.
_MAX_WORKERS = 4
_MARK_BYTES = 4096
OUT_OF_MEMORY = "there is not enough memory for it"


class Noted(Struct, array_like=True):
    """A row of the ledger's `transcripts`, from its third column on."""

    name: str | None = None
    host: str | None = None
    size: int = -1
    modified_ns: int = 0
    resume_at: int = 0
    resume_mark: int = 0
    skipped_lines: int = 0
    skipped_before_resume: int = 0
    call_ids: str = ""
    reader_version: int = READER_VERSION
    # What the file holds from before this time was left out.
    since: int = 0
    # `Reading.parts` and `Reading.unknown_records` as JSON, if there are any.
    parts: str = ""
    unknown_records: str = ""


class Scan(Struct, array_like=True):
    """What one pass over a file found."""

    noted: Noted
    calls: list[Call] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    is_headless: bool = False
    # The number and text of the error that kept the file from being read to its end.
    failure: tuple[int | None, str | None] | None = None


def scan_all(files: list[tuple[Path, Noted]], policy: Policy, advance: Advance) -> Iterator[Scan]:
    """A scan for each file, in their order."""
    unread = sum(noted.size - noted.resume_at for _, noted in files)
    workers = min(unread // _BYTES_FOR_A_WORKER, len(files), os.cpu_count() or 1, _MAX_WORKERS)
    if workers < 2:
        yield from (_scan(path, noted, policy, advance) for path, noted in files)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    method = "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context(method), _start_worker)
    try:
        for packed in pool.map(partial(_packed_scan, policy), files, chunksize=4):
            scan = msgspec.msgpack.decode(packed, type=Scan)
            if advance:
                advance(scan.noted.size)
            yield scan
    except BrokenProcessPool:
        raise ACRError("A process that read transcripts was killed. Run `acr import` again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends its workers.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(5)  # The parent and the server go first, so that little is left for them at the end.


def _exit_with_parent() -> None:
    """A parent that is killed ends nobody, and its workers would wait for work forever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _packed_scan(policy: Policy, file: tuple[Path, Noted]) -> bytes:
    return msgspec.msgpack.encode(_scan(*file, policy, None))  # Several times faster than pickle.


def _scan(path: Path, noted: Noted, policy: Policy, advance: Advance) -> Scan:
    try:
        if not noted.resume_at or _mark(path, noted.resume_at) != noted.resume_mark:
            noted.resume_at, noted.skipped_before_resume = 0, 0
            noted.call_ids = noted.call_ids if noted.parts else ""
        reading = Reading(path, policy, noted.resume_at, advance)
        reading.since, reading.parts = noted.since, json.loads(noted.parts or "{}")
        host_named(noted.host or "").read(reading)
        noted.resume_at = reading.resume_at if reading.resume_at and is_plain(path) else 0
        noted.resume_mark = _mark(path, noted.resume_at)
    except OSError as error:
        return Scan(noted, failure=(error.errno, error.strerror))
    except MemoryError:
        return Scan(noted, failure=(None, OUT_OF_MEMORY))
    except Exception as error:  # Every report reads new files, and one of them must not stop it.
        return Scan(noted, failure=(None, f"its form is new to ACR ({type(error).__name__})"))
    if not reading.start:
        mark_first(reading.turns)
    _keep_what_may_be_recorded(reading)
    noted.parts = json.dumps(reading.parts) if reading.parts else ""
    noted.unknown_records = json.dumps(reading.unknown_records) if reading.unknown_records else ""
    # A session's own id is kept only where it is part of the name of the file or its folder.
    if (reading.calls or reading.turns) and reading.host_session_id in "/".join(path.parts[-2:]):
        noted.name = reading.host_session_id or noted.name
    noted.skipped_lines = noted.skipped_before_resume + reading.skipped_lines
    noted.skipped_before_resume += reading.skipped_before_resume
    if advance:
        advance(max(noted.size - reading.reported_bytes, 0))
    failure = (reading.failure.errno, reading.failure.strerror) if reading.failure else None
    return Scan(noted, reading.calls, reading.turns, reading.is_headless, failure)


def _keep_what_may_be_recorded(reading: Reading) -> None:
    policy, oldest, latest = reading.policy, OLDEST_TIMESTAMP_MS, now_ms() + max(DAY_MS, MAX_CLOCK_LEAD_MS)
    timed = [call for call in reading.calls if oldest <= call.start and (call.end or call.start) <= latest]
    reading.skipped_lines += len(reading.calls) - len(timed)
    oldest = max(oldest, reading.since)
    reading.calls = [call for call in timed if oldest <= call.start and not is_own_tool(call.tool.target)]
    reading.turns = [turn for turn in reading.turns if oldest <= turn.start and turn.end <= latest]
    if policy.pauses or policy.paused_since is not None:
        reading.calls = [call for call in reading.calls if not policy.is_paused(call.start)]
        reading.turns = [
            turn for turn in reading.turns if not (policy.is_paused(turn.start) or policy.is_paused(turn.end))
        ]


def _mark(path: Path, offset: int) -> int:
    """A checksum of the bytes before `offset`: it changes if the file was rewritten, not appended to."""
    if not offset:
        return 0
    with open(path, "rb") as file:
        file.seek(max(offset - _MARK_BYTES, 0))
        return zlib.crc32(file.read(min(offset, _MARK_BYTES)))
