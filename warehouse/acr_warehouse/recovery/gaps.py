"""What a file took with it when it was set aside, and whether that has come back."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import Any

import polars as pl
import sqlalchemy as sa

from acr_sdk.contracts.formatting import counted
from acr_warehouse.catalog import files as datasets
from acr_warehouse.catalog.agents import DELETED, agents, outdate_lenses
from acr_warehouse.catalog.files import ARCHIVED, LakeFile, files_of_agents, in_chunks, overlap
from acr_warehouse.catalog.jobs.losses import (
    HAS_OPEN_GAP,
    INCOMPLETE,
    UNSETTLED,
    Loss,
    end_epochs,
    gaps,
    list_losses,
    set_aside,
)
from acr_warehouse.clock import DAY_MS, day_start_ms
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.receipts.merge import KEY
from acr_warehouse.rollups import packs
from acr_warehouse.storage.integrity import whole_content
from acr_warehouse.storage.warehouse import Warehouse

_QUEUES = (datasets.LANDING, datasets.STAGED)
_FILES_NAMED = 3
_OPEN_GAPS = (
    sa.select(set_aside, gaps.c.lost_calls, gaps.c.held_before, gaps.c.held)
    .join(gaps, gaps.c.file_name == set_aside.c.name)
    .where(gaps.c.is_open, gaps.c.agent_id == sa.bindparam("agent_id"))
    .where(set_aside.c.last_day >= sa.bindparam("first"), set_aside.c.first_day <= sa.bindparam("last"))
    .order_by(set_aside.c.name)
)


def missing(
    warehouse: Warehouse, agent_id: str, first: date = date.min, last: date = date.max
) -> dict[str, Any] | None:
    """What an answer about these UTC days lacks, or None if it lacks nothing."""
    with warehouse.catalog.read() as connection:
        rows = connection.execute(_OPEN_GAPS, {"agent_id": agent_id, "first": first, "last": last}).all()
    if not rows:
        return None
    first, last = max(first, min(r.first_day for r in rows)), min(last, max(r.last_day for r in rows))
    calls = None
    if all(row.lost_calls is not None for row in rows):
        # Two lost files of one archived day took the same calls.
        lost = {(r.first_day, r.dataset in ARCHIVED): r.lost_calls - r.held + r.held_before for r in rows}
        calls = sum(lost.values())
    days = _span(first, last)
    what = f"Calls of {days} may be missing"
    if calls is not None:
        what = f"{counted(calls, 'call')} of {days} {'is' if calls == 1 else 'are'} missing"
    return {
        "first_day": str(first),
        "last_day": str(last),
        "call_count": calls,
        "files": [row.name for row in rows],
        "note": f"{what}: {_causes([(row.name, row.fault) for row in rows])}.",
        "action": "`acr flush` sends again what this machine still holds. For the rest, copy each file "
        "from a backup into the lake, under the same name.",
    }


def missing_for_anyone(warehouse: Warehouse) -> str | None:
    """A sentence for whoever reads the whole lake."""
    with warehouse.catalog.read() as connection:
        losses = list_losses(connection, HAS_OPEN_GAP)
    if not losses:
        return None
    first, last = min(x.file.day for x in losses), max(x.file.last_day or x.file.day for x in losses)
    return (
        f"Calls of {_span(first, last)} may be missing: {_causes([(x.file.name, x.fault) for x in losses])}."
    )


def _span(first: date, last: date) -> str:
    return f"{first} (UTC)" if first == last else f"{first} to {last} (UTC)"


def _causes(faults: Sequence[tuple[str, str]]) -> str:
    named = ", ".join(f"{name} is {fault}" for name, fault in faults[:_FILES_NAMED])
    more = len(faults) - _FILES_NAMED
    return f"the lake file {named}" + (f", and {counted(more, 'other')} too" if more > 0 else "")


def held_days(warehouse: Warehouse) -> set[tuple[int | None, date]]:
    """Shards and days that archival must leave alone: the backup of their archive may yet come."""
    with warehouse.catalog.read() as connection:
        losses = list_losses(connection, HAS_OPEN_GAP, set_aside.c.dataset.in_(ARCHIVED))
    return {(loss.file.shard, loss.file.day) for loss in losses}


def note_resent(warehouse: Warehouse, agent_id: str) -> None:
    with warehouse.catalog.write() as connection:
        theirs = gaps.update().where(gaps.c.agent_id == agent_id, gaps.c.is_open)
        connection.execute(theirs.values(is_resent=True, revision=None))


def measure(warehouse: Warehouse, loss: Loss) -> None:
    """Notes what must come back, and only then tells the clients to send."""
    file, lost_calls = loss.file, _calls_in(warehouse, loss.file)
    theirs = _gaps_of(warehouse, file)
    held = _held(warehouse, file, theirs, only_calls=lost_calls is not None)
    with warehouse.catalog.write() as connection:
        # What refills a neighbour must not pass for this file's rows.
        others = [o.file for o in list_losses(connection, UNSETTLED) if overlap(o.file, file)]
        expected = sum(other.row_count for other in others)
        unmeasured = set_aside.update().where(
            set_aside.c.name == file.name, set_aside.c.expected_rows.is_(None)
        )
        if not connection.execute(unmeasured.values(expected_rows=expected)).rowcount:
            return
        affected = {gap.agent_id for gap in theirs if lost_calls is None or lost_calls.get(gap.agent_id)}
        for gap in theirs:
            count = held.get(gap.agent_id, 0)
            calls = None if lost_calls is None else lost_calls.get(gap.agent_id, 0)
            facts = {"lost_calls": calls, "held_before": count, "held": count, "is_resent": False}
            _change(connection, gap, **facts, is_open=gap.agent_id in affected)
        end_epochs(connection, affected)


def recount(warehouse: Warehouse, loss: Loss) -> None:
    """Closes the gaps that have been refilled."""
    theirs = _gaps_of(warehouse, loss.file)
    changed = [gap for gap in theirs if gap.is_open and gap.revision != gap.present_revision]
    if not changed or loss.expected_rows is None:
        return
    held = {gap.agent_id: gap.held for gap in theirs}
    counts = _held(warehouse, loss.file, changed, only_calls=changed[0].lost_calls is not None)
    held |= {gap.agent_id: counts.get(gap.agent_id, 0) for gap in changed}
    total, gained = sum(held.values()), sum(held[gap.agent_id] - gap.held_before for gap in theirs)
    # Staged and merged landing files hold several copies of a call, so fewer rows may be all there was.
    has_copies = loss.file.dataset == datasets.STAGED or loss.file.tier > 0

    def is_refilled(gap: sa.Row[Any]) -> bool:
        # Rows that the lake held at the loss may be copies of the file's, or not. Only a resend settles it.
        count = held[gap.agent_id]
        if gap.lost_calls is not None:
            return bool(count - (0 if gap.is_resent else gap.held_before) >= gap.lost_calls)
        if loss.file.row_count and gained >= (loss.expected_rows or 0):
            return True
        if not gap.is_resent:
            return False
        if loss.file.dataset in _QUEUES or not loss.file.row_count:
            return bool(count > gap.held_before and (has_copies or total >= loss.file.row_count))
        return bool(total >= loss.file.row_count)

    with warehouse.catalog.write() as connection:
        for gap in changed:
            _change(connection, gap, held=held[gap.agent_id], revision=gap.present_revision)
        closed = [gap for gap in theirs if gap.is_open and is_refilled(gap)]
        for gap in closed:
            _change(connection, gap, is_open=False)
        outdate_lenses(connection, [gap.agent_id for gap in closed])


def _gaps_of(warehouse: Warehouse, file: LakeFile) -> Sequence[sa.Row[Any]]:
    query = sa.select(gaps, agents.c.shard, agents.c.revision.label("present_revision")).join(
        agents, agents.c.agent_id == gaps.c.agent_id
    )
    with warehouse.catalog.read() as connection:
        return connection.execute(
            query.where(gaps.c.file_name == file.name, agents.c.status != DELETED)
        ).all()


def _change(connection: sa.Connection, gap: sa.Row[Any], **values: Any) -> None:
    is_it = sa.and_(gaps.c.file_name == gap.file_name, gaps.c.agent_id == gap.agent_id)
    connection.execute(gaps.update().where(is_it).values(**values))


def _calls_in(warehouse: Warehouse, file: LakeFile) -> dict[str, int] | None:
    """Each agent's calls in a lost file, if a summary of it is left."""
    summaries = []
    if file.dataset == datasets.RECEIPTS:
        listed = warehouse.live_files(datasets.DAILY_SUMMARIES, shard=file.shard)
        summaries = [other for other in listed if packs.is_built_from(other, file)]
    elif file.dataset in ARCHIVED:
        with warehouse.catalog.read() as connection:
            whole = [loss.file for loss in list_losses(connection, set_aside.c.fault == INCOMPLETE)]
        summaries = [f for f in whole if overlap(f, file) and f.dataset != datasets.ARCHIVED_IDS]
    for summary in summaries:
        if isinstance(content := whole_content(warehouse.lake, summary.name, summary.byte_count), bytes):
            return _sums(
                pl.read_parquet(content, columns=["agent_id", "day", "call_count"]).filter(day=file.day)
            )
    return None


