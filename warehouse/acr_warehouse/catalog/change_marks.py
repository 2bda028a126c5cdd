"""Marks: the moments at which an agent's set-up changed, so that a trend can compare before with after."""

from typing import Any, Literal

import sqlalchemy as sa

from acr_sdk.answers.marks import Mark
from acr_warehouse.catalog.database import RowId, metadata
from acr_warehouse.clock import DAY_MS, iso
from acr_warehouse.errors import ConflictError, InvalidQueryError

Kind = Literal["user", "composition", "allow_rules"]
# Of the user's own, and of the others, which make room for newer ones.
MOST_MARKS = 500
_NAMES_IN_AN_ERROR = 5

change_marks = sa.Table(
    "change_marks",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("agent_id", sa.String, nullable=False, index=True),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("at_ms", sa.BigInteger, nullable=False),
)
_COLUMN = change_marks.c


def add_mark(connection: sa.Connection, agent_id: str, name: str, kind: Kind, at_ms: int) -> Mark:
    """A change that marks itself is noticed again in each project, and is dated by the first."""
    alike = [row for row in _rows(connection, agent_id) if (row.kind == "user") == (kind == "user")]
    reach_ms = 0 if kind == "user" else DAY_MS
    if same := [row for row in alike if row.name == name and abs(row.at_ms - at_ms) <= reach_ms]:
        return _described(same[0])
    if len(alike) >= MOST_MARKS:
        if kind == "user":
            raise ConflictError(f"An agent can have {MOST_MARKS} marks. Remove one first.")
        connection.execute(change_marks.delete().where(_COLUMN.id == alike[-1].id))
    insert = change_marks.insert().values(agent_id=agent_id, name=name, kind=kind, at_ms=at_ms)
    return _described(connection.execute(insert.returning(change_marks)).one())


def list_marks(connection: sa.Connection, agent_id: str) -> list[Mark]:
    """Newest first."""
    return list(map(_described, _rows(connection, agent_id)))


def find_mark(marks: list[Mark], wanted: str) -> Mark:
    """The newest of that name, else the one with that id."""
    named = [mark for mark in marks if mark["name"].casefold() == wanted.strip().casefold()]
    if found := named or [mark for mark in marks if mark["id"] == wanted]:
        return found[0]
    newest = ", ".join(repr(mark["name"]) for mark in marks[:_NAMES_IN_AN_ERROR])
    way_on = f"The newest: {newest}." if marks else 'Make one with `acr mark "allowed edits"`.'
    raise InvalidQueryError(f"There is no mark {wanted[:128]!r}. {way_on}")


def remove_mark(connection: sa.Connection, agent_id: str, mark_id: str) -> bool:
    is_it = sa.and_(_COLUMN.agent_id == agent_id, sa.cast(_COLUMN.id, sa.String) == mark_id)
    return connection.execute(change_marks.delete().where(is_it)).rowcount == 1


def _rows(connection: sa.Connection, agent_id: str) -> list[sa.Row[*tuple[Any, ...]]]:
    query = change_marks.select().where(_COLUMN.agent_id == agent_id)
    return list(connection.execute(query.order_by(_COLUMN.at_ms.desc(), _COLUMN.id.desc())))


def _described(row: sa.Row[*tuple[Any, ...]]) -> Mark:
    return {"id": str(row.id), "name": row.name, "kind": row.kind, "at": iso(row.at_ms), "at_ms": row.at_ms}
