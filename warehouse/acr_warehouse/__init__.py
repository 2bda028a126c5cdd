"""Schema, lake, catalog, and the definition of every table and lens. `connect` is its public name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

__all__ = ["connect"]


def connect() -> "DuckDBPyConnection":
    """A read-only DuckDB connection to the tables of the data dictionary, as they are at each query.

    It reads the lake of `ACR_HOME`, or that of `ACR_LAKE_URL` and `ACR_DATABASE_URL`.
    """
    from acr_warehouse.queries.analyst import read_only_connection
    from acr_warehouse.storage.warehouse import Warehouse

    return read_only_connection(Warehouse())
