"""How every job changes the lake: write new files, check them, swap them in at once."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog import files as file_list
from acr_warehouse.catalog.files import LANDING, STAGED, LakeFile
from acr_warehouse.storage import parquet
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse, new_file

_OFFENDERS_KEPT = 20


@dataclass
class Outcome:
    """What a job did. Outcomes add up, so shards can be worked on apart."""

    rows_read: int = 0
    rows_written: Counter[str] = field(default_factory=Counter)
    days: set[date] = field(default_factory=set)
    # For each dataset and check that ran, the first rows that break it: none, if it passed.
    checks: dict[tuple[str, str], list[Row]] = field(default_factory=dict)

    @property
    def failed_checks(self) -> dict[tuple[str, str], list[Row]]:
        return {check: rows for check, rows in self.checks.items() if rows}

    def add(self, other: "Outcome") -> "Outcome":
        self.rows_read += other.rows_read
        self.rows_written.update(other.rows_written)
        self.days |= other.days
        for check, rows in other.checks.items():
            self.checks[check] = (self.checks.get(check, []) + rows)[:_OFFENDERS_KEPT]
        return self


class Draft:
    """Files that no reader sees before `publish`."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.files: list[LakeFile] = []
        self.outcome = Outcome()

    def write(self, dataset: str, frame: pl.DataFrame, **place: Any) -> LakeFile:
        """`place` is what `new_file` takes: shard, first_day, built_from."""
        return self.write_all(dataset, [(frame, place)])[0]

    def write_all(self, dataset: str, parts: Iterable[tuple[pl.DataFrame, dict[str, Any]]]) -> list[LakeFile]:
        """Several files, each with its place, listed in one transaction."""
        encode = parquet.encode_quickly if dataset in (LANDING, STAGED) else parquet.encode_compactly
        contents = {
            new_file(dataset, frame.height, content := encode(frame), **place): content
            for frame, place in parts
        }
        with self.warehouse.catalog.write() as connection:
            for file in contents:
                file_list.add_draft(connection, file)
        for file, content in contents.items():
            self.warehouse.lake.put(file.name, content)
        self.files += contents
        return list(contents)

    def check(self, dataset: str, name: str, offenders: pl.DataFrame) -> None:
        self.outcome.add(Outcome(checks={(dataset, name): offenders.head(_OFFENDERS_KEPT).to_dicts()}))

    def publish(
        self,
        replaced: Sequence[LakeFile],
        *,
        read: Sequence[LakeFile] = (),
        also: Callable[[sa.Connection], None] | None = None,
    ) -> Outcome:
        """Swaps, unless a check failed. `also` runs in the same transaction.

        Raises StaleInputsError if a file that was replaced or read is no longer live.
        """
        if self.outcome.failed_checks:
            return self.outcome
        with self.warehouse.catalog.write() as connection:
            file_list.swap(connection, self.files, replaced, read)
            if also:
                also(connection)
        for file in self.files:
            self.outcome.rows_written[file.dataset] += file.row_count
            self.outcome.days |= {file.first_day} if file.first_day else set()
        return self.outcome
