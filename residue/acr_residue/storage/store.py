"""The encrypted store and its retention.

A record is one file: a line of JSON (the header, readable but authenticated), a nonce, and AES-256-GCM
over compressed MessagePack. Files are replaced atomically, under one lock shared by all processes.
"""

import os
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from filelock import FileLock, Timeout

from acr_residue import settings
from acr_residue.errors import AccessDeniedError, ResidueError, cause
from acr_residue.storage.capability import Key

FORMAT_VERSION = 1
NONCE_BYTES = 12
LOCK_SECONDS = 120

RecordKind = Literal["task", "grant", "report", "baseline", "mailbox", "damaged"]
Body = TypeVar("Body")


class Header(msgspec.Struct, omit_defaults=True):
    """All that retention needs to know, since it runs without any handle."""

    kind: RecordKind
    created_at: float
    # None on a retained report, and on records that live as long as their parent.
    expires_at: float | None = None
    parent: str | None = None
    # The owner handle of a session or run, encrypted under the local key.
    sealed: bytes | None = None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


class _Format(msgspec.Struct):
    version: int


def encrypt(secret: bytes, plain: bytes, associated: bytes) -> bytes:
    nonce = os.urandom(NONCE_BYTES)
    return nonce + AESGCM(secret).encrypt(nonce, plain, associated)


def decrypt(secret: bytes, sealed: bytes, associated: bytes) -> bytes:
    try:
        return AESGCM(secret).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], associated)
    except (InvalidTag, ValueError):
        raise AccessDeniedError from None


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._records = home / "records"
        self._lock = FileLock(home / "lock", timeout=LOCK_SECONDS, mode=0o600)
        with self._explained():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.sweep()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the store for a read, change and write. It may be nested."""
        with self._explained(), self._lock:
            if self._lock.lock_counter == 1:
                # Every time, because a newer release may upgrade the store under a running server.
                self._check_format()
            yield

    def read(self, key: Key, kind: RecordKind, body: type[Body]) -> tuple[Header, Body]:
        with self.locked():
            try:
                line, _, sealed = self._path(key.name).read_bytes().partition(b"\n")
            except FileNotFoundError:
                raise AccessDeniedError from None
        packed = decrypt(key.secret, sealed, line)
        header = msgspec.json.decode(line, type=Header)
        if header.kind != kind or header.expired:
            raise AccessDeniedError
        return header, msgspec.msgpack.decode(zlib.decompress(packed), type=body)

    def write(self, key: Key, header: Header, body: msgspec.Struct) -> None:
        line = msgspec.json.encode(header)
        sealed = encrypt(key.secret, zlib.compress(msgspec.msgpack.encode(body), 1), line)
        with self.locked():
            self._replace(self._path(key.name), line + b"\n" + sealed)

    def remove(self, key: Key) -> None:
        with self.locked():
            self._path(key.name).unlink(missing_ok=True)
            self.sweep()

    def header(self, name: str) -> Header | None:
        """A record's header, which only `read` can authenticate."""
        path = self._path(name)
        try:
            with path.open("rb") as file:
                return msgspec.json.decode(file.readline(65536), type=Header)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError):
            written = path.stat().st_mtime
            return Header("damaged", written, written + settings.REPORT_LIFETIME)

    def headers(self) -> dict[str, Header]:
        with self.locked():
            found = {path.stem: self.header(path.stem) for path in self._records.glob("*.rec")}
        return {name: header for name, header in found.items() if header}

    def size(self) -> int:
        with self.locked():
            return sum(path.stat().st_size for path in self._records.glob("*.rec"))

    def local_key(self) -> bytes:
        path = self.home / "local.key"
        with self.locked():
            if not path.exists():
                self._replace(path, os.urandom(32))
            key = path.read_bytes()
        if len(key) != 32:
            raise ResidueError(f"{path} is damaged; remove it to start a new list of sessions and runs")
        return key

    def sweep(self, spare: Key | None = None) -> None:
        """Drop what has expired, then the oldest unprotected reports until the store fits its limit."""
        with self.locked():
            # Writers hold the lock, so any unfinished file is from one that was killed.
            for unfinished in self._records.glob("*.part"):
                unfinished.unlink()
            headers = self.headers()
            families: dict[str, list[Path]] = defaultdict(list)
            for name, header in headers.items():
                if _is_live(header, headers):
                    families[header.parent or name].append(self._path(name))
                else:
                    self._path(name).unlink()
            excess = self.size() - settings.max_store_bytes()
            for name in sorted(families, key=lambda name: headers[name].created_at):
                if excess <= 0:
                    break
                if _is_protected(headers[name]) or (spare and name == spare.name):
                    continue
                # The report goes before its baseline: a kill in between leaves only an orphan.
                for path in sorted(families[name], key=lambda path: path.stem != name):
                    excess -= path.stat().st_size
                    path.unlink()

    def _path(self, name: str) -> Path:
        return self._records / f"{name}.rec"

    def _check_format(self) -> None:
        marker = self.home / "format.json"
        if marker.exists():
            try:
                version = msgspec.json.decode(marker.read_bytes(), type=_Format).version
            except (msgspec.DecodeError, UnicodeDecodeError):
                raise ResidueError(f"{marker} is damaged, so the store's format is unknown") from None
            if version > FORMAT_VERSION:
                raise ResidueError(
                    f"the store in {self.home} has format {version}, and this release reads up to "
                    f"format {FORMAT_VERSION}; upgrade acr-residue. Nothing was changed"
                )
        self._records.mkdir(mode=0o700, exist_ok=True)
        if not marker.exists():
            self._replace(marker, msgspec.json.encode(_Format(FORMAT_VERSION)) + b"\n")

    def _replace(self, path: Path, content: bytes) -> None:
        unfinished = self._records / f"{path.stem}.part"
        with open(unfinished, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(unfinished, path)
        if os.name == "posix":
            directory = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise ResidueError(f"another process has held the store for {LOCK_SECONDS} s") from None
        except OSError as error:
            raise ResidueError(f"cannot use the store in {self.home}: {cause(error)}") from None


def _is_live(header: Header, headers: dict[str, Header]) -> bool:
    if header.parent is None:
        return not header.expired
    parent = headers.get(header.parent)
    if parent is None or parent.expired:
        return False
    return header.kind == "baseline" or parent.kind == "task"


def _is_protected(header: Header) -> bool:
    return header.kind in ("task", "grant") or header.expires_at is None
