"""What a step of the pipeline is. Listing one in `steps.registry` is all that it takes to have it run.

Each of its tables becomes a Dagster asset. A step without tables is a chore, in the job `housekeeping`.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date

from acr_warehouse.storage.columns import Column
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.warehouse import Warehouse

DAILY = 24 * 60


@dataclass(frozen=True)
class Table:
    """A dataset in the lake, or the rows that a step keeps in the catalog."""

    name: str
    # Says what one row is.
    description: str
    columns: tuple[Column, ...] = ()
    # The names given to `Draft.check`, each with what it proves. A failed check blocks what follows.
    checks: Mapping[str, str] = field(default_factory=dict)
    # Built by UTC day, and so partitioned in Dagster. A file that spans days needs a `day` column.
    is_daily: bool = False
    # Holds only what anyone may see, so Dagster's UI may preview its rows.
    is_public: bool = False
    # The SQL file whose result it is, from which its column lineage is read. A column that the SQL
    # does not explain comes from the one of the same name in a table that the step reads.
    sql: str | None = None
    # For each column that Python computes, before the SQL or instead of it, those that it is made of.
    computed: Mapping[str, Collection[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    warehouse: Warehouse
    # Steps take the time from here, so that a test or a benchmark can set it.
    now: int
    # The shard to work on, if the step is sharded.
    shard: int = 0
    # The only days to build. Empty means any.
    days: Collection[date] = ()
    # A backfill: build those days even if they are current.
    again: bool = False
    # The only tables to write, if the step `is_divisible`. Empty means all.
    tables: Collection[str] = ()

    def wants(self, day: date, *, is_stale: bool) -> bool:
        return (is_stale or self.again) and (day in self.days or not self.days)

    def writes(self, table: str) -> bool:
        return table in self.tables or not self.tables


@dataclass(frozen=True)
class Step:
    """Running a step twice, or killing it and running it again, must give the same tables."""

    name: str
    group: str
    tables: tuple[Table, ...]
    build: Callable[[Run], Outcome]
    # The tables that it reads.
    after: tuple[str, ...] = ()
    # 15, 30 or DAILY.
    every_minutes: int = 15
    # Called once for each shard in use, perhaps by different workers.
    is_sharded: bool = False
    # Removes things for good as they age, so its `now` does not follow a clock that has jumped ahead.
    is_final: bool = False
    is_enabled: Callable[[], bool] = lambda: True
    # For a step of daily tables, which runs by this and not by the clock: the days that are out of date
    # in any shard, going by the catalog alone. Building a day must take it off the list.
    stale_days: Callable[[Warehouse], Collection[date]] = lambda _: ()
    # For any other: False saves a run that would find nothing to do.
    has_work: Callable[[Warehouse], bool] = lambda _: True
    # Obeys `Run.writes`. Otherwise, to select one of its tables builds them all.
    is_divisible: bool = False

    @property
    def is_daily(self) -> bool:
        return any(table.is_daily for table in self.tables)

    @property
    def is_chore(self) -> bool:
        """Runs in a job and not as an asset, since what it does cannot be done over again."""
        return self.is_final or not self.tables
