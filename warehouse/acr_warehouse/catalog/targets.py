"""The targets that each agent has called lately, which is what the cap on them counts."""

from collections.abc import Collection, Iterator
from datetime import date
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from acr_warehouse.catalog.database import metadata
from acr_warehouse.catalog.files import in_chunks

agent_targets = sa.Table(
    "agent_targets",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("target_system_id", sa.String, primary_key=True),
    sa.Column("noted_on", sa.Date, nullable=False),
    sqlite_with_rowid=False,
)

_OF_AGENTS = agent_targets.select().where(
    agent_targets.c.agent_id.in_(sa.bindparam("agent_ids", expanding=True))
)


def targets_of(connection: sa.Connection, agent_ids: Collection[str]) -> Iterator[tuple[str, str, date]]:
    for chunk in in_chunks(agent_ids):
        yield from connection.execute(_OF_AGENTS, {"agent_ids": chunk}).all()


def note_targets(connection: sa.Connection, pairs: Collection[tuple[str, str]], today: date) -> None:
    if pairs:
        rows = [{"agent_id": agent, "target_system_id": name, "noted_on": today} for agent, name in pairs]
        connection.execute(_note(connection.dialect.name), rows)


@lru_cache
def _note(dialect: str) -> sa.Executable:
    insert = sqlite.insert(agent_targets) if dialect == "sqlite" else postgresql.insert(agent_targets)
    renewed = {"noted_on": insert.excluded.noted_on}
    return insert.on_conflict_do_update(index_elements=list(agent_targets.primary_key), set_=renewed)


def forget_targets(connection: sa.Connection, before: date) -> None:
    connection.execute(agent_targets.delete().where(agent_targets.c.noted_on < before))
