"""For the commands that read the lake itself rather than ask the server."""

import sys

from acr_cli.reporting import ship_spool
from acr_sdk.delivery.connection import Connection
from acr_warehouse.settings import env
from acr_warehouse.storage.warehouse import Warehouse


def open_warehouse() -> Warehouse:
    """The warehouse, with whatever was still in the spool."""
    connection = Connection()
    if connection.remote_url is None:
        ship_spool(connection)
    elif not env.database_url:
        print(
            f"acr: this reads this machine's lake, and new receipts go to {connection.remote_url}. "
            "Set ACR_LAKE_URL and ACR_DATABASE_URL to read that server's.",
            file=sys.stderr,
        )
    return Warehouse()
