"""Deletes the files that the catalog knows to be retired, and never any other."""

from acr_warehouse.catalog.files import CONDEMNED, files, in_chunks
from acr_warehouse.clock import DAY_MS, MINUTE_MS, now_ms
from acr_warehouse.settings import env
from acr_warehouse.storage.warehouse import Warehouse


def sweep_retired(warehouse: Warehouse, now: int, grace_minutes: int | None = None) -> int:
    """Deletes replaced files and dead jobs' drafts, once queries that listed them must have ended."""
    if grace_minutes is None:
        grace_minutes = env.grace_minutes
    is_due = files.c.retired_at_ms < now - grace_minutes * MINUTE_MS
    with warehouse.catalog.write() as connection:
        # What was retired under a clock that ran ahead would otherwise stay until that date.
        is_ahead = files.c.retired_at_ms > max(now, now_ms()) + DAY_MS
        connection.execute(files.update().where(is_ahead).values(retired_at_ms=now_ms()))
        # Marked first, so that a very slow job can no longer publish a draft that is being deleted.
        condemn = files.update().where(is_due).values(retired_at_ms=CONDEMNED)
        names = list(connection.scalars(condemn.returning(files.c.name)))
    for chunk in in_chunks(names):
        for name in chunk:
            warehouse.lake.delete(name)
        with warehouse.catalog.write() as connection:
            connection.execute(files.delete().where(files.c.name.in_(chunk)))
    return len(names)
