"""The embedded catalog is a file, which can be damaged, deleted or replaced."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from acr_warehouse.catalog.migrate import migrate
from acr_warehouse.clock import now_ms
from acr_warehouse.recovery.repair import reconciled
from acr_warehouse.settings import Settings
from acr_warehouse.storage.warehouse import Warehouse

logger = logging.getLogger("acr")
DAMAGED_PREFIX = "damaged-catalog-"


def put_aside_if_damaged(settings: Settings) -> None:
    """A new catalog is then built from the lake."""
    path = settings.home / "catalog.db"
    with FileLock(settings.home / "catalog.lock"):
        if settings.database_url or not path.exists() or is_whole_database(path):
            return
        name = f"{DAMAGED_PREFIX}{now_ms()}.db"
        for part in sorted(settings.home.glob("catalog.db*")):
            if (suffix := part.name.removeprefix(path.name)) in ("", "-wal", "-shm"):
                part.rename(settings.home / f"{name}{suffix}")
        logger.warning("The catalog is damaged, and was set aside as %s.", name)


def is_whole_database(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError as error:
        return not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


class CatalogWatch:
    """Open connections would go on writing to a file that was deleted under them."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._inode = self._look()

    def reopen_if_replaced(self) -> bool:
        inode = self._look()
        # With neither a catalog nor a lake, the whole home is being removed.
        if inode == self._inode or not (inode or any(self._warehouse.lake.list_files(""))):
            return False
        self._warehouse.catalog.engine.dispose()
        put_aside_if_damaged(self._warehouse.settings)
        migrate(self._warehouse.catalog, self._warehouse.settings)
        reconciled(self._warehouse)
        self._inode = self._look()
        return True

    def _look(self) -> int | None:
        path = self._warehouse.settings.home / "catalog.db"
        return path.stat().st_ino if not self._warehouse.settings.database_url and path.exists() else None
