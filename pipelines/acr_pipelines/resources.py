"""What a run is given."""

import os
from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.storage.warehouse import Warehouse

RUN_LEASES = "run/"


@dg.resource(description="The lake and the catalog that ACR_HOME, ACR_LAKE_URL and ACR_DATABASE_URL name.")
def warehouse_resource(context: dg.InitResourceContext) -> Iterator[Warehouse]:
    # Each process of a run holds a lease, so one that is left behind shows that the run was killed.
    name = f"{RUN_LEASES}{context.run and context.run.run_id}/{os.urandom(4).hex()}"
    with closing(Warehouse()) as warehouse, lease(warehouse.catalog, name):
        yield warehouse
