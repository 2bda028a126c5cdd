"""The files of a fact table. A busy or recent day has its own; a month's quiet days share one.

A file's `built_from` lists its days, each with the `receipts` file that it was computed from.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from functools import lru_cache

import polars as pl

from acr_warehouse.catalog.files import RECEIPTS, LakeFile
from acr_warehouse.clock import ONE_DAY
from acr_warehouse.rollups.tables import FactTable
from acr_warehouse.storage.publish import Draft

_BUSY_ROWS = 20_000


def origin(table: FactTable, receipts: LakeFile) -> str:
    """Tells this version of the table's SQL, over this very file, from any other."""
    return f"{table.version}.{_token(receipts)}"


def is_built_from(file: LakeFile, receipts: LakeFile) -> bool:
    """By any version of the SQL, or in format 1."""
    return _token(receipts) in (origins(file).get(receipts.day) or "")


def _token(file: LakeFile) -> str:
    """The random part of a name."""
    return file.name.rpartition("_")[2][:12]


@lru_cache(65_536)
def origins(file: LakeFile) -> Mapping[date, str]:
    """The days of a file. That of format 1 has one day, and names its receipts first."""
    if "=" not in (listed := file.built_from or ""):
        return {file.day: listed.partition(",")[0]}
    return {date.fromisoformat(day): of for day, _, of in (item.partition("=") for item in listed.split())}


def is_readable(table: FactTable, file: LakeFile) -> bool:
    return all(of.startswith(f"{table.version}.") for of in origins(file).values())


def current_files(table: FactTable, of_shard: Iterable[LakeFile]) -> tuple[dict[date, LakeFile], set[date]]:
    """The file of each day whose facts are those of its receipts, and the days for which that is not so."""
    due: dict[date, str] = {}
    found: dict[date, tuple[str, LakeFile]] = {}
    for file in of_shard:
        if file.dataset == RECEIPTS:
            due[file.day] = origin(table, file)
        elif file.dataset == table.name:
            found |= {day: (of, file) for day, of in origins(file).items()}
    current = {day: file for day, (of, file) in found.items() if due.get(day) == of}
    return current, (due.keys() | found.keys()) - current.keys()


def replace_days(
    draft: Draft,
    table: FactTable,
    of_shard: Collection[LakeFile],
    days: Collection[date],
    today: date,
    rows: pl.DataFrame | None = None,
) -> list[LakeFile]:
    """Drafts the files in which these days have `rows`, or are gone. Returns those that they replace."""
    receipts = {file.day: file for file in of_shard if file.dataset == RECEIPTS}
    old = [f for f in of_shard if f.dataset == table.name and not origins(f).keys().isdisjoint(days)]
    shared = [file for file in old if is_readable(table, file) and origins(file).keys() - days]
    held = {day: of for file in shared for day, of in origins(file).items() if day not in days}
    kept = draft.warehouse.read(shared, table.schema, where=pl.col("day").is_in(list(held)))
    if rows is not None:
        held |= {day: origin(table, receipts[day]) for day in days if day in receipts}
        kept = pl.concat([kept, rows])
    _write(draft, table, of_shard, kept, held, today)
    return old


def compact(draft: Draft, table: FactTable, of_shard: Collection[LakeFile], today: date) -> list[LakeFile]:
    """Drafts one file in place of each month's several, and returns those."""
    sizes = _sizes(of_shard)
    alike: dict[object, list[LakeFile]] = defaultdict(list)
    for file in of_shard:
        if file.dataset == table.name and is_readable(table, file):
            alike[_pack_of(file.day, sizes, today)].append(file)
    old = [file for files in alike.values() if len(files) > 1 for file in files]
    held = {day: of for file in old for day, of in origins(file).items()}
    _write(draft, table, of_shard, draft.warehouse.read(old, table.schema), held, today)
    return old


def _write(
    draft: Draft,
    table: FactTable,
    of_shard: Collection[LakeFile],
    rows: pl.DataFrame,
    held: Mapping[date, str],
    today: date,
) -> None:
    if not held:
        return
    sizes, shard = _sizes(of_shard), next(iter(of_shard)).shard
    packs: dict[object, list[date]] = defaultdict(list)
    for day in sorted(held):
        packs[_pack_of(day, sizes, today)].append(day)
    order = [name for name in ("agent_id", "day", "session_id") if name in table.schema]
    parts = (
        (
            rows.filter(pl.col("day").is_in(days)).sort(order),
            {
                "shard": shard,
                "first_day": days[0],
                "last_day": days[-1],
                "built_from": " ".join(f"{day}={held[day]}" for day in days),
            },
        )
        for days in packs.values()
    )
    draft.write_all(table.name, parts)


def _sizes(of_shard: Iterable[LakeFile]) -> dict[date, int]:
    return {file.day: file.row_count for file in of_shard if file.dataset == RECEIPTS}


def _pack_of(day: date, sizes: Mapping[date, int], today: date) -> object:
    is_alone = day >= today - ONE_DAY or sizes.get(day, 0) >= _BUSY_ROWS
    return day if is_alone else (day.year, day.month)
