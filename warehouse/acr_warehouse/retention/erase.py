"""Takes deleted agents' rows out of the lake, and expires agents that have gone quiet."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.agents import ACTIVE, EXPIRED, agents
from acr_warehouse.catalog.files import ARCHIVED_IDS, LANDING, ORIGINAL, LakeFile
from acr_warehouse.catalog.jobs.erasures import clear_rows, delete_agent, erasures
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.catalog.jobs.losses import (
    INCOMPLETE,
    MISSING,
    UNSETTLED,
    Loss,
    forget_loss,
    gaps,
    list_losses,
    note_loss,
    set_aside,
)
from acr_warehouse.clock import DAY_MS, HOUR_MS
from acr_warehouse.errors import StorageError
from acr_warehouse.recovery.tombstones import write_tombstone
from acr_warehouse.storage.checks import FAILED_CHECKS_FILE
from acr_warehouse.storage.integrity import whole_content
from acr_warehouse.storage.parquet import encode_compactly
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.warehouse import Warehouse, new_file

AGENTS = "agents"
IDLE_DAYS = 90
# A request or a job that began before the deletion may still write the agent's rows for this long.
_STANDING_MS = HOUR_MS


def order_erasure(warehouse: Warehouse, agent_id: str) -> None:
    """From now on nothing of the agent can be read, and the next run takes its rows out of the lake."""
    with warehouse.catalog.write() as connection:
        delete_agent(connection, agent_id)
    # If the lake is away, the next run writes it.
    with suppress(StorageError):
        write_tombstone(warehouse, agent_id)


def erase_deleted(warehouse: Warehouse, now: int) -> Outcome:
    """Rewrites each file that holds such rows. Landing files lose them when they are staged."""
    outcome = Outcome()
    with lease(warehouse.catalog, "erasures"):
        with warehouse.catalog.read() as connection:
            joined = sa.select(erasures, agents.c.shard).join(
                agents, agents.c.agent_id == erasures.c.agent_id
            )
            orders = connection.execute(joined).all()
        if not orders:
            return outcome
        is_theirs = pl.col("agent_id").is_in([order.agent_id for order in orders])
        shards = {None, *(order.shard for order in orders)}
        # An archived day's ids go last, as in a fold: recovery pairs its files by that order.
        for file in sorted(warehouse.live_files(), key=lambda file: file.dataset == ARCHIVED_IDS):
            if file.dataset != LANDING and file.shard in shards and _holds(warehouse, file, is_theirs):
                outcome.rows_read += file.row_count
                _rewrite(warehouse, file, ~is_theirs.fill_null(False))
        _erase_set_aside(warehouse, orders, is_theirs)
        (warehouse.settings.home / FAILED_CHECKS_FILE).unlink(missing_ok=True)
        with warehouse.catalog.write() as connection:
            for order in orders:
                clear_rows(connection, order.agent_id)
                if order.requested_at_ms < now - _STANDING_MS:
                    connection.execute(gaps.delete().where(gaps.c.agent_id == order.agent_id))
                    connection.execute(erasures.delete().where(erasures.c.agent_id == order.agent_id))
    return outcome


def expire_idle(warehouse: Warehouse, now: int) -> Outcome:
    """An expired agent keeps its data and its keys, and its next call wakes it."""
    is_idle = sa.and_(agents.c.status == ACTIVE, agents.c.last_active_at_ms < now - IDLE_DAYS * DAY_MS)
    with warehouse.catalog.write() as connection:
        expired = connection.execute(agents.update().where(is_idle).values(status=EXPIRED)).rowcount
    return Outcome(rows_written=Counter({AGENTS: expired}))


def _erase_set_aside(warehouse: Warehouse, orders: Sequence[sa.Row[Any]], is_theirs: pl.Expr) -> None:
    """No rows can be taken out of a damaged file, so it goes whole. Other agents keep their notice."""
    with warehouse.catalog.read() as connection:
        aside = list_losses(connection)
        owners = {tuple(row) for row in connection.execute(sa.select(gaps.c.file_name, gaps.c.agent_id))}

    def may_hold(loss: Loss, order: sa.Row[Any]) -> bool:
        is_listed = loss.noticed_at_ms < order.requested_at_ms and loss.file.row_count > 0
        if loss.file.dataset == LANDING and is_listed:
            return (loss.file.name, order.agent_id) in owners
        return loss.file.shard in (None, order.shard)

    for loss in aside:
        file = loss.file
        if not any(may_hold(loss, order) for order in orders):
            continue
        content = whole_content(warehouse.lake, file.name, file.byte_count or None)
        if loss.fault == INCOMPLETE and isinstance(content, bytes):
            kept = pl.read_parquet(content).filter(~is_theirs)
            if kept.height == file.row_count:
                continue
            content = encode_compactly(kept)
            place: Any = {"shard": file.shard, "first_day": file.day, "created_at_ms": file.created_at_ms}
            rest = new_file(file.dataset, kept.height, content, **place)
            warehouse.lake.put(rest.name, content)
            with warehouse.catalog.write() as connection:
                note_loss(connection, rest, INCOMPLETE)
        elif isinstance(content, bytes) and file.dataset in ORIGINAL:
            continue  # A backup has just come. It is taken in, and erased from, by the next run.
        warehouse.lake.delete(file.name)
        with warehouse.catalog.write() as connection:
            is_it = set_aside.c.name == file.name
            connection.execute(set_aside.update().where(is_it).values(fault=MISSING))
            if not list_losses(connection, is_it, UNSETTLED):
                forget_loss(connection, file.name)


def _holds(warehouse: Warehouse, file: LakeFile, is_theirs: pl.Expr) -> bool:
    with warehouse.opened([file]) as (path,):
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return (
            "agent_id" in rows.collect_schema()
            and rows.filter(is_theirs).select(pl.len()).collect().item() > 0
        )


def _rewrite(warehouse: Warehouse, file: LakeFile, is_kept: pl.Expr) -> None:
    draft, kept = Draft(warehouse), warehouse.read([file], where=is_kept)
    if kept.height or file.first_day is None:
        place = {name: getattr(file, name) for name in ("shard", "first_day", "last_day", "built_from")}
        draft.write(file.dataset, kept, **place)
    draft.publish([file])
