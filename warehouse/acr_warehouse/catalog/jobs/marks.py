"""Single numbers that the warehouse keeps about itself."""

import sqlalchemy as sa

from acr_warehouse.catalog.database import metadata, upsert

# When tables last lost or gained files behind the pipeline's back. Steps that ran before are due again.
REPAIRED_AT = "repaired_at_ms"

marks = sa.Table(
    "marks",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)


def read_marks(connection: sa.Connection) -> dict[str, int]:
    return {row.name: row.value for row in connection.execute(marks.select())}


def set_mark(connection: sa.Connection, name: str, value: int) -> None:
    insert = upsert(connection, marks).values(name=name, value=value)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": value}))
