"""Patterns noticed in an agent's own behaviour, and the ones it has dismissed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.agents import agents
from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.clock import DAY_MS, iso, now_ms

PATTERN_TYPES = ("composition_staleness", "retry_burst", "lens_call_spike", "skill_version_drift")
LIFE_MS = 30 * DAY_MS

patterns = sa.Table(
    "patterns",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("pattern_type", sa.String, primary_key=True),
    sa.Column("confidence", sa.Double, nullable=False),
    sa.Column("title", sa.String, nullable=False),
    sa.Column("message", sa.String, nullable=False),
    sa.Column("figures", sa.JSON, nullable=False),
    sa.Column("detected_at_ms", sa.BigInteger, nullable=False),
    sa.Column("expires_at_ms", sa.BigInteger, nullable=False),
)
pattern_dismissals = sa.Table(
    "pattern_dismissals",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("pattern_type", sa.String, primary_key=True),
    sa.Column("dismissed_at_ms", sa.BigInteger, nullable=False),
)


class Pattern(NamedTuple):
    agent_id: str
    pattern_type: str
    confidence: float
    title: str
    message: str
    figures: dict[str, Any]


def replace_patterns(connection: sa.Connection, shard: int, found: Sequence[Pattern], now: int) -> None:
    """Makes these the shard's patterns. One that was there before keeps the time it was first detected."""
    in_shard = patterns.c.agent_id.in_(sa.select(agents.c.agent_id).where(agents.c.shard == shard))
    before = connection.execute(patterns.delete().where(in_shard).returning(patterns))
    since = {(row.agent_id, row.pattern_type): row.detected_at_ms for row in before}
    if found:
        connection.execute(
            patterns.insert().values(expires_at_ms=now + LIFE_MS),
            [{**one._asdict(), "detected_at_ms": since.get(one[:2], now)} for one in found],
        )


def list_patterns(
    connection: sa.Connection, agent_id: str, *, include_dismissed: bool = False
) -> list[dict[str, Any]]:
    """Most confident first, as the route serves them."""
    column, dismissal = patterns.c, pattern_dismissals.c
    is_same = sa.and_(dismissal.agent_id == column.agent_id, dismissal.pattern_type == column.pattern_type)
    query = (
        sa.select(patterns, dismissal.dismissed_at_ms)
        .outerjoin(pattern_dismissals, is_same)
        .where(column.agent_id == agent_id, column.expires_at_ms > now_ms())
        .order_by(column.confidence.desc(), column.pattern_type)
    )
    return [
        {
            "id": f"{row.agent_id}:{row.pattern_type}",
            "pattern_type": row.pattern_type,
            "confidence": row.confidence,
            "title": row.title,
            "message": row.message,
            "metadata": row.figures,
            "detected_at": iso(row.detected_at_ms),
            "expires_at": iso(row.expires_at_ms),
            "dismissed_at": iso(row.dismissed_at_ms),
            # A reason is free text, which is never stored.
            "dismiss_reason": None,
        }
        for row in connection.execute(query)
        if include_dismissed or row.dismissed_at_ms is None
    ]


def dismiss_pattern(connection: sa.Connection, agent_id: str, pattern_type: str) -> None:
    insert = upsert(connection, pattern_dismissals).values(
        agent_id=agent_id, pattern_type=pattern_type, dismissed_at_ms=now_ms()
    )
    connection.execute(insert.on_conflict_do_nothing())
