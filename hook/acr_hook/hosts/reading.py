"""One pass over one transcript: the lines that a host's reader gets, and what it gives back."""

import codecs
import io
import json
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from acr_hook.hosts.database import is_database, table_names
from acr_hook.hosts.finding import UnreadableError
from acr_hook.hosts.host import Host
from acr_hook.hosts.records import Call, Turn
from acr_hook.percall.lean import digest
from acr_hook.percall.policy import Policy

Record = TypeVar("Record")

# A larger one would be mapped anew for each file, page by page.
_BUFFER_BYTES = 1 << 16
_PROGRESS_BYTES = 1 << 23
_RECORDS_TO_RECOGNISE = 10_000
_HEAD_LINES = 20
_LINE_FEED = ord("\n")
# No host writes a longer line or one-piece transcript, and a stray file must not fill the memory.
_MAX_RECORD_BYTES = 1 << 27
_LIMIT = f"{_MAX_RECORD_BYTES >> 20} MiB"
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_MILLISECOND = timedelta(milliseconds=1)
_VERSION = re.compile(r"\d{1,4}(\.\d{1,8}){0,3}")


class Reading:
    def __init__(
        self, path: Path, policy: Policy, start: int = 0, advance: Callable[[int], object] | None = None
    ) -> None:
        self.path = path
        self.stem = Path(path.name.removesuffix(".zst")).stem
        self.policy = policy
        self.start = start
        # What is older will be left out, so a reader may pass over it.
        self.since = 0
        self._advance = advance
        self.reported_bytes = 0
        self.calls: list[Call] = []
        self.turns: list[Turn] = []
        self.host_session_id = ""
        self.is_headless = False
        self.skipped_lines = 0
        # Why the file could not be read to its end.
        self.failure: OSError | None = None
        # Where the next pass may begin, and how many lines were skipped before that.
        self.resume_at = start
        self.skipped_before_resume = 0
        self._line_offset = start
        # For each version of the host, how many tool records had a form that its reader does not know.
        self.unknown_records: Counter[str] = Counter()
        # The state in which each part of the file was last read in full (see `is_new`).
        self.parts: dict[str, int] = {}
        self._part = ""

    def records(self, decoder: "msgspec.json.Decoder[Record]") -> Iterator[Record]:
        """Each line from `start` on. A broken one is counted, unless the host may still be writing it."""
        decode = decoder.decode
        offset = self.start
        try:
            for line in lines_of(self.path, self.start):
                self._line_offset = offset
                offset += len(line)
                try:
                    yield decode(line)
                except (ValueError, RecursionError):
                    if (record := decode_leniently(decoder, line)) is not None:
                        yield record
                    elif line.endswith(b"\n") and line.removeprefix(codecs.BOM_UTF8).strip():
                        self.skipped_lines += 1
                if self._advance and offset - self.start - self.reported_bytes > _PROGRESS_BYTES:
                    self._advance(_PROGRESS_BYTES)
                    self.reported_bytes += _PROGRESS_BYTES
        except UnreadableError as error:
            self.failure = error  # What came before it is kept.

    def can_resume_here(self) -> None:
        """Says that a reader starting at the current line would lose nothing."""
        if not self.unknown_records:  # They are counted anew by each pass.
            self.resume_at, self.skipped_before_resume = self._line_offset, self.skipped_lines

    def is_new(self, part: str, *state: object) -> bool:
        """Begins one of a database's sessions. False if an earlier pass read it in this same state."""
        self._part, mark = digest(part), zlib.crc32(ascii(state).encode())
        is_new = self.parts.get(self._part) != mark
        self.parts[self._part] = mark
        return is_new

    def not_understood(self, version: object = None) -> None:
        """Counts a tool record of an unknown form. Nothing of it is kept but the host's version."""
        number = _VERSION.match(str(version))
        self.unknown_records[number[0] if number else ""] += 1
        self.parts.pop(self._part, None)


