"""The partitions: the UTC days that have data. A calendar would show each day without any as missing."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from itertools import groupby

import dagster as dg
import polars as pl

from acr_pipelines.steps import STEPS
from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.storage.warehouse import Warehouse

_NAME = "utc_days"
_FIRST, _LAST = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
DAY_ROWS = "dagster/partition_row_count"
_PLANS_RANGES = "DAGSTER_EMIT_PARTITION_SUBSET_IN_PLANNED_EVENTS"
# By the name of a file that spans days. Files never change.
_counted: dict[str, dict[date, int]] = {}
_of_this_run: ContextVar[Sequence[str]] = ContextVar("days", default=())


class _Days(dg.DynamicPartitionsDefinition):
    def get_partition_keys_in_range(self, partition_key_range: dg.PartitionKeyRange) -> Sequence[str]:
        if (days := _of_this_run.get()) and (days[0], days[-1]) == tuple(partition_key_range):
            return days
        return super().get_partition_keys_in_range(partition_key_range)


DAYS = _Days(name=_NAME)


def count_days(table: str, days: Sequence[str], rows: Mapping[date, int]) -> None:
    """For those of this run's days that have rows. Dagster would list all its days anew for each."""
    token = _of_this_run.set(days)
    try:
        for day in days:
            if count := rows.get(date.fromisoformat(day)):
                dg.AssetExecutionContext.get().add_asset_metadata({DAY_ROWS: count}, table, day)
    finally:
        _of_this_run.reset(token)


def rows_by_day(warehouse: Warehouse, *tables: str) -> Counter[date]:
    def of_file(file: LakeFile) -> dict[date, int]:
        if file.first_day == file.last_day:
            return {file.first_day: file.row_count} if file.first_day else {}
        if file.name not in _counted:
            if len(_counted) > 10_000:
                _counted.clear()
            days = warehouse.read([file], columns=["day"])["day"].cast(pl.Date)
            _counted[file.name] = dict(days.value_counts().rows())
        return _counted[file.name]

    rows: Counter[date] = Counter()
    for counts in recovering(warehouse, lambda: [*map(of_file, warehouse.live_files(*tables))]):
        rows.update(counts)
    return rows


def update_partitions(instance: dg.DagsterInstance, warehouse: Warehouse) -> list[str]:
    """Makes the partitions the days that are stored or waiting to be, and returns them."""
    daily = [step for step in STEPS if step.is_daily]
    days = set(rows_by_day(warehouse, *(table.name for step in daily for table in step.tables)))
    wanted = sorted(map(str, days.union(*(step.stale_days(warehouse) for step in daily))))
    # A range goes by the order in which keys were added, so those after a late day are added again.
    kept = 0
    for key in instance.get_dynamic_partitions(_NAME):
        if kept < len(wanted) and key == wanted[kept]:
            kept += 1
        else:
            instance.delete_dynamic_partition(_NAME, key)
    if wanted[kept:]:
        instance.add_dynamic_partitions(_NAME, wanted[kept:])
    return wanted


def ranges(days: Collection[date], partitions: Sequence[str]) -> Iterator[dict[str, str]]:
    """The tags of one run for each stretch of those days that has no other partition in it."""
    wanted = set(map(str, days))
    for is_wanted, stretch in groupby(partitions, key=wanted.__contains__):
        if is_wanted:
            first, *rest = stretch
            yield {_FIRST: first, _LAST: rest[-1]} if rest else {"dagster/partition": first}


@contextmanager
def planned_briefly(tags: Mapping[str, str]) -> Iterator[None]:
    """A run of over a month is announced once for each table, not for each day, which halves its events.

    If it fails, Dagster shows the run as failed and its days as they were.
    """
    first, last = (date.fromisoformat(tags.get(end, str(date.min))) for end in (_FIRST, _LAST))
    if (last - first).days > 31:
        os.environ[_PLANS_RANGES] = "1"
    try:
        yield
    finally:
        os.environ.pop(_PLANS_RANGES, None)


def days_of(run: dg.DagsterRun, partitions: Sequence[str]) -> list[str]:
    day = run.tags.get("dagster/partition", "")
    return [key for key in partitions if run.tags.get(_FIRST, day) <= key <= run.tags.get(_LAST, day)]
