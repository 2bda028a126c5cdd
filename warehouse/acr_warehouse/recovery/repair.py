"""Keeps the catalog true to the lake, and lets work go on when a file is lost under it."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import sqlalchemy as sa

from acr_warehouse.catalog.files import CONDEMNED, LANDING, ORIGINAL, LakeFile, add_draft, files, overlap
from acr_warehouse.catalog.jobs import losses
from acr_warehouse.catalog.jobs.losses import DAMAGED, INCOMPLETE, UNSETTLED, Loss, list_losses, set_aside
from acr_warehouse.clock import MINUTE_MS, now_ms
from acr_warehouse.errors import LostFileError
from acr_warehouse.recovery import gaps
from acr_warehouse.recovery.adoption import Found, adopt, describe, from_name
from acr_warehouse.recovery.tombstones import FOLDER, match_tombstones
from acr_warehouse.storage.integrity import whole_content
from acr_warehouse.storage.lake import DirectoryLake
from acr_warehouse.storage.warehouse import Warehouse

logger = logging.getLogger("acr")
_Result = TypeVar("_Result")
_WRITERS_SECONDS = 1


def recovering(warehouse: Warehouse, work: Callable[[], _Result]) -> _Result:
    """Does the work, and does it again without any file that turns out to be lost."""
    failures: set[str] = set()
    while True:
        try:
            if failures:
                reconcile(warehouse)
            else:
                _mend(warehouse)
            return work()
        except LostFileError as error:
            if str(error) in failures:
                raise
            failures.add(str(error))


def reconciled(warehouse: Warehouse) -> Warehouse:
    recovering(warehouse, lambda: reconcile(warehouse))
    return warehouse


def reconcile(warehouse: Warehouse) -> None:
    """Compares the catalog with a listing of the lake. Safe beside any other work, and deletes nothing."""
    live = warehouse.live_files()
    present = {name for name, _ in warehouse.lake.list_files("")}
    match_tombstones(warehouse, {name for name in present if name.startswith(f"{FOLDER}/")})
    with warehouse.catalog.read() as connection:
        aside = list_losses(connection, set_aside.c.dataset.in_(ORIGINAL))
    warehouse.put_aside_lost([f for f in live if f.name not in present or _has_other_size(warehouse, f)])
    unlisted = _unlisted(warehouse, present)
    if any(file.dataset == LANDING and abs(now_ms() - file.created_at_ms) < MINUTE_MS for file in unlisted):
        # Its writer may be about to list it. Taking it would do no harm, but would make clients resend.
        time.sleep(_WRITERS_SECONDS)
        unlisted = _unlisted(warehouse, present)
    if derived := [file for file in unlisted if file.dataset not in ORIGINAL]:
        # The pipeline builds these anew, so it is as if it had replaced them.
        with warehouse.catalog.write() as connection:
            for file in derived:
                add_draft(connection, file._replace(created_at_ms=now_ms()))
    unlisted = [file for file in unlisted if file.dataset in ORIGINAL]
    _mend(warehouse, unlisted, [loss for loss in aside if loss.file.name in present])


def _unlisted(warehouse: Warehouse, present: set[str]) -> list[LakeFile]:
    with warehouse.catalog.read() as connection:
        known = set(connection.scalars(sa.union(sa.select(files.c.name), sa.select(set_aside.c.name))))
    return [file for name in sorted(present - known) if (file := from_name(name))]


def _has_other_size(warehouse: Warehouse, file: LakeFile) -> bool:
    if not isinstance(warehouse.lake, DirectoryLake):
        return False
    try:
        return (warehouse.lake.root / file.name).stat().st_size != file.byte_count
    except OSError:
        return True


def _mend(
    warehouse: Warehouse, unlisted: Sequence[LakeFile] = (), aside: Sequence[Loss] | None = None
) -> None:
    """Measures new losses, takes in what can make up for them, and sees which are made up."""
    unsettled = _losses(warehouse, UNSETTLED)
    if not (unsettled or unlisted or aside):
        return
    for loss in unsettled:
        if loss.expected_rows is None:
            logger.warning("The lake file %s is %s, and was set aside.", loss.file.name, loss.fault)
            gaps.measure(warehouse, loss)
    if aside is None:
        # Asking a remote lake for backups would slow every request. There, the next run finds them.
        is_local = isinstance(warehouse.lake, DirectoryLake)
        aside = _losses(warehouse, sa.or_(UNSETTLED, set_aside.c.fault == INCOMPLETE)) if is_local else []
    back = [loss.file for loss in aside if loss.fault != INCOMPLETE]
    found, _ = _read(warehouse, [*back, *_predecessors(warehouse, unsettled)])
    new, damaged = _read(warehouse, unlisted)
    found += new
    # The rest of an archived day is of use only once something else of that day has come.
    rest = [
        loss.file
        for loss in _losses(warehouse, set_aside.c.fault == INCOMPLETE)
        if any(overlap(loss.file, each.file) for each in found)
    ]
    if found := found + _read(warehouse, rest)[0]:
        adopt(warehouse, found)
    for file in damaged:
        _note_unlisted_damage(warehouse, file, found)
    for loss in _losses(warehouse, UNSETTLED):
        if loss.expected_rows is None:
            gaps.measure(warehouse, loss)
        else:
            gaps.recount(warehouse, loss)


def _losses(warehouse: Warehouse, where: sa.ColumnElement[bool]) -> list[Loss]:
    with warehouse.catalog.read() as connection:
        return list_losses(connection, where)


def _predecessors(warehouse: Warehouse, lost: Sequence[Loss]) -> list[LakeFile]:
    """Files that wait for the sweep, and may hold a lost file's rows. To an older catalog, drafts do too."""
    if not lost:
        return []
    query = sa.select(files.c.retired_at_ms, *(files.c[name] for name in LakeFile._fields))
    with warehouse.catalog.read() as connection:
        rows = connection.execute(
            query.where(files.c.retired_at_ms != CONDEMNED, files.c.dataset.in_(ORIGINAL))
        )
        retired = [(row[0], LakeFile(*row[1:])) for row in rows]
    return [
        file
        for retired_at, file in retired
        if any(retired_at <= loss.noticed_at_ms and overlap(file, loss.file) for loss in lost)
    ]


def _read(warehouse: Warehouse, candidates: Sequence[LakeFile]) -> tuple[list[Found], list[LakeFile]]:
    """Those that are whole, and those that are damaged."""
    found, damaged = [], []
    for file in candidates:
        content = whole_content(warehouse.lake, file.name, file.byte_count or None)
        if isinstance(content, bytes):
            found.append(describe(file, content))
        elif content == DAMAGED:
            damaged.append(file)
    return found, damaged


def _note_unlisted_damage(warehouse: Warehouse, file: LakeFile, found: Sequence[Found]) -> None:
    # A landing file is written before it is listed, so a young one may be half-way.
    if file.dataset == LANDING and abs(now_ms() - file.created_at_ms) < MINUTE_MS:
        return
    is_replaced = file.dataset != LANDING and any(
        (each.file.dataset, each.file.shard, each.file.first_day)
        == (file.dataset, file.shard, file.first_day)
        and each.file.created_at_ms > file.created_at_ms
        for each in found
    )
    with warehouse.catalog.write() as connection:
        losses.note_loss(connection, file, DAMAGED)
        if is_replaced or file.dataset == LANDING:
            connection.execute(losses.gaps.delete().where(losses.gaps.c.file_name == file.name))
            connection.execute(
                set_aside.update().where(set_aside.c.name == file.name).values(expected_rows=0)
            )
