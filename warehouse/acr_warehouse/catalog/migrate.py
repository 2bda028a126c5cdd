"""Brings a catalog to this release's schema, and refuses one that a later release has written."""

import importlib
import pkgutil

import sqlalchemy as sa
from filelock import FileLock

import acr_warehouse.catalog
from acr_sdk import __version__
from acr_sdk.errors import ACRError
from acr_warehouse.catalog.database import Catalog, metadata
from acr_warehouse.settings import Settings

# The last of `migrations/versions`. Knowing it spares nearly every start the import of Alembic.
REVISION = 2
SCRIPTS = "acr_warehouse:migrations"
_POSTGRES_LOCK = int.from_bytes(b"acr")


def full_metadata() -> sa.MetaData:
    """Every table, whichever module declares it."""
    for module in pkgutil.walk_packages(acr_warehouse.catalog.__path__, "acr_warehouse.catalog."):
        importlib.import_module(module.name)
    return metadata


def migrate(catalog: Catalog, settings: Settings) -> None:
    # SQLite does not wait its turn while another process switches a new file to WAL.
    with FileLock(settings.home / "catalog.lock"):
        with catalog.read() as connection:
            if _revision(connection) == REVISION:
                return
        with catalog.write() as connection:
            if not catalog.is_sqlite:
                # Replicas start together, on different machines.
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
            if _revision(connection) < REVISION:
                _upgrade(connection)


def _revision(connection: sa.Connection) -> int:
    if not sa.inspect(connection).has_table("alembic_version"):
        return 0
    found = int(connection.scalar(sa.text("select version_num from alembic_version")) or 0)
    if found > REVISION:
        raise ACRError(
            f"The catalog has format {found}, written by a newer ACR; this is {__version__}, which reads "
            f"up to format {REVISION}. Upgrade ACR. Nothing was changed."
        )
    return found


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", SCRIPTS)
    command.upgrade(config, str(REVISION))
