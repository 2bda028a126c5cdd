"""The catalog's tables that analysts may read. A table that is not listed here cannot be queried."""

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.catalog.alerts.deliveries import deliveries
from acr_warehouse.catalog.alerts.notifications import notifications
from acr_warehouse.catalog.alerts.patterns import patterns
from acr_warehouse.catalog.alerts.watches import watches
from acr_warehouse.catalog.change_marks import change_marks
from acr_warehouse.catalog.compositions import compositions
from acr_warehouse.catalog.jobs.erasures import erasures
from acr_warehouse.catalog.registry.skills import skills
from acr_warehouse.storage.warehouse import Warehouse

Query = sa.Select[*tuple[object, ...]]
_TYPES: dict[type, pl.DataType] = {int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean()}
_AGENT_COLUMNS = (
    *("team", "member", "provider_class", "operational_domain", "environment", "status", "shard"),
    *("composition_hash", "created_at_ms", "last_active_at_ms", "evicted_at_ms"),
)


def _whole(table: sa.Table) -> Query:
    """JSON comes as its text, which DuckDB's `->>` reads."""
    return sa.select(*map(_plain, table.c))


def _plain(column: sa.ColumnElement[object]) -> sa.ColumnElement[object]:
    is_json = isinstance(column.type, sa.JSON)
    return sa.cast(column, sa.Text).label(column.key) if is_json else column  # type: ignore[return-value]


AGENTS: Query = sa.select(
    agents.c.agent_id,
    agents.c.shared_name.label("name"),
    agents.c.name.label("registered_name"),
    *(_plain(agents.c[name]) for name in _AGENT_COLUMNS),
).where(agents.c.status != DELETED)
CATALOG_TABLES: dict[str, Query] = {
    "agents": AGENTS,
    **{
        table.name: _whole(table)
        for table in (notifications, watches, patterns, deliveries, compositions, change_marks, erasures)
    },
    **{f"{source}_skills": _whole(skills).where(skills.c.source == source) for source in ("npm", "github")},
}


def schema_of_query(query: Query) -> pl.Schema:
    columns = query.selected_columns.items()
    return pl.Schema({name: _TYPES.get(column.type.python_type, pl.String()) for name, column in columns})


def rows_of_query(warehouse: Warehouse, query: Query) -> pl.DataFrame:
    with warehouse.catalog.read() as connection:
        rows = list(map(tuple, connection.execute(query)))
    return pl.DataFrame(rows, schema_of_query(query), orient="row")
