"""What a run is given."""

import os
from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from acr_pipelines.instance import logs_held_open
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.storage.warehouse import Warehouse

RUN_LEASES = "run/"


@dg.resource(description="The lake and the catalog that ACR_HOME, ACR_LAKE_URL and ACR_DATABASE_URL name.")
def warehouse_resource(context: dg.InitResourceContext) -> Iterator[Warehouse]:
    run_id = context.run.run_id if context.run else ""
    with (
        closing(Warehouse()) as warehouse,
        # Each process of a run holds a lease, so one that is left behind shows that the run was killed.
        lease(warehouse.catalog, f"{RUN_LEASES}{run_id}/{os.urandom(4).hex()}"),
        logs_held_open(warehouse.settings),
    ):
        yield warehouse


class _NoValues(dg.IOManager):
    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        pass

    def load_input(self, context: dg.InputContext) -> None:
        pass


@dg.io_manager(description="Steps meet in the lake and pass no values, so workers need no shared disk.")
def no_values() -> dg.IOManager:
    return _NoValues()
