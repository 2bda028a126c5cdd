"""Brings files of the lake back into the catalog.

Merging the same rows twice changes nothing. So every file of calls comes back as a landing file, whatever
it was, and nobody has to work out which of them had replaced which.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog import files as datasets
from acr_warehouse.catalog.agents import DELETED, agents, outdate_lenses
from acr_warehouse.catalog.database import upsert
from acr_warehouse.catalog.files import ARCHIVED, CONDEMNED, LANDING, LakeFile, files, live_files, overlap
from acr_warehouse.catalog.jobs import losses
from acr_warehouse.catalog.jobs.erasures import delete_agent, hold_place
from acr_warehouse.catalog.jobs.marks import REPAIRED_AT, set_mark
from acr_warehouse.clock import now_ms, utc_day
from acr_warehouse.storage.warehouse import Warehouse

# As `new_file` names them.
_NAME = re.compile(
    r"(?P<dataset>\w+)/(?:(?P<day>\d{4}-\d\d-\d\d)_)?(?:shard(?P<shard>\d+)_)?(?P<time>\d+)_"
    r"[0-9a-f]{12}(?:-[0-9a-f]{8})?\.parquet"
)


class Found(NamedTuple):
    """A file that can be read whole."""

    file: LakeFile
    agent_ids: frozenset[str]
    # When its first row reached the server.
    since_ms: int


def from_name(name: str) -> LakeFile | None:
    """What a name tells of a file. None if ACR did not write it."""
    if not (parts := _NAME.fullmatch(name)):
        return None
    day = date.fromisoformat(parts["day"]) if parts["day"] else None
    shard = int(parts["shard"]) if parts["shard"] else None
    if parts["dataset"] in datasets.ORIGINAL and parts["dataset"] != LANDING and None in (day, shard):
        return None
    return LakeFile(name, parts["dataset"], shard, day, day, 0, 0, None, 0, int(parts["time"]))


def describe(file: LakeFile, content: bytes) -> Found:
    columns = ["agent_id"] + ([] if file.dataset in ARCHIVED else ["request_timestamp_ms", "received_at_ms"])
    rows = pl.read_parquet(io.BytesIO(content), columns=columns)
    file, since = file._replace(row_count=rows.height, byte_count=len(content)), file.created_at_ms
    if file.dataset not in ARCHIVED and rows.height:
        started = pl.col("request_timestamp_ms")
        first, last, since = rows.select(
            started.min(), last=started.max(), since=pl.min("received_at_ms")
        ).row(0)
        file = file._replace(first_day=utc_day(first), last_day=utc_day(last))
    return Found(file, frozenset(rows["agent_id"].unique()), since)


def adopt(warehouse: Warehouse, found: Sequence[Found]) -> None:
    """In one transaction. An archived day that is not complete stays set aside."""
    days: dict[tuple[int | None, date], list[Found]] = defaultdict(list)
    for each in found:
        if each.file.dataset in ARCHIVED:
            days[each.file.shard, each.file.day].append(each)
    with warehouse.catalog.write() as connection:
        deleted = _place_agents(connection, found, warehouse.settings.shards)
        taken = [e for e in found if e.file.dataset not in ARCHIVED and _land(connection, e, deleted)]
        for of_day in days.values():
            taken += _restore_archive(connection, of_day)
        if not taken:
            return
        _close_consumed(connection, taken)
        agent_ids = {agent_id for each in taken for agent_id in each.agent_ids}
        for agent_id in agent_ids & deleted:
            delete_agent(connection, agent_id)  # Renews the order to erase it.
        outdate_lenses(connection, agent_ids - deleted)
        losses.end_epochs(connection, agent_ids)
        set_mark(connection, REPAIRED_AT, now_ms())


def _place_agents(connection: sa.Connection, found: Sequence[Found], shards: int) -> set[str]:
    """Gives the agents that only the lake knows a row each, and returns the ids of all deleted agents."""
    statuses = {row[0]: row[1] for row in connection.execute(sa.select(agents.c.agent_id, agents.c.status))}
    unknown: dict[str, list[Found]] = defaultdict(list)
    for each in found:
        for agent_id in each.agent_ids - statuses.keys():
            unknown[agent_id].append(each)
    deleted = {agent_id for agent_id, status in statuses.items() if status == DELETED}
    for each in found:
        # A tombstone does not say in which shard the agent's rows are to be erased.
        if each.file.shard is not None and (buried := each.agent_ids & deleted):
            connection.execute(
                agents.update().where(agents.c.agent_id.in_(buried)).values(shard=each.file.shard)
            )
    for agent_id, theirs in unknown.items():
        shard = next((each.file.shard for each in theirs if each.file.shard is not None), None)
        times = min(each.since_ms for each in theirs), max(each.file.created_at_ms for each in theirs)
        hold_place(connection, agent_id, shards, shard, *times)
    return deleted


def _land(connection: sa.Connection, found: Found, deleted: set[str]) -> bool:
    file = found.file._replace(dataset=LANDING, shard=None, tier=1)
    if not file.row_count or not _make_live(connection, file, None):
        return False
    datasets.add_landing_agents(connection, file, found.agent_ids - deleted)
    return True


def _make_live(connection: sa.Connection, file: LakeFile, slot: str | None) -> bool:
    """False if it is live already, or is being swept."""
    row = {**file._asdict(), "retired_at_ms": None, "slot": slot}
    insert = upsert(connection, files).values(row)
    insert = insert.on_conflict_do_update(
        index_elements=["name"], set_=row, where=files.c.retired_at_ms != CONDEMNED
    )
    losses.forget_loss(connection, file.name)
    return connection.execute(insert.returning(files.c.name)).first() is not None


def _restore_archive(connection: sa.Connection, found: list[Found]) -> list[Found]:
    """Each fold of a day includes those before it, so the newest one that is complete is the whole day."""
    one = found[0].file
    listed = [
        f for f in live_files(connection, *ARCHIVED, datasets.RECEIPTS, shard=one.shard) if f.day == one.day
    ]
    live = [file for file in listed if file.dataset in ARCHIVED]
    chosen = _newest_fold([*live, *(each.file for each in found)])
    taken = [each for each in found if each.file in chosen]
    for each in found:
        if not chosen:
            if not connection.scalar(sa.select(files.c.name).where(files.c.name == each.file.name)):
                losses.note_loss(connection, each.file, losses.INCOMPLETE)
        elif each not in taken and each.file.created_at_ms < max(file.created_at_ms for file in chosen):
            losses.forget_loss(connection, each.file.name)
            datasets.add_draft(connection, each.file)
        elif each not in taken:
            losses.note_loss(connection, each.file, losses.INCOMPLETE)
    if not taken:
        return []
    datasets.swap(connection, [], [file for file in live if file not in chosen])
    for each in taken:
        _make_live(connection, each.file, datasets.slot_of(each.file))
    # Receipts of the day may be in this archive too. On their way in again, those are dropped.
    for file in listed:
        if file.dataset == datasets.RECEIPTS:
            relist = files.update().where(files.c.name == file.name)
            connection.execute(relist.values(dataset=LANDING, shard=None, slot=None, tier=1))
            in_shard = sa.select(agents.c.agent_id).where(
                agents.c.shard == one.shard, agents.c.status != DELETED
            )
            datasets.add_landing_agents(connection, file, list(connection.scalars(in_shard)))
    return taken


def _newest_fold(candidates: Iterable[LakeFile]) -> list[LakeFile]:
    """A fold writes its files in the order of ARCHIVED, and so does an erasure."""
    fold: dict[str, LakeFile] = {}
    for file in sorted(candidates, key=lambda f: (f.created_at_ms, ARCHIVED.index(f.dataset)), reverse=True):
        # Without the files before them, these ids count calls that no summary here has.
        if file.dataset == datasets.ARCHIVED_IDS:
            fold = {file.dataset: file}
        elif fold:
            fold.setdefault(file.dataset, file)
        if len(fold) == len(ARCHIVED):
            return list(fold.values())
    return []


def _close_consumed(connection: sa.Connection, taken: Sequence[Found]) -> None:
    """An older catalog lists files that were rightly deleted since, once later ones had their rows."""
    aside = losses.set_aside.c
    for loss in losses.list_losses(
        connection, aside.fault == losses.MISSING, aside.dataset.in_(datasets.ORIGINAL)
    ):
        written = loss.file.created_at_ms
        if any(
            overlap(each.file, loss.file)
            and written < each.file.created_at_ms < loss.noticed_at_ms
            and (each.since_ms <= written or each.file.dataset in ARCHIVED)
            and _stage_of(each.file) >= _stage_of(loss.file)
            for each in taken
        ):
            losses.forget_loss(connection, loss.file.name)


def _stage_of(file: LakeFile) -> int:
    """Rows only move forward through the datasets."""
    return min(datasets.ORIGINAL.index(file.dataset), datasets.ORIGINAL.index(ARCHIVED[0]))
