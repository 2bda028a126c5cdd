"""The components that each agent wants to hear about."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.database import RowId, metadata, upsert
from acr_warehouse.catalog.files import in_chunks
from acr_warehouse.clock import now_ms
from acr_warehouse.composition import Component, Composition, components, host_spelling, meet

FROM_COMPOSITION = "composition"
MANUAL = "manual"
ANOMALY_SIGNAL = "anomaly_signal"

subscriptions = sa.Table(
    "subscriptions",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("agent_id", sa.String, nullable=False),
    # Either may be empty, which unlike null takes part in the unique key.
    sa.Column("target", sa.String, nullable=False, index=True),
    sa.Column("skill_hash", sa.String, nullable=False, index=True),
    sa.Column("origin", sa.String, nullable=False),
    sa.Column("notify_on", sa.String, nullable=False),
    sa.Column("min_anomaly_signals", sa.BigInteger, nullable=False),
    sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    sa.UniqueConstraint("agent_id", "target", "skill_hash", "origin"),
)
# Apart from the subscriptions, so that declaring the component again does not undo the choice.
mutes = sa.Table(
    "mutes",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    # A target or a skill's hash.
    sa.Column("component", sa.String, primary_key=True),
)


class Subscription(NamedTuple):
    id: int
    agent_id: str
    target: str
    skill_hash: str
    origin: str
    notify_on: str
    min_anomaly_signals: int
    created_at_ms: int
    is_muted: bool


_COLUMN = subscriptions.c
_ALL = sa.select(
    subscriptions,
    sa.exists().where(
        mutes.c.agent_id == _COLUMN.agent_id, mutes.c.component.in_([_COLUMN.target, _COLUMN.skill_hash])
    ),
).order_by(_COLUMN.id)


def follow_compositions(connection: sa.Connection, agent_id: str, current: Iterable[Composition]) -> None:
    """Subscribes to every component of the agent's current compositions, and drops those that left."""
    wanted = {(part.target or "", part.skill_hash or "") for one in current for part in components(one)}
    query = subscriptions.select().where(_COLUMN.agent_id == agent_id, _COLUMN.origin == FROM_COMPOSITION)
    held = {(row.target, row.skill_hash): row.id for row in connection.execute(query)}
    for chunk in in_chunks(number for key, number in held.items() if key not in wanted):
        connection.execute(subscriptions.delete().where(_COLUMN.id.in_(chunk)))
    if new := sorted(wanted - held.keys()):
        insert = subscriptions.insert().values(
            agent_id=agent_id,
            origin=FROM_COMPOSITION,
            notify_on=ANOMALY_SIGNAL,
            min_anomaly_signals=0,
            created_at_ms=now_ms(),
        )
        connection.execute(insert, [{"target": target, "skill_hash": digest} for target, digest in new])


def subscribe(
    connection: sa.Connection,
    agent_id: str,
    target: str,
    skill_hash: str,
    notify_on: str,
    min_anomaly_signals: int,
) -> None:
    """Adds or changes a manual subscription, and lifts a mute."""
    key = {"agent_id": agent_id, "target": target, "skill_hash": skill_hash, "origin": MANUAL}
    choices = {"notify_on": notify_on, "min_anomaly_signals": min_anomaly_signals}
    insert = upsert(connection, subscriptions).values(**key, **choices, created_at_ms=now_ms())
    connection.execute(insert.on_conflict_do_update(index_elements=list(key), set_=choices))
    connection.execute(
        mutes.delete().where(mutes.c.agent_id == agent_id, mutes.c.component.in_([target, skill_hash]))
    )


def mute(connection: sa.Connection, agent_id: str, component: str) -> None:
    insert = upsert(connection, mutes).values(agent_id=agent_id, component=component)
    connection.execute(insert.on_conflict_do_nothing())


def muted_components(connection: sa.Connection) -> set[tuple[str, str]]:
    """Pairs of agent and component."""
    return {(row.agent_id, row.component) for row in connection.execute(mutes.select())}


def subscriptions_of(connection: sa.Connection, agent_id: str) -> list[Subscription]:
    return [Subscription(*row) for row in connection.execute(_ALL.where(_COLUMN.agent_id == agent_id))]


def subscribers(connection: sa.Connection, target: str, hashes: Collection[str]) -> list[Subscription]:
    """The subscriptions that name the target, or one of its hashes."""
    is_named = _COLUMN.target == target
    if target.startswith("mcp:"):
        # A host replaces the punctuation in a server's name, and so lacks the mark that stands for it.
        declared = sa.func.replace(sa.func.replace(_COLUMN.target, ".", "_"), ":", "_")
        called = host_spelling(target).replace(":", "_")
        is_named = (declared == called) | declared.startswith(f"{called}~", autoescape=True)
    tests = [
        is_named,
        *(_COLUMN.skill_hash.in_(chunk) for chunk in in_chunks(hashes)),
    ]
    found = [Subscription(*row) for test in tests for row in connection.execute(_ALL.where(test))]
    return found + _by_other_name(connection, target)


def _by_other_name(connection: sa.Connection, target: str) -> list[Subscription]:
    """Those that name a plugin's part with its plugin where calls do not, or the other way round."""
    kind = target.partition(":")[0]
    ending = re.split(r"[_.:]", target)[-1]
    of_kind = _COLUMN.target.startswith(f"{kind}:")
    agents = sa.select(_COLUMN.agent_id).where(of_kind, _COLUMN.target.endswith(ending, autoescape=True))
    held: dict[str, list[Subscription]] = defaultdict(list)
    for row in connection.execute(_ALL.where(of_kind, _COLUMN.agent_id.in_(agents))):
        held[row.agent_id].append(Subscription(*row))
    found = []
    for own in held.values():
        meant = meet([Component(kind, one.target, one.target, one.target) for one in own], [target]).get(
            target
        )
        found += [one for one in own if one.target == meant != target]
    return found


def declared_skills(connection: sa.Connection) -> list[tuple[str, str, str, int]]:
    """The agent, target, hash and time of every skill in a current composition."""
    query = sa.select(_COLUMN.agent_id, _COLUMN.target, _COLUMN.skill_hash, _COLUMN.created_at_ms).where(
        _COLUMN.origin == FROM_COMPOSITION,
        sa.or_(_COLUMN.target.startswith("skill:"), _COLUMN.skill_hash != ""),
    )
    return [(agent, target, digest, at) for agent, target, digest, at in connection.execute(query)]
