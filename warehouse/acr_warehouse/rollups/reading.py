"""Reads some agents' rows as they are now: stored and just landed, merged, with archived days beside."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from acr_sdk.contracts import timing
from acr_sdk.contracts.vocabulary import IDLE_SPLIT_MS
from acr_warehouse.catalog import files as datasets
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.files import LakeFile, files_of_agents
from acr_warehouse.clock import DAY_MS, ONE_DAY, day_start_ms, utc_day
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY, MERGED_BY, merge_copies
from acr_warehouse.receipts.moments import SESSION, with_times
from acr_warehouse.rollups.first_format import ANY_SESSIONS_SCHEMA, upgraded
from acr_warehouse.rollups.schemas import CLAIMS, SESSIONS_SCHEMA, SUMMARIES_SCHEMA
from acr_warehouse.storage.engine import Session
from acr_warehouse.storage.warehouse import Warehouse

STARTED = pl.col("request_timestamp_ms")
ENDED = pl.max_horizontal("response_timestamp_ms", STARTED + pl.col("duration_ms").fill_null(0))
_MANY_ROWS = 20_000
IDS_SCHEMA = pl.Schema({name: SCHEMA[name] for name in KEY})


@dataclass(frozen=True)
class History:
    """Calls and turns with their times, and the summaries of the days whose receipts were archived."""

    rows: pl.DataFrame
    archived_summaries: pl.DataFrame = field(default_factory=SUMMARIES_SCHEMA.to_frame().clone)
    archived_sessions: pl.DataFrame = field(default_factory=SESSIONS_SCHEMA.to_frame().clone)

    def between(self, start_ms: int | None, end_ms: int | None) -> "History":
        """An archived day cannot be split, so it is kept whole if the window touches it."""
        if start_ms is None and end_ms is None:
            return self
        days = pl.col("day").is_between(*_days(start_ms, end_ms))
        return History(
            filtered(self.rows, _started_between(start_ms, end_ms)),
            self.archived_summaries.filter(days)
            if self.archived_summaries.height
            else self.archived_summaries,
            self.archived_sessions.filter(days) if self.archived_sessions.height else self.archived_sessions,
        )

    def busiest(self, column: str) -> list[str | None]:
        """The values that calls have in a column, the most common first."""
        live = self.rows.filter(~pl.col("is_turn")).select(column, call_count=pl.lit(1, pl.Int64))
        counts = pl.concat([live, self.archived_summaries.select(live.columns)]).group_by(column).sum()
        return counts.sort("call_count", column, descending=[True, False])[column].to_list()

    def calls(self) -> pl.DataFrame:
        return filtered(self.rows, ~pl.col("is_turn")).drop("is_turn")

    def define(self, session: Session) -> None:
        """Gives a session the relations that table SQL reads. See `tables/sql`."""
        session.offer("calls", self.calls)
        session.offer("stored_rows", lambda: self.rows)
        session.offer("turns", lambda: session.frame("turns"))
        session.offer("archived_summaries", lambda: self.archived_summaries)
        session.offer("archived_sessions", lambda: self.archived_sessions)


def filtered(rows: pl.DataFrame, test: pl.Expr) -> pl.DataFrame:
    """The rows that pass, in one chunk."""
    passes = rows.select(test).to_series().fill_null(False)
    if rows.n_chunks() == 1 and passes.all():
        return rows
    if not passes.any():
        return rows.clear()
    if rows.height < _MANY_ROWS:
        return rows.filter(passes).rechunk()
    return with_columns_of(rows.schema, filled(rows).filter(passes).rechunk())


def filled(rows: pl.DataFrame, *kept: str) -> pl.DataFrame:
    """Without the empty columns. They are most of a receipt's, and cost as much to move as full ones."""
    return rows[[column.name for column in rows if column.name in kept or column.null_count() < rows.height]]


def with_columns_of(schema: pl.Schema, rows: pl.DataFrame) -> pl.DataFrame:
    """Puts back what `filled` left out."""
    empty = {name: pl.lit(None, dtype) for name, dtype in schema.items() if name not in rows.columns}
    return rows.with_columns(**empty)[schema.names()]


