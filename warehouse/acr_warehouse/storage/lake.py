"""Object storage for immutable files. The catalog says which of them count."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

from acr_sdk.errors import ACRError
from acr_warehouse.errors import StorageError
from acr_warehouse.settings import Settings, needs_fleet_extra


class Lake(Protocol):
    """Every method raises StorageError when the store fails."""

    def put(self, name: str, content: bytes) -> None:
        """Returns once the content is durable."""

    def opened(self, names: Sequence[str]) -> AbstractContextManager[list[str]]:
        """Paths on this machine at which the files can be read until the block ends."""

    def delete(self, name: str) -> None:
        """Deleting what is already gone is no error."""

    def list_files(self, prefix: str) -> Iterator[tuple[str, int]]:
        """The name and the time of writing, in milliseconds, of each file below a folder."""


class DirectoryLake:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, name: str, content: bytes) -> None:
        # No rename is needed: nobody reads a file before the catalog names it.
        path = self.root / name
        try:
            self._make_folder(path.parent)
            with path.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _sync_folder(path.parent)
        except OSError as error:
            if os.path.lexists(path):
                path.unlink()
            raise StorageError(f"Cannot write to the lake: {error.strerror}.") from error

    def opened(self, names: Sequence[str]) -> AbstractContextManager[list[str]]:
        return nullcontext([os.path.join(self.root, name) for name in names])

    def delete(self, name: str) -> None:
        try:
            (self.root / name).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot delete {name} from the lake: {error.strerror}.") from error

    def list_files(self, prefix: str) -> Iterator[tuple[str, int]]:
        for path in (self.root / prefix).rglob("*.parquet"):
            try:
                yield path.relative_to(self.root).as_posix(), path.stat().st_mtime_ns // 1_000_000
            except FileNotFoundError:
                continue

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync_folder(folder.parent)


def open_lake(settings: Settings) -> Lake:
    if settings.lake_url is None:
        return DirectoryLake(settings.home / "lake")
    url = urlsplit(settings.lake_url)
    if url.scheme == "file":
        return DirectoryLake(Path(url2pathname(url.path)))
    if url.scheme == "s3":
        if not re.fullmatch(r"[\w.-]+", url.netloc) or url.query:
            raise ACRError(
                "ACR_LAKE_URL must look like s3://bucket/prefix. The endpoint goes in AWS_ENDPOINT_URL_S3."
            )
        with needs_fleet_extra("An S3 lake"):
            from acr_warehouse.storage.s3_lake import S3Lake
        return S3Lake(url.netloc, url.path.strip("/"), settings)
    if "://" not in settings.lake_url:
        return DirectoryLake(Path(settings.lake_url).expanduser().absolute())
    raise ACRError(
        f"ACR_LAKE_URL must be a directory, file:///path or s3://bucket/prefix, not {url.scheme}://."
    )


def _sync_folder(folder: Path) -> None:
    """A new file survives a power cut only once its folder's entry does. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
