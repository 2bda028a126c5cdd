"""The lake, the catalog and the query engine, opened together, and the reading of listed files."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property

import duckdb
import polars as pl

from acr_warehouse.catalog.database import Catalog
from acr_warehouse.catalog.files import LakeFile, live_files
from acr_warehouse.catalog.jobs.losses import put_aside
from acr_warehouse.catalog.migrate import migrate
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import LostFileError, StorageError
from acr_warehouse.settings import Settings
from acr_warehouse.storage.engine import Engine
from acr_warehouse.storage.integrity import Verifier, checksum, whole_content
from acr_warehouse.storage.lake import open_lake

_CACHE_BYTES = 256 * 1024 * 1024
# A nested table may have gained or lost a column since its day was archived.
_OTHER_FIELDS = pl.ScanCastOptions(missing_struct_fields="insert", extra_struct_fields="ignore")
_READ_ERRORS = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException, duckdb.Error)


class Warehouse:
    """Safe to share between threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings.from_environment()
        self.lake = open_lake(self.settings)
        self._verifier = Verifier(self.lake)
        self.catalog = Catalog(self.settings)
        migrate(self.catalog, self.settings)
        self._cache: OrderedDict[str, pl.DataFrame] = OrderedDict()
        self._cached_bytes = 0
        self._cache_lock = threading.Lock()

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.settings.home)

    def close(self) -> None:
        self.catalog.engine.dispose()

    def live_files(self, *datasets: str, shard: int | None = None) -> list[LakeFile]:
        with self.catalog.read() as connection:
            return live_files(connection, *datasets, shard=shard)

    @contextmanager
    def opened(self, files: Sequence[LakeFile]) -> Iterator[list[str]]:
        """Local paths that hold for the block. A reader's failure in it becomes a StorageError.

        If files are the cause, they are set aside and it is a LostFileError.
        """
        failure: StorageError | None = None
        try:
            with self.lake.opened([file.name for file in files]) as paths:
                try:
                    for file, path in zip(files, paths, strict=True):
                        if not self._verifier.passes(file, path):
                            raise LostFileError(f"A copy of the lake file {file.name} is damaged.")
                    yield paths
                except _READ_ERRORS as error:
                    failure = StorageError(f"A query over the lake failed: {error}")
                    raise failure from error
        except StorageError as error:
            if (error is failure or isinstance(error, LostFileError)) and (
                lost := self.put_aside_lost(files)
            ):
                raise lost from error
            raise

    def put_aside_lost(self, suspects: Sequence[LakeFile]) -> LostFileError | None:
        """Reads each file whole, sets aside those that are lost, and returns the error that says so."""
        contents = ((file, whole_content(self.lake, file.name, file.byte_count)) for file in suspects)
        lost = {file: fault for file, fault in contents if isinstance(fault, str)}
        if not lost:
            return None
        with self.catalog.write() as connection:
            for file, fault in lost.items():
                put_aside(connection, file, fault)
        file, fault = next(iter(lost.items()))
        return LostFileError(f"The lake file {file.name} is {fault}.")

    def read(
        self,
        files: Sequence[LakeFile],
        schema: pl.Schema | None = None,
        *,
        where: pl.Expr | None = None,
        columns: Sequence[str] | None = None,
    ) -> pl.DataFrame:
        """The rows of some files. With a schema, no files give no rows and absent columns are null."""
        if not files:
            return pl.DataFrame(schema=schema).select(columns or pl.all())
        with self.opened(files) as paths:
            rows = pl.scan_parquet(
                paths,
                schema=schema,
                missing_columns="insert",
                extra_columns="ignore",
                cast_options=_OTHER_FIELDS,
                glob=False,
                hive_partitioning=False,
            )
            return (rows if where is None else rows.filter(where)).select(columns or pl.all()).collect()

    def read_cached(self, file: LakeFile) -> pl.DataFrame:
        """A small file that is read for many requests. Files never change, so no entry goes stale."""
        with self._cache_lock:
            if file.name in self._cache:
                self._cache.move_to_end(file.name)
                return self._cache[file.name]
        frame = self.read([file])
        with self._cache_lock:
            if file.name not in self._cache:
                self._cache[file.name] = frame
                self._cached_bytes += int(frame.estimated_size())
            while self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= int(self._cache.popitem(last=False)[1].estimated_size())
        return frame


def new_file(
    dataset: str,
    rows: int,
    content: bytes,
    *,
    shard: int | None = None,
    first_day: date | None = None,
    last_day: date | None = None,
    built_from: str | None = None,
    tier: int = 0,
    created_at_ms: int | None = None,
) -> LakeFile:
    """Describes a file under a name that was never used and never will be again."""
    now = created_at_ms or now_ms()
    parts = (
        [str(first_day)]
        if first_day and (last_day is None or (last_day == first_day and shard is not None))
        else []
    )
    parts += [f"shard{shard:02}"] if shard is not None else []
    name = f"{dataset}/{'_'.join([*parts, str(now), os.urandom(6).hex()])}-{checksum(content)}.parquet"
    return LakeFile(
        name, dataset, shard, first_day, last_day or first_day, rows, len(content), built_from, tier, now
    )
