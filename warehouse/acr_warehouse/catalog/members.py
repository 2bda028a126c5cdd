"""A team's members, each with an enrolment token of their own, and who may no longer take part."""

import secrets
from typing import Any

import sqlalchemy as sa

from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.catalog.keys import api_keys, hash_key
from acr_warehouse.clock import iso, now_ms

members = sa.Table(
    "members",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    # Null once it is revoked.
    sa.Column("token_hash", sa.String, unique=True),
    sa.Column("issued_at_ms", sa.BigInteger, nullable=False),
    sa.Column("revoked_at_ms", sa.BigInteger),
)

_EXISTS = agents.c.status != DELETED
TAKES_PART = sa.and_(_EXISTS, agents.c.evicted_at_ms.is_(None))


def issue_token(connection: sa.Connection, name: str) -> str:
    """A known member's earlier token stops working. Its agents stay, and so does its one vote."""
    token = f"acr_member_{secrets.token_hex(24)}"
    values = {"token_hash": hash_key(token), "issued_at_ms": now_ms(), "revoked_at_ms": None}
    insert = upsert(connection, members).values(name=name, **values)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=values))
    return token


def revoke_token(connection: sa.Connection, name: str) -> list[str] | None:
    """Also evicts the member's agents, and gives their ids. None if there is no such member."""
    revoked_at = sa.func.coalesce(members.c.revoked_at_ms, now_ms())
    update = members.update().where(members.c.name == name).values(token_hash=None, revoked_at_ms=revoked_at)
    return evict(connection, agents.c.member == name) if connection.execute(update).rowcount else None


def member_of_token(connection: sa.Connection, token: str) -> str | None:
    """Holds the member's row, so that no agent joins while its token is being revoked."""
    query = sa.select(members.c.name).where(members.c.token_hash == hash_key(token))
    name: str | None = connection.scalar(query.with_for_update(read=True))
    return name


def has_member_tokens(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(members.c.token_hash.is_not(None)))))


def votes_changed_since(connection: sa.Connection, since_ms: int) -> bool:
    times = (members.c.issued_at_ms, members.c.revoked_at_ms, agents.c.evicted_at_ms)
    return bool(connection.scalar(sa.select(sa.or_(*(sa.exists().where(at >= since_ms) for at in times)))))


def evict(connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[str]:
    """Ends these agents' keys, links and votes. Their data stays, so that `readmit` can undo it."""
    update = agents.update().where(which, TAKES_PART).values(evicted_at_ms=now_ms())
    evicted = sorted(connection.scalars(update.returning(agents.c.agent_id)))
    theirs = sa.select(agents.c.agent_id).where(which)
    connection.execute(api_keys.delete().where(api_keys.c.agent_id.in_(theirs)))
    return evicted


def readmit(connection: sa.Connection, agent_id: str) -> None:
    """The agent's first key pair can register again, after an eviction or a rotation by somebody else."""
    connection.execute(
        agents.update().where(agents.c.agent_id == agent_id).values(evicted_at_ms=None, second_key=None)
    )


def list_members(connection: sa.Connection) -> list[dict[str, Any]]:
    count = sa.select(sa.func.count()).where(agents.c.member == members.c.name, TAKES_PART).scalar_subquery()
    return [
        {
            "name": row.name,
            "agent_count": row.agent_count,
            "issued_at": iso(row.issued_at_ms),
            "revoked_at": iso(row.revoked_at_ms),
        }
        for row in connection.execute(sa.select(members, count.label("agent_count")).order_by(members.c.name))
    ]
