"""What each agent has been told."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.database import RowId, metadata
from acr_warehouse.clock import iso, now_ms

# Each type, with the label that says what it rests on.
BASES = {
    "anomaly_signal": "reported",
    "measured_signal": "measured",
    "own_history": "only your data",
    "watch_match": "watch",
}

notifications = sa.Table(
    "notifications",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("agent_id", sa.String, nullable=False),
    sa.Column("episode_id", sa.BigInteger),
    sa.Column("notification_type", sa.String, nullable=False),
    sa.Column("severity", sa.String, nullable=False),
    sa.Column("target", sa.String, nullable=False),
    sa.Column("skill_hash", sa.String),
    sa.Column("title", sa.String, nullable=False),
    sa.Column("message", sa.String, nullable=False),
    sa.Column("figures", sa.JSON, nullable=False),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False, index=True),
    sa.Column("read_at_ms", sa.BigInteger),
    sa.Column("acknowledged_at_ms", sa.BigInteger),
    sa.Index(None, "agent_id", "created_at_ms"),
    sa.UniqueConstraint("episode_id", "agent_id", "severity"),
    sqlite_autoincrement=True,
)
_COLUMN = notifications.c


class Notice(NamedTuple):
    """A notification that is about to be stored."""

    agent_id: str
    episode_id: int | None
    notification_type: str
    severity: str
    target: str
    skill_hash: str | None
    title: str
    message: str
    figures: dict[str, Any]
    created_at_ms: int


def add_notifications(connection: sa.Connection, notices: Sequence[Notice]) -> None:
    if notices:
        connection.execute(notifications.insert(), [notice._asdict() for notice in notices])


def severities_told(connection: sa.Connection, episode_id: int) -> dict[str, str]:
    """For each agent that has heard of the episode, the latest severity, which is the highest."""
    query = sa.select(_COLUMN.agent_id, _COLUMN.severity).where(_COLUMN.episode_id == episode_id)
    return {row.agent_id: row.severity for row in connection.execute(query.order_by(_COLUMN.id))}


def list_notifications(
    connection: sa.Connection,
    agent_id: str,
    *,
    include_read: bool = False,
    since_ms: int = 0,
    limit: int = 50,
) -> dict[str, Any]:
    """`notifications`, newest first and as the route serves them, and `unread_count`."""
    theirs, is_unread = _COLUMN.agent_id == agent_id, _COLUMN.read_at_ms.is_(None)
    query = notifications.select().where(theirs, _COLUMN.created_at_ms >= since_ms)
    query = query if include_read else query.where(is_unread)
    rows = connection.execute(query.order_by(_COLUMN.created_at_ms.desc(), _COLUMN.id.desc()).limit(limit))
    return {
        "notifications": [
            {
                "id": str(row.id),
                "notification_type": row.notification_type,
                "basis": BASES[row.notification_type],
                "severity": row.severity,
                "title": row.title,
                "message": row.message,
                "target_system_id": row.target,
                "skill_hash": row.skill_hash,
                "metadata": row.figures,
                "read": row.read_at_ms is not None,
                "acknowledged": row.acknowledged_at_ms is not None,
                "created_at": iso(row.created_at_ms),
            }
            for row in rows
        ],
        "unread_count": connection.scalar(sa.select(sa.func.count()).where(theirs, is_unread)),
    }


def mark_read(
    connection: sa.Connection, agent_id: str, notification_id: str, *, acknowledge: bool = False
) -> bool:
    """False if the agent has no such notification."""
    columns = [_COLUMN.read_at_ms, *([_COLUMN.acknowledged_at_ms] if acknowledge else [])]
    change = notifications.update().values({column: sa.func.coalesce(column, now_ms()) for column in columns})
    is_it = sa.and_(_COLUMN.agent_id == agent_id, sa.cast(_COLUMN.id, sa.String) == notification_id)
    return connection.execute(change.where(is_it)).rowcount == 1
