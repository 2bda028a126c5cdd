"""The services that export OpenTelemetry under an agent's key, and what came of it."""

from typing import Any

import sqlalchemy as sa

from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.clock import now_ms

MOST_SENDERS = 32
telemetry_senders = _senders = sa.Table(
    "telemetry_senders",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("service", sa.String, primary_key=True),
    sa.Column("exported_at_ms", sa.BigInteger, nullable=False),
    sa.Column("yielded_at_ms", sa.BigInteger),
    sa.Column("rejected_at_ms", sa.BigInteger),
    sa.Column("cause", sa.String),
)


def note_export(
    connection: sa.Connection, agent_id: str, service: str, has_yielded: bool, cause: str | None
) -> bool:
    """Says whether the service has ever given a row. Only an agent's latest services are kept."""
    now, is_own = now_ms(), _senders.c.agent_id == agent_id
    news: dict[str, Any] = {"exported_at_ms": now, **({"yielded_at_ms": now} if has_yielded else {})}
    news |= {"rejected_at_ms": now, "cause": cause} if cause else {}
    insert = upsert(connection, _senders).values(agent_id=agent_id, service=service, **news)
    update = insert.on_conflict_do_update(index_elements=["agent_id", "service"], set_=news)
    yielded_at = connection.scalar(update.returning(_senders.c.yielded_at_ms))
    latest = sa.select(_senders.c.service).where(is_own).order_by(_senders.c.exported_at_ms.desc())
    connection.execute(_senders.delete().where(is_own, _senders.c.service.not_in(latest.limit(MOST_SENDERS))))
    return yielded_at is not None


def find_senders(connection: sa.Connection, agent_id: str) -> list[dict[str, Any]]:
    columns = (column for column in _senders.c if column.name != "agent_id")
    query = sa.select(*columns).where(_senders.c.agent_id == agent_id).order_by(_senders.c.service)
    return [dict(row) for row in connection.execute(query).mappings()]
