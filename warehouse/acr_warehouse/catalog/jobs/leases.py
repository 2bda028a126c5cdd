"""Expiring leases, so that two jobs do not do the same work.

They only save effort. What keeps the data right is the swap, which refuses stale inputs.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import sqlalchemy as sa

from acr_warehouse.catalog.database import Catalog, metadata, upsert
from acr_warehouse.clock import HOUR_MS, now_ms
from acr_warehouse.errors import StorageError

LEASE_MS = 30_000

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("token", sa.String, nullable=False),
    sa.Column("machine", sa.String, nullable=False),
    sa.Column("pid", sa.BigInteger, nullable=False),
    sa.Column("expires_at_ms", sa.BigInteger, nullable=False),
)


@contextmanager
def lease(catalog: Catalog, name: str, *, wait: bool = True) -> Iterator[bool]:
    """Holds the lease for the block. With `wait=False`, yields False if someone else has it."""
    token = os.urandom(8).hex()
    while not _acquire(catalog, name, token):
        if not wait:
            yield False
            return
        time.sleep(0.1)
    is_mine = sa.and_(leases.c.name == name, leases.c.token == token)
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_MS / 3000):
            with suppress(StorageError), catalog.write() as connection:
                connection.execute(leases.update().where(is_mine).values(expires_at_ms=now_ms() + LEASE_MS))

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield True
    finally:
        done.set()
        with suppress(StorageError), catalog.write() as connection:
            connection.execute(leases.delete().where(is_mine))


def take_abandoned(catalog: Catalog, prefix: str) -> list[str]:
    """Ends the leases whose holders died holding them, and returns their names."""
    machine, long_ago = socket.gethostname(), now_ms() - 4 * LEASE_MS
    with catalog.write() as connection:
        names = [
            held.name
            for held in connection.execute(leases.select().where(leases.c.name.startswith(prefix)))
            if held.expires_at_ms < long_ago or (held.machine == machine and not psutil.pid_exists(held.pid))
        ]
        connection.execute(leases.delete().where(leases.c.name.in_(names)))
    return names


def _acquire(catalog: Catalog, name: str, token: str) -> bool:
    machine, now = socket.gethostname(), now_ms()
    with catalog.write() as connection:
        held = connection.execute(leases.select().where(leases.c.name == name)).first()
        # One that ends far ahead was taken under a wrong clock, and would block its work until then.
        if held and (
            not now <= held.expires_at_ms < now + HOUR_MS
            or (held.machine == machine and not psutil.pid_exists(held.pid))
        ):
            connection.execute(leases.delete().where(leases.c.name == name, leases.c.token == held.token))
        claim = upsert(connection, leases).values(
            name=name, token=token, machine=machine, pid=os.getpid(), expires_at_ms=now + LEASE_MS
        )
        return connection.execute(claim.on_conflict_do_nothing().returning(leases.c.name)).first() is not None
