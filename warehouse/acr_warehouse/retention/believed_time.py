"""The time by which anything is deleted for good. It does not follow a clock that jumps ahead.

One reading cannot tell a wrong clock from a machine that was off. Waiting loses nothing, so a long
leap is believed only once the clock has kept to it on several days.
"""

import sqlalchemy as sa

from acr_warehouse.catalog.agents import DELETED, agents
from acr_warehouse.catalog.jobs.heartbeats import heartbeats
from acr_warehouse.catalog.jobs.marks import read_marks, set_mark
from acr_warehouse.clock import DAY_MS, MINUTE_MS, now_ms
from acr_warehouse.storage.warehouse import Warehouse

LONGEST_LEAP_DAYS = 10
CONFIRMING_DAYS = 7
_BELIEVED, _DOUBTED, _CONFIRMATIONS = "believed_ms", "doubted_ms", "confirmations"


def believed_now(warehouse: Warehouse) -> int:
    """Reads the clock, and returns that reading or else the last one that was believed."""
    now = now_ms()
    with warehouse.catalog.read() as connection:
        marks = read_marks(connection)
    if not marks.get(_DOUBTED) and 0 <= now - marks.get(_BELIEVED, 0) < MINUTE_MS:
        return now
    with warehouse.catalog.write() as connection:
        marks = read_marks(connection)
        believed = marks.get(_BELIEVED) or _last_known(connection) or now
        doubted, confirmations = marks.get(_DOUBTED, 0), marks.get(_CONFIRMATIONS, 0)
        if not doubted or now < doubted:
            doubted, confirmations = now, 0
        elif now - doubted >= DAY_MS:
            doubted, confirmations = now, confirmations + 1
        if now - believed <= LONGEST_LEAP_DAYS * DAY_MS or confirmations >= CONFIRMING_DAYS:
            believed, doubted, confirmations = max(believed, now), 0, 0
        for name, value in {_BELIEVED: believed, _DOUBTED: doubted, _CONFIRMATIONS: confirmations}.items():
            set_mark(connection, name, value)
    return min(believed, now)


def _last_known(connection: sa.Connection) -> int | None:
    """For the first reading: the last run before it, or else the first registration."""
    first_agent = sa.select(sa.func.min(agents.c.created_at_ms)).where(agents.c.status != DELETED)
    last_run: int | None = connection.scalar(sa.select(sa.func.max(heartbeats.c.ran_at_ms)))
    return last_run or connection.scalar(first_agent)