def decode_leniently(decoder: "msgspec.json.Decoder[Record]", content: bytes) -> Record | None:
    """Also takes what strict JSON refuses: a BOM, half an emoji, bytes that are not UTF-8."""
    try:
        return decoder.decode(content)
    except (ValueError, RecursionError):
        pass
    try:
        value: Any = json.loads(content.decode("utf-8-sig", "replace"), strict=False, parse_constant=str)
        return decoder.decode(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return None


def lines_of(path: Path, start: int = 0) -> Generator[bytes, None, None]:
    """The lines as UTF-8, however the file is saved. Only a plain one can be read from the middle."""
    with _opened(path) as (file, encoding):
        if encoding.startswith("utf-8"):
            file.seek(start)
            lines: Iterator[bytes] = iter(partial(file.readline, _MAX_RECORD_BYTES), b"")
        else:
            decoded = io.TextIOWrapper(file, encoding, "replace")
            lines = map(str.encode, iter(partial(decoded.readline, _MAX_RECORD_BYTES), ""))
        for line in lines:
            if len(line) >= _MAX_RECORD_BYTES:
                raise UnreadableError(path, f"a line is longer than the limit of {_LIMIT}")
            if line[-1] == _LINE_FEED:
                yield line
            else:
                yield from line.replace(b"\r", b"\n").splitlines(keepends=True)


def is_plain(path: Path) -> bool:
    """Whether a line's place among `lines_of` is its place in the file."""
    with _opened(path) as (_, encoding):
        return path.suffix != ".zst" and encoding.startswith("utf-8")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[io.BufferedReader, str]]:
    if path.suffix != ".zst":
        with open(path, "rb", buffering=_BUFFER_BYTES) as file:
            assert isinstance(file, io.BufferedReader)
            yield file, json.detect_encoding(file.peek(4)[:4])
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as packed:
            yield cast(io.BufferedReader, packed), json.detect_encoding(packed.peek(4)[:4])
    except (zstd.ZstdError, EOFError) as error:
        raise UnreadableError(path, f"its compression is damaged ({error})") from None


def whole_file(path: Path, decoder: "msgspec.json.Decoder[Record]") -> Record | None:
    """The file as one JSON value, for hosts that write it so."""
    content = bytearray()
    for line in lines_of(path):
        content += line
        if len(content) >= _MAX_RECORD_BYTES:
            if is_one_value(path):
                raise UnreadableError(path, f"it is one JSON value, longer than the limit of {_LIMIT}")
            return None
    return decode_leniently(decoder, bytes(content))


def recognise(path: Path, hosts: Sequence[Host]) -> tuple[Host | None, bytes, bool]:
    """The host that wrote a file, its first time as it is written there, and whether it is noise."""
    if host := next((host for host in hosts if host.owns(path)), None):
        return host, b"", False
    if is_database(path):
        tables = table_names(path)
        return next((host for host in hosts if host.recognises_database(tables)), None), b"", False
    has_records, has_lines = False, False
    with closing(lines_of(path)) as lines:
        for line in islice(lines, _RECORDS_TO_RECOGNISE):
            is_whole = not has_lines and _opens_one_value(line)
            keys = _keys_of_whole(path) if is_whole else decode_leniently(_KEYS, line) or {}
            has_records, has_lines = has_records or bool(keys), has_lines or bool(line.strip())
            host = host or next((host for host in hosts if host.recognises(keys)), None)
            began = keys.get("timestamp") or keys.get("startTime")
            if (host and began) or (is_whole and keys):
                return host, bytes(began or b""), False
    return host, b"", has_lines and not has_records


def is_one_value(path: Path) -> bool:
    return _opens_one_value(next(lines_of(path), b""))


def _opens_one_value(line: bytes) -> bool:
    return line[:16].removeprefix(codecs.BOM_UTF8).strip() == b"{"


def _keys_of_whole(path: Path) -> dict[str, msgspec.Raw]:
    """A damaged file is known by the keys at its start, so that it is counted and not passed over."""
    if keys := whole_file(path, _KEYS):
        return keys
    head = b"".join(islice(lines_of(path), _HEAD_LINES)).partition(b"[")[0]
    return {key.decode(): msgspec.Raw() for key in re.findall(rb'"(\w+)":', head)}


def to_ms(moment: datetime) -> int:
    return (moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)) // _MILLISECOND
