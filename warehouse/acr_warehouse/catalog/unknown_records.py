"""How many tool records of each host and version an agent's readers did not understand."""

from collections.abc import Sequence

import sqlalchemy as sa

from acr_sdk.answers.setup import UnknownRecords
from acr_warehouse.catalog.database import metadata, upsert

unknown_records = sa.Table(
    "unknown_records",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("hosts", sa.JSON, nullable=False),
)


def set_unknown_records(connection: sa.Connection, agent_id: str, hosts: Sequence[UnknownRecords]) -> None:
    insert = upsert(connection, unknown_records).values(agent_id=agent_id, hosts=hosts)
    connection.execute(insert.on_conflict_do_update(index_elements=["agent_id"], set_={"hosts": hosts}))


def find_unknown_records(connection: sa.Connection, agent_id: str) -> list[UnknownRecords]:
    query = sa.select(unknown_records.c.hosts).where(unknown_records.c.agent_id == agent_id)
    return connection.scalar(query) or []
