"""Deleting an agent: at once in the catalog, and as a standing order to clear the lake."""

import zlib

import sqlalchemy as sa

from acr_warehouse.catalog.agents import ACTIVE, DELETED, agents
from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.catalog.jobs.losses import gaps
from acr_warehouse.catalog.migrate import full_metadata
from acr_warehouse.clock import now_ms

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("requested_at_ms", sa.BigInteger, nullable=False),
)


def hold_place(
    connection: sa.Connection,
    agent_id: str,
    shards: int,
    shard: int | None = None,
    first_ms: int = 0,
    last_ms: int = 0,
) -> None:
    """A row for an agent that only the lake knows. It has no key until its key pair registers again."""
    row = upsert(connection, agents).values(
        agent_id=agent_id,
        name=f"recovered:{agent_id}",
        public_key="",
        provider_class="unknown",
        environment={},
        status=ACTIVE,
        is_keyless=False,
        shard=zlib.crc32(agent_id.encode()) % shards if shard is None else shard,
        revision=0,
        created_at_ms=first_ms,
        last_active_at_ms=last_ms,
    )
    connection.execute(row.on_conflict_do_nothing())


def delete_agent(connection: sa.Connection, agent_id: str) -> None:
    """Only the id stays, so that nothing is ever stored under it again."""
    connection.execute(
        agents.update()
        .where(agents.c.agent_id == agent_id)
        .values(
            status=DELETED,
            # No name that an agent can choose has a colon.
            name=f"deleted:{agent_id}",
            public_key="",
            provider_class="unknown",
            operational_domain=None,
            shared_name=None,
            team=None,
            environment={},
            composition_hash=None,
            composition_updated_at_ms=None,
            created_at_ms=0,
            last_active_at_ms=0,
        )
    )
    clear_rows(connection, agent_id)
    connection.execute(gaps.update().where(gaps.c.agent_id == agent_id).values(is_open=False))
    order = upsert(connection, erasures).values(agent_id=agent_id, requested_at_ms=now_ms())
    connection.execute(order.on_conflict_do_nothing())


def clear_rows(connection: sa.Connection, agent_id: str) -> None:
    for table in full_metadata().tables.values():
        # `gaps` tells the erasure which of the files that were set aside are the agent's.
        if "agent_id" in table.c and table not in (agents, erasures, gaps):
            connection.execute(table.delete().where(table.c.agent_id == agent_id))
