"""How every job changes the lake: write new files, check them, swap them in at once."""

from collections import Counter
from collections.abc import Callable, Sequence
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
        encode = parquet.encode_quickly if dataset in (LANDING, STAGED) else parquet.encode_compactly
        content = encode(frame)
        file = new_file(dataset, frame.height, content, **place)
        with self.warehouse.catalog.write() as connection:
            file_list.add_draft(connection, file)
        self.warehouse.lake.put(file.name, content)
        self.files.append(file)
        return file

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
