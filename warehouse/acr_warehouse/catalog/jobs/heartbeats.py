"""When each step of the pipeline last ran, and how that went."""

from typing import NamedTuple

import sqlalchemy as sa

from acr_warehouse.catalog.database import metadata, upsert

heartbeats = sa.Table(
    "heartbeats",
    metadata,
    sa.Column("step", sa.String, primary_key=True),
    sa.Column("every_minutes", sa.Integer, nullable=False),
    sa.Column("ran_at_ms", sa.BigInteger, nullable=False),
    sa.Column("succeeded_at_ms", sa.BigInteger),
    sa.Column("rows_written", sa.BigInteger, nullable=False),
    sa.Column("failure", sa.String),
)


class Heartbeat(NamedTuple):
    step: str
    every_minutes: int
    ran_at_ms: int
    succeeded_at_ms: int | None
    rows_written: int
    # The kind of failure and never its message, since the health route is public.
    failure: str | None


def write_heartbeat(connection: sa.Connection, beat: Heartbeat) -> None:
    """A failure keeps the time of the last success."""
    values = beat._asdict()
    changed = {name: value for name, value in values.items() if name != "succeeded_at_ms" or value}
    connection.execute(
        upsert(connection, heartbeats)
        .values(values)
        .on_conflict_do_update(index_elements=["step"], set_=changed)
    )


def forget_heartbeat(connection: sa.Connection, step: str) -> None:
    connection.execute(heartbeats.delete().where(heartbeats.c.step == step))


def read_heartbeats(connection: sa.Connection) -> dict[str, Heartbeat]:
    return {row.step: Heartbeat._make(row) for row in connection.execute(heartbeats.select())}
