"""Checks that run on written files before they are published. Each returns the rows that break it."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.storage.warehouse import Warehouse

# In the home: the rows that broke a check.
FAILED_CHECKS_FILE = "failed-checks.json"
ROWS = "rows_in_equal_rows_out"
SCHEMA = "schema_is_as_declared"


def unequal_counts(rows_in: int, rows_out: int) -> pl.DataFrame:
    return pl.DataFrame({"rows_in": [rows_in], "rows_out": [rows_out]}).filter(
        pl.col("rows_in") != pl.col("rows_out")
    )


def lost_or_doubled(ids_in: pl.DataFrame, ids_out: pl.DataFrame) -> pl.DataFrame:
    """Ids that did not come out exactly once, however many copies went in, or that never went in."""
    # Comparing hashes costs a tenth of naming the ids, which is needed only if they differ.
    if ids_in.hash_rows().unique().sort().equals(ids_out.hash_rows().sort()):
        ids_in, ids_out = ids_in.clear(), ids_out.clear()
    both = pl.concat([ids_in.with_columns(is_out=False), ids_out.with_columns(is_out=True)])
    counts = both.group_by(ids_in.columns).agg(
        rows_in=(~pl.col("is_out")).sum(), rows_out=pl.col("is_out").sum()
    )
    return counts.filter((pl.col("rows_in") == 0) | (pl.col("rows_out") != 1))


def lost_or_doubled_by_day(ids_in: pl.DataFrame, ids_out: Mapping[date, pl.DataFrame]) -> pl.DataFrame:
    """The same, where an id that comes back after more than a day is another call's."""
    days = (ids.with_columns(day=pl.lit(day).dt.epoch("d")) for day, ids in sorted(ids_out.items()))
    dated = pl.concat([ids_in.clear().with_columns(day=pl.lit(0, pl.Int32)), *days])
    key = ids_in.columns
    if (offenders := lost_or_doubled(ids_in, dated[key])).is_empty():
        return offenders
    is_another_call = (pl.col("day").diff() > 1).over(key).fill_null(False)
    return lost_or_doubled(ids_in, dated.filter(~is_another_call)[key])


def miscounted_calls(rows: pl.DataFrame, summary: pl.DataFrame) -> pl.DataFrame:
    """Agents whose calls a summary's `call_count` does not add up to."""
    calls = rows["agent_id"].filter(~rows["is_turn"]).rechunk().value_counts(name="rows_in")
    counted = summary.group_by("agent_id").agg(rows_out=pl.col("call_count").sum())
    both = calls.join(counted, on="agent_id", how="full", coalesce=True).fill_null(0)
    return both.filter(pl.col("rows_in") != pl.col("rows_out"))


def wrong_columns(warehouse: Warehouse, file: LakeFile, expected: pl.Schema) -> pl.DataFrame:
    """Columns that are missing, of another type, or not allowed at all."""
    with warehouse.opened([file]) as (path,):
        found = pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema()
    wrong = [
        (name, str(expected.get(name)), str(found.get(name)))
        for name in {**expected, **found}
        if expected.get(name) != found.get(name)
    ]
    return pl.DataFrame(wrong, schema=["column", "declared", "found"], orient="row")