def read_history(
    warehouse: Warehouse,
    agents: Sequence[Agent],
    start_ms: int | None = None,
    end_ms: int | None = None,
    columns: Collection[str] | None = None,
) -> History:
    """The history of agents of one shard, from `start_ms` up to but not including `end_ms`.

    With `columns`, the rows have at least those of them that are stored, and their times.
    """
    # A copy on the day before or after the window can move a call out of it, or complete one in it.
    wide_start = None if start_ms is None else day_start_ms(utc_day(start_ms)) - DAY_MS
    wide_end = None if end_ms is None else day_start_ms(utc_day(end_ms)) + 2 * DAY_MS
    listed = list_files(warehouse, agents, wide_start, wide_end)
    theirs = of_agents(agents)

    def files_of(*names: str) -> list[LakeFile]:
        return [file for file in listed if file.dataset in names]

    def read(files: list[LakeFile], where: pl.Expr, *also: str) -> pl.DataFrame:
        wanted = SCHEMA if columns is None else {*SESSION, *timing.FACTS, *columns, *also}
        return warehouse.read(files, SCHEMA, where=where, columns=[name for name in SCHEMA if name in wanted])

    # Calls outside the window still share their overlap with those inside.
    is_near = (start_ms or 0) - IDLE_SPLIT_MS <= ENDED
    if pending := files_of(datasets.LANDING, datasets.STAGED):
        wanted = theirs & _started_between(wide_start, wide_end)
        rows = read([*files_of(datasets.RECEIPTS), *pending], wanted, *MERGED_BY)
        archived_ids = near(files_of(datasets.ARCHIVED_IDS), pending)
        rows = without_archived(warehouse, merge_copies(rows), archived_ids, theirs)
    else:
        rows = read(files_of(datasets.RECEIPTS), theirs)
    summaries, sessions = read_archive(warehouse, listed, theirs)
    rows = with_times(filtered(rows, is_near), late_claims(sessions) if sessions.height else None)
    return History(rows, summaries, sessions).between(start_ms, end_ms)


def read_archive(
    warehouse: Warehouse, files: Sequence[LakeFile], where: pl.Expr | None = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The archived summaries and sessions among some files."""
    summaries, sessions = (
        [file for file in files if file.dataset == name]
        for name in (datasets.ARCHIVED_SUMMARIES, datasets.ARCHIVED_SESSIONS)
    )
    if not summaries and not sessions:
        return SUMMARIES_SCHEMA.to_frame(), SESSIONS_SCHEMA.to_frame()
    return upgraded(
        warehouse.engine,
        warehouse.read(summaries, SUMMARIES_SCHEMA, where=where),
        warehouse.read(sessions, ANY_SESSIONS_SCHEMA, where=where),
    )


def late_claims(sessions: pl.DataFrame) -> pl.DataFrame:
    """What the last calls of archived days still claim."""
    claims = sessions.drop_nulls("late_claims").select(*SESSION, "late_claims").explode("late_claims")
    return claims.unnest("late_claims").select(*SESSION, *CLAIMS)


def list_files(
    warehouse: Warehouse, agents: Sequence[Agent], start_ms: int | None = None, end_ms: int | None = None
) -> list[LakeFile]:
    (shard,) = {agent.shard for agent in agents}
    with warehouse.catalog.read() as connection:
        return files_of_agents(connection, [a.agent_id for a in agents], shard, *_days(start_ms, end_ms))


def of_agents(agents: Sequence[Agent]) -> pl.Expr:
    ids, column = [agent.agent_id for agent in agents], pl.col("agent_id")
    if len(ids) == 1:
        return column == ids[0]
    # The range is what lets the reader skip row groups.
    return column.is_between(pl.lit(min(ids)), pl.lit(max(ids))) & column.is_in(ids)


def near(partitions: Sequence[LakeFile], pending: Sequence[LakeFile]) -> list[LakeFile]:
    """The daily partitions in which the pending files' rows can have a copy."""
    spans = {(file.day - ONE_DAY, (file.last_day or file.day) + ONE_DAY) for file in pending}
    return [file for file in partitions if any(first <= file.day <= last for first, last in spans)]


def without_archived(
    warehouse: Warehouse, rows: pl.DataFrame, id_files: Sequence[LakeFile], where: pl.Expr | None = None
) -> pl.DataFrame:
    """Drops copies of calls that the archived summaries already count."""
    if not id_files:
        return rows
    return rows.join(warehouse.read(id_files, IDS_SCHEMA, where=where), on=KEY, how="anti")


def _started_between(start_ms: int | None, end_ms: int | None) -> pl.Expr:
    after = (start_ms or 0) <= STARTED
    return after if end_ms is None else after & (end_ms > STARTED)


def _days(start_ms: int | None, end_ms: int | None) -> tuple[date, date]:
    return utc_day(start_ms or 0), date.max if end_ms is None else utc_day(end_ms - 1)
