"""Episodes: each stretch of trouble on a target, however many runs of the pipeline see it."""

from typing import NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.database import RowId, metadata

SEVERITIES = ("info", "low", "medium", "high", "critical")

episodes = sa.Table(
    "episodes",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    # Set when only this agent's own data shows it.
    sa.Column("agent_id", sa.String),
    sa.Column("target", sa.String, nullable=False),
    sa.Column("signal", sa.String, nullable=False),
    sa.Column("severity", sa.String, nullable=False),
    sa.Column("agent_count", sa.BigInteger, nullable=False),
    sa.Column("anomaly_count", sa.BigInteger, nullable=False),
    sa.Column("interaction_count", sa.BigInteger, nullable=False),
    sa.Column("started_at_ms", sa.BigInteger, nullable=False),
    sa.Column("last_seen_at_ms", sa.BigInteger, nullable=False, index=True),
    sa.Column("detected_at_ms", sa.BigInteger, nullable=False),
    sa.Index(None, "target", "signal", "agent_id"),
    # SQLite would otherwise give a deleted episode's id to the next, which its notifications still name.
    sqlite_autoincrement=True,
)


class Episode(NamedTuple):
    id: int
    agent_id: str | None
    target: str
    signal: str
    # The highest so far. The three counts are those that gave it.
    severity: str
    agent_count: int
    anomaly_count: int
    interaction_count: int
    started_at_ms: int
    last_seen_at_ms: int
    detected_at_ms: int


def is_worse(severity: str, than: str) -> bool:
    return SEVERITIES.index(severity) > SEVERITIES.index(than)


def record_episode(connection: sa.Connection, seen: Episode, gap_ms: int) -> int:
    """Extends the episode that lies within `gap_ms` of what was seen, or starts one. Gives its id."""
    column, values = episodes.c, seen._asdict()
    del values["id"]
    nearby = episodes.select().where(
        column.target == seen.target,
        column.signal == seen.signal,
        column.agent_id == seen.agent_id,
        column.last_seen_at_ms >= seen.started_at_ms - gap_ms,
        column.started_at_ms <= seen.last_seen_at_ms + gap_ms,
    )
    known = connection.execute(nearby.order_by(column.id)).first()
    if known is None:
        return int(connection.execute(episodes.insert().returning(column.id), values).scalar_one())
    change = {
        **({} if is_worse(known.severity, seen.severity) else values),
        "started_at_ms": min(known.started_at_ms, seen.started_at_ms),
        "last_seen_at_ms": max(known.last_seen_at_ms, seen.last_seen_at_ms),
        "detected_at_ms": known.detected_at_ms,
    }
    connection.execute(episodes.update().where(column.id == known.id), change)
    return int(known.id)


def network_episodes(connection: sa.Connection, since_ms: int) -> list[Episode]:
    """Newest first."""
    query = episodes.select().where(episodes.c.agent_id.is_(None), episodes.c.last_seen_at_ms >= since_ms)
    newest_first = query.order_by(episodes.c.last_seen_at_ms.desc(), episodes.c.id)
    return [Episode(*row) for row in connection.execute(newest_first)]
