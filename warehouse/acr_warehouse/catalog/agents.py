"""Registered agents."""

import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_sdk.contracts import ids
from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.catalog.files import in_chunks
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import ConflictError

ACTIVE = "active"
EXPIRED = "expired"
DELETED = "deleted"

agents = sa.Table(
    "agents",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),
    sa.Column("public_key", sa.String, nullable=False),
    sa.Column("provider_class", sa.String, nullable=False),
    sa.Column("operational_domain", sa.String),
    sa.Column("environment", sa.JSON, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("is_keyless", sa.Boolean, nullable=False),
    sa.Column("shard", sa.Integer, nullable=False, index=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("composition_hash", sa.String),
    sa.Column("composition_updated_at_ms", sa.BigInteger),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    sa.Column("last_active_at_ms", sa.BigInteger, nullable=False),
    sa.Column("member", sa.String),
    sa.Column("evicted_at_ms", sa.BigInteger),
    sa.Column("second_key", sa.String),
    sa.Column("shared_name", sa.String),
    sa.Column("team", sa.String),
)


class Agent(NamedTuple):
    agent_id: str
    name: str
    public_key: str
    provider_class: str
    operational_domain: str | None
    environment: dict[str, Any]
    status: str
    is_keyless: bool
    # Fixed at registration, so that raising ACR_SHARDS moves no stored row.
    shard: int
    # The ingest counter: it rises with every change to what the agent's lenses read.
    revision: int
    composition_hash: str | None
    composition_updated_at_ms: int | None
    created_at_ms: int
    last_active_at_ms: int
    # Whose own enrolment token it joined with.
    member: str | None = None
    evicted_at_ms: int | None = None
    # A public key that a rotation added. Registering takes its signature too, which older copies lack.
    second_key: str | None = None
    # What its user chose to share. Unlike `name`, these need not be unique, and only the operator sees them.
    shared_name: str | None = None
    team: str | None = None


EXISTING = sa.select(*(agents.c[name] for name in Agent._fields)).where(agents.c.status != DELETED)
_IN_LIST = agents.c.agent_id.in_(sa.bindparam("agent_ids", expanding=True))
_LOCK_IN_ORDER = sa.select(agents.c.agent_id).where(_IN_LIST).order_by(agents.c.agent_id).with_for_update()
_NOTE_ACTIVITY = (
    agents.update()
    .where(_IN_LIST, agents.c.status != DELETED)
    .values(revision=agents.c.revision + 1, status=ACTIVE, last_active_at_ms=sa.bindparam("now"))
)


def register_agent(
    connection: sa.Connection,
    public_key: str,
    provider_class: str,
    *,
    shards: int,
    name: str | None = None,
    operational_domain: str | None = None,
    environment: dict[str, Any] | None = None,
    is_keyless: bool = False,
    member: str | None = None,
) -> tuple[Agent, bool]:
    """The agent of a public key, and whether it is new. A known agent is left as it is."""
    agent_id, now = ids.agent_id(public_key), now_ms()
    kind = "agent" if provider_class == "unknown" else provider_class
    new = Agent(
        agent_id=agent_id,
        name=name or f"{kind}-{agent_id.removeprefix('acr_')}",
        public_key=public_key,
        provider_class=provider_class,
        operational_domain=operational_domain,
        environment=environment or {},
        status=ACTIVE,
        is_keyless=is_keyless,
        shard=zlib.crc32(agent_id.encode()) % shards,
        revision=0,
        composition_hash=None,
        composition_updated_at_ms=None,
        created_at_ms=now,
        last_active_at_ms=now,
        member=member,
    )
    insert = upsert(connection, agents).values(new._asdict()).on_conflict_do_nothing()
    if connection.execute(insert.returning(agents.c.agent_id)).first():
        return new, True
    # Held, so that no key is issued past an eviction or a rotation that is under way.
    known = connection.execute(agents.select().where(agents.c.agent_id == agent_id).with_for_update()).first()
    if known is None:
        raise ConflictError(f"The name {new.name} is taken. Choose another, or leave it out.")
    if known.status != DELETED and not known.public_key:
        # Found in the lake after the catalog was lost. Its key pair now says who it is.
        kept = {
            name: getattr(known, name) for name in ("shard", "revision", "created_at_ms", "evicted_at_ms")
        }
        taken = connection.scalar(sa.select(sa.exists().where(agents.c.name == new.name)))
        found = new._replace(**kept, name=known.name if taken else new.name)
        connection.execute(agents.update().where(agents.c.agent_id == agent_id).values(found._asdict()))
        return found, False
    if known.status == DELETED or known.public_key != public_key:
        raise ConflictError("This key pair's agent was deleted, or its id is taken. Make a new key pair.")
    return Agent(**known._mapping), False


def find_agent(connection: sa.Connection, id_or_name: str) -> Agent | None:
    query = EXISTING.where(sa.or_(agents.c.agent_id == id_or_name, agents.c.name == id_or_name))
    row = connection.execute(query).first()
    return Agent(*row) if row else None


def list_agents(connection: sa.Connection, shard: int | None = None) -> list[Agent]:
    """Every agent that is not deleted."""
    query = EXISTING if shard is None else EXISTING.where(agents.c.shard == shard)
    return [Agent(*row) for row in connection.execute(query.order_by(agents.c.agent_id))]


def shards_in_use(connection: sa.Connection) -> list[int]:
    return list(connection.scalars(sa.select(agents.c.shard).distinct().order_by(agents.c.shard)))


def note_activity(connection: sa.Connection, agent_ids: Collection[str]) -> None:
    """Outdates these agents' stored lenses, and wakes any that had expired."""
    for chunk in in_chunks(sorted(agent_ids)):
        if connection.dialect.name != "sqlite":
            # Replicas that lock the same agents in different orders would deadlock.
            connection.execute(_LOCK_IN_ORDER, {"agent_ids": chunk})
        connection.execute(_NOTE_ACTIVITY, {"agent_ids": chunk, "now": now_ms()})


def outdate_lenses(connection: sa.Connection, agent_ids: Collection[str]) -> None:
    """For a change to an agent's data that is not activity of its own."""
    for chunk in in_chunks(sorted(agent_ids)):
        connection.execute(_LOCK_IN_ORDER, {"agent_ids": chunk})
        connection.execute(
            agents.update().where(_IN_LIST).values(revision=agents.c.revision + 1), {"agent_ids": chunk}
        )
