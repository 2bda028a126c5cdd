"""A shard's rows as they are now: the stored ones, and those that have just landed, merged and classified.

The pipeline stores what `Reader.settle` gives, and a request works it out for itself until then. A row's
times depend only on the rows of its session that are near it in time, so only those are classified again.
"""

import zlib
from collections.abc import Collection, Sequence
from datetime import date

import polars as pl

from acr_sdk.contracts import timing
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS, LONGEST_WAIT_MS
from acr_warehouse.catalog.files import (
    ARCHIVED_IDS,
    ARCHIVED_SESSIONS,
    RECEIPTS,
    LakeFile,
)
from acr_warehouse.clock import DAY_MS, ONE_DAY, day_start_ms
from acr_warehouse.receipts.columns import CLAIMS, ENDED, LATE_CLAIMS, STARTED, STARTED_DAY, STORED_SCHEMA
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, MERGED_BY, ids_in, merge_copies
from acr_warehouse.receipts.times.moments import (
    CLASSIFIED_BY,
    CLASSIFIED_SCHEMA,
    SESSION,
    SESSION_KEY,
    TIMED_BY,
    classified,
    with_times,
)
from acr_warehouse.storage.columns import filled, with_columns_of
from acr_warehouse.storage.warehouse import Warehouse

IDS_SCHEMA = pl.Schema({name: SCHEMA[name] for name in KEY})
# How far beyond its ends a row can change another's times.
NEAR_MS = IDLE_SPLIT_MS + LONGEST_WAIT_MS
# Names the rules that classified a file. Raise the number when `moments` or `sequels` changes a result.
_RULES = f"2.{zlib.crc32(repr((timing.call_time_sql(), timing.RANKS)).encode()):08x}/"
_REACHES = {"tools_reach_us": pl.Int64(), "burst_reach_us": pl.Int64()}
_CLAIMS_SCHEMA = pl.Schema(
    {
        **{name: SCHEMA[name] for name in SESSION},
        "day": pl.Date(),
        LATE_CLAIMS.name: LATE_CLAIMS.dtype,
        **_REACHES,
    }
)


def is_classified(file: LakeFile) -> bool:
    return (file.built_from or "").startswith(_RULES)


def classified_until(end_ms: float) -> str:
    """The `built_from` of a day's file: the rules, and when the last of its rows ended."""
    return f"{_RULES}{int(end_ms)}"


