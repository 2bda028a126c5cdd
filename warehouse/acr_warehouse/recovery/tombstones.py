"""A file in the lake for each deleted agent, so that no new or older catalog brings the agent back."""

import os
from collections.abc import Collection

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.catalog.jobs.erasures import delete_agent, hold_place
from acr_warehouse.clock import now_ms
from acr_warehouse.storage import parquet
from acr_warehouse.storage.warehouse import Warehouse

FOLDER = "erased"


def write_tombstone(warehouse: Warehouse, agent_id: str) -> None:
    content = parquet.encode_quickly(pl.DataFrame({"erased_at_ms": [now_ms()]}))
    warehouse.lake.put(f"{FOLDER}/{agent_id}.{os.urandom(6).hex()}.parquet", content)


def match_tombstones(warehouse: Warehouse, names: Collection[str]) -> None:
    """Whichever of the catalog and the lake knows of a deletion tells the other."""
    buried = {name.removeprefix(f"{FOLDER}/").partition(".")[0] for name in names}
    with warehouse.catalog.read() as connection:
        deleted = set(connection.scalars(sa.select(agents.c.agent_id).where(agents.c.status == DELETED)))
    for agent_id in sorted(buried - deleted):
        with warehouse.catalog.write() as connection:
            hold_place(connection, agent_id, warehouse.settings.shards)
            delete_agent(connection, agent_id)
    for agent_id in sorted(deleted - buried):
        write_tombstone(warehouse, agent_id)
