"""Files that were set aside, whose calls went with them, and the epoch that tells clients to resend.

A file is set aside in the catalog only. Its bytes stay under its name, where a backup can replace them.
"""

import os
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.agents import list_agents, outdate_lenses
from acr_warehouse.catalog.database import metadata, upsert
from acr_warehouse.catalog.files import (
    ARCHIVED,
    LANDING,
    ORIGINAL,
    LakeFile,
    files,
    in_chunks,
    landing_agents,
    live_files,
)
from acr_warehouse.catalog.jobs.marks import REPAIRED_AT, set_mark
from acr_warehouse.clock import now_ms

MISSING, DAMAGED = "missing", "damaged"
# Whole, but of an archived day that lost another file. Its three files are only true together.
INCOMPLETE = "incomplete"

set_aside = sa.Table(
    "set_aside",
    metadata,
    *(
        sa.Column(name, files.c[name].type, primary_key=name == "name", nullable=files.c[name].nullable)
        for name in LakeFile._fields
    ),
    sa.Column("fault", sa.String, nullable=False),
    sa.Column("noticed_at_ms", sa.BigInteger, nullable=False),
    # The rows that must come back before it is surely refilled. Null until the loss has been measured.
    sa.Column("expected_rows", sa.BigInteger),
)

# One row for each file that was set aside and each agent that may have had rows in it.
gaps = sa.Table(
    "gaps",
    metadata,
    sa.Column("file_name", sa.String, primary_key=True),
    sa.Column("agent_id", sa.String, primary_key=True),
    # The agent's calls in the file, if a summary of it tells.
    sa.Column("lost_calls", sa.BigInteger),
    # What the lake held of those days, at the loss and at `revision`: calls if known, or else rows.
    sa.Column("held_before", sa.BigInteger),
    sa.Column("held", sa.BigInteger),
    sa.Column("revision", sa.BigInteger),
    # The agent's client has since sent again all that it has.
    sa.Column("is_resent", sa.Boolean, nullable=False),
    sa.Column("is_open", sa.Boolean, nullable=False),
)

epochs = sa.Table(
    "epochs",
    metadata,
    sa.Column("agent_id", sa.String, primary_key=True),
    sa.Column("epoch", sa.String, nullable=False),
)


class Loss(NamedTuple):
    file: LakeFile
    fault: str
    noticed_at_ms: int
    expected_rows: int | None


HAS_OPEN_GAP = sa.exists().where(gaps.c.file_name == set_aside.c.name, gaps.c.is_open)
UNSETTLED = sa.or_(set_aside.c.expected_rows.is_(None), HAS_OPEN_GAP)


def list_losses(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Loss]:
    rows = connection.execute(set_aside.select().where(*where).order_by(set_aside.c.name))
    return [Loss(LakeFile(*row[:-3]), *row[-3:]) for row in rows]


def put_aside(connection: sa.Connection, file: LakeFile, fault: str) -> None:
    """Takes a file out of every table, unless it is no longer live."""
    is_live = sa.and_(files.c.name == file.name, files.c.retired_at_ms.is_(None))
    if not connection.execute(files.delete().where(is_live)).rowcount:
        return
    landed = landing_agents.delete().where(landing_agents.c.file_name == file.name)
    agent_ids = list(connection.scalars(landed.returning(landing_agents.c.agent_id)))
    note_loss(connection, file, fault, agent_ids)
    if file.dataset in ARCHIVED:
        for other in live_files(connection, *ARCHIVED, shard=file.shard):
            if other.day == file.day:
                connection.execute(files.delete().where(files.c.name == other.name))
                note_loss(connection, other, INCOMPLETE)


def note_loss(connection: sa.Connection, file: LakeFile, fault: str, agent_ids: Collection[str] = ()) -> None:
    """`agent_ids` are those of a landing file. Any other may hold any agent of its shard."""
    has_gaps = file.dataset in ORIGINAL and fault != INCOMPLETE
    row = {**file._asdict(), "fault": fault, "noticed_at_ms": now_ms()}
    insert = upsert(connection, set_aside).values(**row, expected_rows=None if has_gaps else 0)
    if not connection.execute(insert.on_conflict_do_nothing().returning(set_aside.c.name)).first():
        return
    set_mark(connection, REPAIRED_AT, now_ms())
    if has_gaps and file.dataset != LANDING:
        agent_ids = [agent.agent_id for agent in list_agents(connection, file.shard)]
    if agent_ids:
        gap = {"file_name": file.name, "is_resent": False, "is_open": True}
        connection.execute(gaps.insert(), [{**gap, "agent_id": agent_id} for agent_id in agent_ids])
        outdate_lenses(connection, agent_ids)


def forget_loss(connection: sa.Connection, name: str) -> None:
    connection.execute(gaps.delete().where(gaps.c.file_name == name))
    connection.execute(set_aside.delete().where(set_aside.c.name == name))


def find_epoch(connection: sa.Connection, agent_id: str) -> str | None:
    epoch: str | None = connection.scalar(sa.select(epochs.c.epoch).where(epochs.c.agent_id == agent_id))
    return epoch


def begin_epoch(connection: sa.Connection, agent_id: str) -> str:
    """Random, so that no new or older catalog repeats one."""
    insert = upsert(connection, epochs).values(agent_id=agent_id, epoch=os.urandom(8).hex())
    connection.execute(insert.on_conflict_do_nothing())
    return str(find_epoch(connection, agent_id))


def end_epochs(connection: sa.Connection, agent_ids: Collection[str]) -> None:
    for chunk in in_chunks(sorted(agent_ids)):
        connection.execute(epochs.delete().where(epochs.c.agent_id.in_(chunk)))
