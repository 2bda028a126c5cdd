"""The list of Parquet files. A file is live, or retired and waiting to be deleted."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from acr_warehouse.catalog.database import metadata
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StaleInputsError

LANDING = "landing"
STAGED = "staged"
RECEIPTS = "receipts"
DAILY_SUMMARIES = "daily_summaries"
DAILY_SESSIONS = "daily_sessions"
ARCHIVED_SUMMARIES = "archived_summaries"
ARCHIVED_SESSIONS = "archived_sessions"
ARCHIVED_IDS = "archived_ids"
ARCHIVED = (ARCHIVED_SUMMARIES, ARCHIVED_SESSIONS, ARCHIVED_IDS)
# What the pipeline cannot build again, in the order in which calls pass through.
ORIGINAL = (LANDING, STAGED, RECEIPTS, *ARCHIVED)
# The `retired_at_ms` of a file that the sweep has begun to delete.
CONDEMNED = 0

files = sa.Table(
    "files",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("dataset", sa.String, nullable=False),
    sa.Column("shard", sa.Integer),
    sa.Column("first_day", sa.Date),
    sa.Column("last_day", sa.Date),
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.Column("byte_count", sa.BigInteger, nullable=False),
    sa.Column("built_from", sa.String),
    sa.Column("tier", sa.Integer, nullable=False),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    sa.Column("retired_at_ms", sa.BigInteger),
    # Set while live, so that two jobs cannot both fill a partition that was empty.
    sa.Column("slot", sa.String, unique=True),
    sa.Index(None, "retired_at_ms", "dataset", "shard", "first_day"),
)

landing_agents = sa.Table(
    "landing_agents",
    metadata,
    sa.Column("file_name", sa.String, primary_key=True),
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Index(None, "agent_id"),
    sqlite_with_rowid=False,
)


class LakeFile(NamedTuple):
    name: str
    dataset: str
    shard: int | None
    # The UTC days of its rows: one day for a daily partition, None for an undated table.
    first_day: date | None
    last_day: date | None
    row_count: int
    byte_count: int
    # What a derived file was computed from, to tell when it is stale.
    built_from: str | None
    # How many times the rows of a landing file have been merged into a larger one.
    tier: int
    created_at_ms: int

    @property
    def day(self) -> date:
        assert self.first_day is not None, f"{self.dataset} has no daily partitions"
        return self.first_day


_COLUMNS = [files.c[name] for name in LakeFile._fields]
_LIVE = sa.select(*_COLUMNS).where(files.c.retired_at_ms.is_(None))
_IN_DAYS = sa.and_(files.c.last_day >= sa.bindparam("first"), files.c.first_day <= sa.bindparam("last"))
_OF_AGENTS = sa.union_all(
    _LIVE.where(
        files.c.dataset.in_(sa.bindparam("datasets", expanding=True)),
        files.c.shard == sa.bindparam("shard"),
        _IN_DAYS,
    ),
    sa.select(*_COLUMNS).where(
        files.c.name.in_(
            sa.select(landing_agents.c.file_name).where(
                landing_agents.c.agent_id.in_(sa.bindparam("agent_ids", expanding=True))
            )
        ),
        _IN_DAYS,
    ),
)
_Item = TypeVar("_Item")


def live_files(connection: sa.Connection, *datasets: str, shard: int | None = None) -> list[LakeFile]:
    """The live files of some datasets (of all, if none is named), oldest first."""
    return [LakeFile(*row) for row in connection.execute(_live_query(datasets, shard))]


@lru_cache(4096)
def _live_query(datasets: tuple[str, ...], shard: int | None) -> sa.Executable:
    """Kept, because building a statement takes longer than running it, and each lens request runs two."""
    query = _LIVE.order_by(files.c.created_at_ms, files.c.name)
    if datasets:
        query = query.where(files.c.dataset.in_(datasets))
    return query if shard is None else query.where(files.c.shard == shard)


def files_of_agents(
    connection: sa.Connection,
    agent_ids: Collection[str],
    shard: int,
    first: date,
    last: date,
    derived: Collection[str] = (),
) -> list[LakeFile]:
    """Every file that may hold these agents' calls of some days. One statement, so no swap splits it."""
    values = {"agent_ids": list(agent_ids), "shard": shard, "first": first, "last": last}
    values["datasets"] = [*ORIGINAL, *derived]
    return [LakeFile(*row) for row in connection.execute(_OF_AGENTS, values)]


def add_landing_file(connection: sa.Connection, file: LakeFile, agent_ids: Collection[str]) -> None:
    # Whoever compares the catalog with the lake at this moment may have listed it first.
    if connection.execute(_insert_if_new(connection.dialect.name), file._asdict()).first():
        add_landing_agents(connection, file, agent_ids)


def add_landing_agents(connection: sa.Connection, file: LakeFile, agent_ids: Collection[str]) -> None:
    if agent_ids:
        connection.execute(
            landing_agents.insert(), [{"file_name": file.name, "agent_id": agent} for agent in agent_ids]
        )


@lru_cache
def _insert_if_new(dialect: str) -> sa.Executable:
    insert = sqlite.insert(files) if dialect == "sqlite" else postgresql.insert(files)
    return insert.on_conflict_do_nothing().returning(files.c.name)


def add_draft(connection: sa.Connection, file: LakeFile) -> None:
    """A job's output starts out retired, so the sweep deletes it if the job dies before its swap."""
    row = {**file._asdict(), "retired_at_ms": file.created_at_ms}
    connection.execute(_insert_if_new(connection.dialect.name), row).all()


def swap(
    connection: sa.Connection,
    new: Sequence[LakeFile],
    replaced: Sequence[LakeFile],
    read: Sequence[LakeFile] = (),
) -> None:
    """Makes drafts live and retires what they replace, unless any input has been retired meanwhile."""
    # Rewriting the null of a file that was only read locks its row until this commits.
    for inputs, retired_at in ((read, None), (replaced, now_ms())):
        for names in in_chunks(sorted({file.name for file in inputs})):
            change = files.update().where(files.c.name.in_(names), files.c.retired_at_ms.is_(None))
            change = change.values(retired_at_ms=retired_at, slot=None if retired_at else files.c.slot)
            if connection.execute(change).rowcount != len(names):
                raise StaleInputsError("Another job replaced this job's input files first.")
    for names in in_chunks(file.name for file in replaced if file.dataset == LANDING):
        connection.execute(landing_agents.delete().where(landing_agents.c.file_name.in_(names)))
    for file in new:
        change = files.update().where(files.c.name == file.name, files.c.retired_at_ms != CONDEMNED)
        change = change.values(retired_at_ms=None, slot=slot_of(file))
        try:
            is_published = connection.execute(change).rowcount == 1
        except sa.exc.IntegrityError:
            is_published = False
        if not is_published:
            raise StaleInputsError(f"Another job filled or swept this job's part of {file.dataset} first.")


def slot_of(file: LakeFile) -> str | None:
    return None if file.dataset in (LANDING, STAGED) else f"{file.dataset}/{file.first_day}/{file.shard}"


def overlap(one: LakeFile, other: LakeFile) -> bool:
    """Whether two files of calls can hold the same one."""
    if not (one.first_day and one.last_day and other.first_day and other.last_day):
        return False
    share_agents = one.shard is None or other.shard is None or one.shard == other.shard
    return share_agents and one.first_day <= other.last_day and other.first_day <= one.last_day


def in_chunks(items: Iterable[_Item], size: int = 500) -> Iterable[list[_Item]]:
    """Databases cap the parameters of one statement."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
