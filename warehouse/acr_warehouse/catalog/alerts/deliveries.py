"""The outbox of the operator's webhook."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.alerts.episodes import is_worse
from acr_warehouse.catalog.database import RowId, metadata

deliveries = sa.Table(
    "webhook_deliveries",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("episode_id", sa.BigInteger, nullable=False),
    sa.Column("target", sa.String, nullable=False),
    sa.Column("severity", sa.String, nullable=False),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    sa.Column("sent_at_ms", sa.BigInteger),
    sa.UniqueConstraint("episode_id", "severity"),
)
_COLUMN = deliveries.c


class Delivery(NamedTuple):
    id: int
    episode_id: int
    target: str
    severity: str
    payload: dict[str, Any]
    created_at_ms: int
    sent_at_ms: int | None


def queue_delivery(
    connection: sa.Connection, episode_id: int, target: str, severity: str, payload: dict[str, Any], now: int
) -> None:
    """Once for each episode, and again if it is worse; that replaces what is still waiting."""
    of_episode = _COLUMN.episode_id == episode_id
    earlier = connection.scalars(sa.select(_COLUMN.severity).where(of_episode)).all()
    if all(is_worse(severity, told) for told in earlier):
        connection.execute(deliveries.delete().where(of_episode, _COLUMN.sent_at_ms.is_(None)))
        connection.execute(
            deliveries.insert().values(
                episode_id=episode_id, target=target, severity=severity, payload=payload, created_at_ms=now
            )
        )


def waiting_deliveries(connection: sa.Connection, since_ms: int) -> list[Delivery]:
    query = deliveries.select().where(_COLUMN.sent_at_ms.is_(None), _COLUMN.created_at_ms >= since_ms)
    return [Delivery(*row) for row in connection.execute(query.order_by(_COLUMN.id))]


def severities_sent(connection: sa.Connection, target: str, after_ms: int) -> list[str]:
    query = sa.select(_COLUMN.severity).where(_COLUMN.target == target, _COLUMN.sent_at_ms > after_ms)
    return list(connection.scalars(query))


def mark_sent(connection: sa.Connection, delivery: Delivery, now: int) -> None:
    connection.execute(deliveries.update().where(_COLUMN.id == delivery.id).values(sent_at_ms=now))
