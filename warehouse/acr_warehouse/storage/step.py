"""What a step of the pipeline is. Each of its tables becomes a Dagster asset."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date

from acr_warehouse.rollups.schemas import Column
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
    # Stored by UTC day, and so partitioned in Dagster.
    is_daily: bool = False
    # Holds only what anyone may see, so Dagster's UI may preview its rows.
    is_public: bool = False


@dataclass(frozen=True)
class Run:
    warehouse: Warehouse
    # Steps take the time from here, so that a test or a benchmark can set it.
    now: int
    # The shard to work on, if the step is sharded.
    shard: int = 0
    # Days to build again even if nothing changed: a backfill.
    days: Collection[date] = ()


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