def _held(
    warehouse: Warehouse, file: LakeFile, theirs: Collection[sa.Row[Any]], *, only_calls: bool
) -> dict[str, int]:
    """How many of the calls, or of the calls and turns, that the file can have held are in the lake."""
    first, last = file.day, file.last_day or file.day
    listed: set[LakeFile] = set()
    with warehouse.catalog.read() as connection:
        for shard in {gap.shard for gap in theirs}:
            for chunk in in_chunks(gap.agent_id for gap in theirs if gap.shard == shard):
                listed.update(files_of_agents(connection, chunk, shard, first, last))
    is_theirs = pl.col("agent_id").is_in([gap.agent_id for gap in theirs])

    def read(names: tuple[str, ...], where: pl.Expr, columns: list[str]) -> pl.DataFrame:
        found = [other for other in listed if other.dataset in names]
        schema = None if found and names[0] in ARCHIVED else pl.Schema({**SCHEMA, "call_count": pl.Int64()})
        return warehouse.read(found, schema, where=is_theirs & where, columns=columns)

    started = pl.col("request_timestamp_ms")
    in_days = started.is_between(day_start_ms(first), day_start_ms(last) + DAY_MS, closed="left")
    is_newer = (started > file.created_at_ms) & (started <= pl.col("received_at_ms"))
    is_counted = ~pl.col("is_turn") if only_calls else pl.lit(True)
    rows = read((*_QUEUES, datasets.RECEIPTS), in_days & ~is_newer & is_counted, KEY).unique()
    ids = read((datasets.ARCHIVED_IDS,), pl.lit(True), KEY)
    one = pl.lit(1, pl.Int64)
    archived = (
        read((datasets.ARCHIVED_SUMMARIES,), pl.lit(True), ["agent_id", "call_count"])
        if only_calls
        else ids.select("agent_id", call_count=one)
    )
    return _sums(pl.concat([rows.join(ids, on=KEY, how="anti").select("agent_id", call_count=one), archived]))


def _sums(counts: pl.DataFrame) -> dict[str, int]:
    return dict(counts.group_by("agent_id").agg(pl.col("call_count").sum()).iter_rows())
