"""Tells a missing or damaged file from a store that is only away."""

import errno
import io
import os
import re
import zlib
from pathlib import Path

import polars as pl

from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.catalog.jobs.losses import DAMAGED, MISSING
from acr_warehouse.errors import LostFileError, StorageError
from acr_warehouse.storage.lake import DirectoryLake, Lake

# Most flipped bits leave a file that still decodes. The names that 0.1.0 gave have no checksum.
_CHECKSUM = re.compile(r"-([0-9a-f]{8})\.parquet$")
_MOST_REMEMBERED = 100_000


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


class Verifier:
    """Checks the size of a file at every use, and its checksum at the first."""

    def __init__(self, lake: Lake) -> None:
        self._is_local = isinstance(lake, DirectoryLake)
        self._passed: set[tuple[str, int]] = set()

    def passes(self, file: LakeFile, path: str) -> bool:
        status = os.stat(path)
        # The copy of a remote file is touched at each use.
        version = (file.name, status.st_mtime_ns if self._is_local else status.st_ino)
        if status.st_size != file.byte_count:
            return False
        if version not in self._passed and (named := _CHECKSUM.search(file.name)):
            if checksum(Path(path).read_bytes()) != named[1]:
                return False
            if len(self._passed) > _MOST_REMEMBERED:
                self._passed.clear()
            self._passed.add(version)
        return True


def whole_content(lake: Lake, name: str, byte_count: int | None = None) -> bytes | str:
    """The file's bytes, or else MISSING or DAMAGED. Raises StorageError if the store cannot say."""
    # The first failure drops the local copy of a remote file, which may be all that is wrong.
    for _ in range(1 if isinstance(lake, DirectoryLake) else 2):
        fault = MISSING
        try:
            with lake.opened([name]) as (path,):
                content = Path(path).read_bytes()
                fault = DAMAGED
                if byte_count not in (None, len(content)) or not _is_whole(name, content):
                    raise LostFileError(name)
                return content
        except (LostFileError, FileNotFoundError):
            continue
        except OSError as error:
            if error.errno != errno.EIO:
                raise StorageError(f"Cannot read the lake file {name}: {error.strerror}.") from error
            fault = DAMAGED
    return fault


def _is_whole(name: str, content: bytes) -> bool:
    if named := _CHECKSUM.search(name):
        return checksum(content) == named[1]
    try:
        pl.read_parquet(io.BytesIO(content))
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return True
