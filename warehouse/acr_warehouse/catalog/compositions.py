"""Each agent's compositions: a current one for each source and origin, and all earlier ones."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.agents import agents, note_activity
from acr_warehouse.catalog.alerts.subscriptions import follow_compositions
from acr_warehouse.catalog.change_marks import add_mark
from acr_warehouse.catalog.database import RowId, metadata
from acr_warehouse.catalog.files import in_chunks
from acr_warehouse.clock import now_ms
from acr_warehouse.composition import Composition, components, composition_hash

compositions = sa.Table(
    "compositions",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("agent_id", sa.String, nullable=False, index=True),
    sa.Column("source", sa.String, nullable=False),
    sa.Column("origin", sa.String, nullable=False),
    sa.Column("hash", sa.String, nullable=False),
    sa.Column("composition", sa.JSON, nullable=False),
    sa.Column("is_current", sa.Boolean, nullable=False),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    sa.Column("confirmed_at_ms", sa.BigInteger, nullable=False),
)


class Snapshot(NamedTuple):
    id: int
    agent_id: str
    source: str
    # Tells apart the set-ups that one agent has at once, such as two projects.
    origin: str
    hash: str
    composition: Composition
    is_current: bool
    created_at_ms: int
    confirmed_at_ms: int


def save_composition(
    connection: sa.Connection, agent_id: str, composition: Composition, source: str, origin: str = ""
) -> Snapshot:
    """Makes it the current one, and subscribes the agent to its components."""
    saved = _save(connection, agent_id, composition, source, origin)
    current = current_compositions(connection, [agent_id])[agent_id]
    follow_compositions(connection, agent_id, [snapshot.composition for snapshot in current])
    return saved


def _save(
    connection: sa.Connection, agent_id: str, composition: Composition, source: str, origin: str
) -> Snapshot:
    """The same composition again adds nothing to the history."""
    # First, because it locks the agent's row against a concurrent update.
    note_activity(connection, [agent_id])
    now, digest, column = now_ms(), composition_hash(composition), compositions.c
    connection.execute(
        agents.update()
        .where(agents.c.agent_id == agent_id)
        .values(composition_hash=digest, composition_updated_at_ms=now)
    )
    current = compositions.update().where(
        column.agent_id == agent_id, column.source == source, column.origin == origin, column.is_current
    )
    confirm = current.where(column.hash == digest).values(composition=composition, confirmed_at_ms=now)
    if same := connection.execute(confirm.returning(compositions)).first():
        return Snapshot._make(same)
    if before := connection.execute(current.values(is_current=False).returning(column.composition)).first():
        add_mark(connection, agent_id, _what_changed(before.composition, composition), "composition", now)
    insert = compositions.insert().values(
        agent_id=agent_id,
        source=source,
        origin=origin,
        hash=digest,
        composition=composition,
        is_current=True,
        created_at_ms=now,
        confirmed_at_ms=now,
    )
    return Snapshot._make(connection.execute(insert.returning(compositions)).one())


def _what_changed(before: Composition, after: Composition) -> str:
    old, new = ({one.target for one in components(side) if one.target} for side in (before, after))
    parts = [
        f"{verb} {min(names)}" + f" and {len(names) - 1} more" * (len(names) > 1)
        for verb, names in (("added", new - old), ("removed", old - new))
        if names
    ]
    return ", ".join(parts) or "updated a component"


def composition_history(connection: sa.Connection, agent_ids: Collection[str]) -> dict[str, list[Snapshot]]:
    """Each agent's snapshots, oldest first."""
    return _by_agent(connection, agent_ids, compositions.select())


def current_compositions(connection: sa.Connection, agent_ids: Collection[str]) -> dict[str, list[Snapshot]]:
    return _by_agent(connection, agent_ids, compositions.select().where(compositions.c.is_current))


def _by_agent(
    connection: sa.Connection, agent_ids: Collection[str], chosen: sa.Select[*tuple[Any, ...]]
) -> dict[str, list[Snapshot]]:
    history: dict[str, list[Snapshot]] = defaultdict(list)
    for chunk in in_chunks(agent_ids):
        query = chosen.where(compositions.c.agent_id.in_(chunk)).order_by(compositions.c.id)
        for row in connection.execute(query):
            history[row.agent_id].append(Snapshot(*row))
    return history
