"""What the network's steps share: reading the tables of the step before, and replacing their own."""

from collections.abc import Callable, Sequence

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.agents import agents
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.catalog.members import TAKES_PART
from acr_warehouse.errors import StorageError
from acr_warehouse.network.rules import CATCH_ALL_PATTERN, FLOOR
from acr_warehouse.network.schemas import ABOVE_FLOOR
from acr_warehouse.storage import checks
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.step import Table
from acr_warehouse.storage.warehouse import Warehouse

# The rows read, and a frame for each table, in order.
Computed = tuple[int, Sequence[pl.DataFrame]]
IS_ONE_TARGET = ~pl.col("target_system_id").str.contains(CATCH_ALL_PATTERN)


def members(warehouse: Warehouse, shard: int | None = None) -> pl.DataFrame:
    """`agent_id` and `provider_class` of every agent that is neither deleted nor evicted."""
    query = sa.select(agents.c.agent_id, agents.c.provider_class).where(TAKES_PART)
    with warehouse.catalog.read() as connection:
        rows = connection.execute(query if shard is None else query.where(agents.c.shard == shard))
        schema = {"agent_id": pl.String, "provider_class": pl.String}
        return pl.DataFrame([tuple(row) for row in rows], schema, orient="row")


def rows_of(warehouse: Warehouse, table: Table, shard: int | None = None) -> pl.DataFrame:
    """A table as it was last built, less the agents that were deleted or evicted since."""
    rows = warehouse.read(warehouse.live_files(table.name, shard=shard), schema_of(table.columns))
    if "agent_id" not in rows.columns:
        return rows
    return rows.filter(pl.col("agent_id").is_in(members(warehouse, shard)["agent_id"].implode()))


def own_past(warehouse: Warehouse, table: Table) -> pl.DataFrame:
    """The table that a step is about to replace. A damaged one must not keep it from doing so."""
    try:
        return rows_of(warehouse, table)
    except StorageError:
        return schema_of(table.columns).to_frame()


def rebuild(
    warehouse: Warehouse, tables: Sequence[Table], compute: Callable[[], Computed], shard: int | None = None
) -> Outcome:
    """Replaces some tables, or one shard of them, all at once and only if every check passes."""
    with lease(warehouse.catalog, f"{tables[0].name}/{shard}"):
        old = warehouse.live_files(*(table.name for table in tables), shard=shard)
        draft = Draft(warehouse)
        draft.outcome.rows_read, frames = compute()
        for table, frame in zip(tables, frames, strict=True):
            schema = schema_of(table.columns)
            file = draft.write(table.name, frame.select(schema.names()).cast(schema), shard=shard)
            draft.check(table.name, checks.SCHEMA, checks.wrong_columns(warehouse, file, schema))
            if table.is_public:
                draft.check(table.name, ABOVE_FLOOR, under_the_floor(warehouse.read([file])))
        return draft.publish(old)


def shown_cohorts(sizes: dict[str, int]) -> set[str]:
    """Of a whole that is public, the providers that may be too: the whole less these is none, or enough."""
    shown = sorted((size, provider) for provider, size in sizes.items() if size >= FLOOR)
    rest = sum(size for size in sizes.values() if size < FLOOR)
    return {provider for _, provider in (shown[1:] if 0 < rest < FLOOR else shown)}


def under_the_floor(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that may not be public, by number: their names must not reach Dagster's UI either."""
    is_under = pl.col("agent_count").fill_null(0) < FLOOR
    if "timed_agent_count" in rows.columns:
        has_durations = pl.any_horizontal(pl.col("^.*(duration|medians)_ms$").is_not_null())
        is_under |= has_durations & (pl.col("timed_agent_count") < FLOOR)
    if "providers" in rows.columns:
        is_under |= pl.col("providers").list.eval(pl.element().struct["agent_count"] < FLOOR).list.any()
    return rows.with_row_index("row").filter(is_under).select("row", "agent_count")