class Reader:
    """Reads some of one shard's files. With `columns`, rows have at least those of them that are stored."""

    def __init__(
        self,
        warehouse: Warehouse,
        listed: Sequence[LakeFile],
        where: pl.Expr | None = None,
        columns: Collection[str] | None = None,
    ) -> None:
        self.warehouse, self.listed, self.where = warehouse, listed, where
        self.stored = {file.day: file for file in listed if file.dataset == RECEIPTS}
        # The days that `settle` has read, as they are stored, and every file that it relied on.
        self.loaded: dict[date, pl.DataFrame] = {}
        self.used: list[LakeFile] = []
        self._shown = {*TIMED_BY, "agent_id", "is_turn", *(STORED_SCHEMA if columns is None else columns)}
        self._needed = {*self._shown, *MERGED_BY, *CLASSIFIED_BY}

    def arrived(self, pending: Sequence[LakeFile], where: pl.Expr | None = None) -> pl.DataFrame:
        """The rows of landing or staged files, less the copies of calls that the archive already counts."""
        if self.where is not None:
            where = self.where if where is None else self.where & where
        rows = self.warehouse.read(pending, SCHEMA, where=where, columns=_among(SCHEMA, self._needed))
        if id_files := self._beside(_days_in(rows), ARCHIVED_IDS):
            self.used += id_files
            rows = rows.join(self.warehouse.read(id_files, IDS_SCHEMA, where=self.where), on=KEY, how="anti")
        return rows

    def settle(self, arrived: pl.DataFrame, again: Collection[date]) -> tuple[pl.DataFrame, set[date]]:
        """The new rows and those of the days around them, and the days that may now differ from their files.

        The stored days in `again` are merged and classified whole. Empty columns are left out.
        """
        before = self._load(self._with_copies(arrived, again)).with_row_index("place")
        kept = ("place", *MERGED_BY, *CLASSIFIED_BY, *CLASSIFIED_SCHEMA)
        rows = merge_copies(filled(pl.concat([before, arrived], how="diagonal"), *kept))
        # A merged row has no place, and the rows that it was made of are gone.
        places = rows["place"]
        gone = (
            before.filter(~pl.col("place").is_in(places.implode()))
            if places.count() < before.height
            else None
        )
        days = {*again, *_days_in(rows.filter(places.is_null())), *(() if gone is None else _days_in(gone))}
        whole = {day for day in days if day in again or not self._is_classified(day)}
        stretches = _stretches(rows)
        changed = stretches.filter(places.is_null() | stretches["day"].is_in(list(whole)))
        changed = changed if gone is None else pl.concat([changed, _stretches(gone)])
        rows, stretches = self._widened(rows.drop("place"), stretches, changed)
        # A merge can move a row into a day that had not been read.
        whole |= {day for day in days if not self._is_classified(day)}
        waiting = [day for day in self.loaded if day not in whole and not self._is_classified(day)]
        day = stretches["day"]
        is_affected = (_are_near(stretches, changed) & ~day.is_in(waiting)) | day.is_in(list(whole))
        if not is_affected.any():
            return rows, days
        affected = stretches.filter(is_affected)
        rows, stretches = self._widened(rows, stretches, affected)
        is_affected = is_affected.extend_constant(False, rows.height - is_affected.len())
        is_context = _are_near(stretches, affected)
        days |= set(affected["day"].unique())
        found = classified(rows[list(CLASSIFIED_BY)].filter(is_context), self._late_claims(days))
        found = found.filter(is_affected.filter(is_context))
        renewed = rows.drop(CLASSIFIED_SCHEMA.names()).filter(is_affected).hstack(found)
        return pl.concat([rows.filter(~is_affected), renewed[rows.columns]]), days

    def read(self, files: Sequence[LakeFile]) -> pl.DataFrame:
        """Stored days with their times, whichever rules classified them."""
        if again := {file.day for file in files if not is_classified(file)}:
            reader = Reader(self.warehouse, self.listed, self.where, self._shown)
            settled, _ = reader.settle(reader.arrived([]), again)
            return self.shown(settled, again, [file for file in files if file.day not in again])
        return self.shown(None, (), files)

    def shown(
        self, settled: pl.DataFrame | None, days: Collection[date], files: Sequence[LakeFile]
    ) -> pl.DataFrame:
        """Some days of what `settle` gave, and some classified files, with their times."""
        names = _among(STORED_SCHEMA, self._shown)
        parts = []
        if settled is not None and days:
            schema = pl.Schema({name: STORED_SCHEMA[name] for name in names})
            parts.append(with_columns_of(schema, settled.filter(STARTED_DAY.is_in(list(days)))))
        if files or not parts:
            parts.append(self.warehouse.read(files, STORED_SCHEMA, where=self.where, columns=names))
        return with_times(pl.concat(parts, rechunk=True))

    def _is_classified(self, day: date) -> bool:
        return day not in self.stored or is_classified(self.stored[day])

    def _beside(self, days: Collection[date], dataset: str) -> list[LakeFile]:
        """The files of these days and of those next to them, where a call can have a copy."""
        around = {day + step * ONE_DAY for day in days for step in (-1, 0, 1)}
        return [file for file in self.listed if file.dataset == dataset and file.day in around]

    def _with_copies(self, arrived: pl.DataFrame, again: Collection[date]) -> list[LakeFile]:
        """The stored days that may have a copy of one of these calls, by its id or by its time."""
        days = _days_in(arrived)
        files = self._beside({*days, *again}, RECEIPTS)
        # For a few agents, to look at a file costs as much as to read it.
        if again or self.where is not None or not files:
            return files
        first, last = arrived.select(first=STARTED.min() - NEAR_MS, last=ENDED.max() + NEAR_MS).row(0)
        ids = ids_in(arrived)["receipt_id"].implode()

        def shares_an_id(file: LakeFile) -> bool:
            self.used.append(file)
            theirs = ids_in(self.warehouse.read([file], SCHEMA, columns=[*KEY, "sightings"]))
            return theirs["receipt_id"].is_in(ids).any()

        return [
            file
            for file in files
            if file.day in days
            or (day_start_ms(file.day) <= last and first <= last_end_ms(file))
            or shares_an_id(file)
        ]

    def _load(self, files: Sequence[LakeFile]) -> pl.DataFrame:
        names = _among(STORED_SCHEMA, self._needed)
        rows = self.warehouse.read(files, STORED_SCHEMA, where=self.where, columns=names)
        self.used += files
        self.loaded |= dict.fromkeys((file.day for file in files), rows.clear())
        start = 0
        for length, day in rows.select(STARTED_DAY).to_series().rle().struct.unnest().iter_rows():
            self.loaded[day] = rows.slice(start, length)
            start += length
        return rows

    def _widened(
        self, rows: pl.DataFrame, stretches: pl.DataFrame, around: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Adds the days not yet read that reach some stretches of time."""
        unread = [file for day, file in self.stored.items() if day not in self.loaded]
        spans = around.group_by("day").agg(pl.min("start"), pl.max("end")).rows() if unread else []
        files = [
            file
            for file in unread
            if any(
                day_start_ms(file.day) <= end + NEAR_MS and start - NEAR_MS <= last_end_ms(file)
                for _, start, end in spans
            )
        ]
        if not files:
            return rows, stretches
        more = self._load(files)
        return pl.concat([rows, more], how="diagonal"), pl.concat([stretches, _stretches(more)])

    def _late_claims(self, days: Collection[date]) -> pl.DataFrame | None:
        """What the last calls of archived days still claim."""
        if not (files := self._beside(days, ARCHIVED_SESSIONS)):
            return None
        self.used += files
        sessions = self.warehouse.read(files, _CLAIMS_SCHEMA, where=self.where)
        claims = sessions.drop_nulls("late_claims").explode("late_claims").unnest("late_claims")
        # How far the day's work reached is all that format 1 kept of its last calls.
        last_ms = pl.col("day").dt.epoch("ms") + DAY_MS - 1
        first_format = sessions.drop_nulls("burst_reach_us").with_columns(
            request_timestamp_ms=pl.min_horizontal(last_ms, pl.col("burst_reach_us") // 1000),
            tool_start_ms=0.0,
            tool_ms=pl.col("tools_reach_us") / 1000 - last_ms,
            wait_kind=pl.lit("measured_subagent"),
            wait_start_ms=0.0,
            wait_ms=pl.col("burst_reach_us") / 1000 - last_ms,
        )
        return pl.concat(part.select(*SESSION, *CLAIMS) for part in (claims, first_format))


def _among(schema: pl.Schema, names: Collection[str]) -> list[str]:
    return [name for name in schema if name in names]


def _days_in(rows: pl.DataFrame) -> set[date]:
    return set(rows.select(STARTED_DAY.unique()).to_series())


def last_end_ms(file: LakeFile) -> int:
    """When a day's last row ended. Where that was not noted, the end of the next day."""
    _, slash, noted = (file.built_from or "").partition("/")
    return int(noted) if slash else day_start_ms(file.day) + 2 * DAY_MS


def _stretches(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(STARTED_DAY, session=SESSION_KEY, start=STARTED, end=ENDED)


def _are_near(stretches: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """Which stretches are near the span that the others cover in the same session."""
    spans = others.group_by("session").agg(first=pl.min("start") - NEAR_MS, last=pl.max("end") + NEAR_MS)
    joined = stretches.join(spans, on="session", how="left", maintain_order="left")
    return ((joined["start"] <= joined["last"]) & (joined["end"] >= joined["first"])).fill_null(False)
