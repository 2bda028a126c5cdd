"""`copied_calls`: the calls that a second identity sent too, so that one history counts once."""

import hashlib
import json
from collections import defaultdict
from datetime import date

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.agents import agents
from acr_warehouse.catalog.files import RECEIPTS, LakeFile
from acr_warehouse.catalog.jobs.leases import lease
from acr_warehouse.catalog.members import TAKES_PART
from acr_warehouse.clock import utc_day
from acr_warehouse.errors import StorageError
from acr_warehouse.network import rules
from acr_warehouse.network.building import members, rows_of
from acr_warehouse.network.schemas import COPIED_CALLS
from acr_warehouse.receipts.fields import SCHEMA
from acr_warehouse.storage import checks
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.publish import Draft, Outcome
from acr_warehouse.storage.step import Run
from acr_warehouse.storage.warehouse import Warehouse

_SCHEMA = schema_of(COPIED_CALLS.columns)
_READ = ("agent_id", "receipt_id", "session_id", "source", "request_timestamp_ms")
_FROM_HOSTS = ("hook", "claude-code-hook", "transcript")
# A host's ids are unique everywhere, but its hook and its transcript differ on when a call began.
# A program's may be 1, 2, 3, so there only the same id at the same moment is the same call.
_CALL = pl.struct(
    "receipt_id",
    "session_id",
    pl.when(~pl.col("source").is_in(_FROM_HOSTS).fill_null(False)).then("request_timestamp_ms"),
).hash()


def copied_calls(warehouse: Warehouse, shard: int | None = None) -> pl.DataFrame:
    """A copy counts again as soon as the agent that it was counted for has left."""
    copies = rows_of(warehouse, COPIED_CALLS)
    if copies.is_empty():
        return copies
    return copies.filter(
        pl.col("counted_for").is_in(members(warehouse)["agent_id"].implode()),
        pl.col("agent_id").is_in(members(warehouse, shard)["agent_id"].implode()),
    )


def find_copies(run: Run) -> Outcome:
    """Looks again only at the days whose receipts changed, or at all of them when an agent has left."""
    warehouse = run.warehouse
    with lease(warehouse.catalog, COPIED_CALLS.name):
        old, draft = warehouse.live_files(COPIED_CALLS.name), Draft(warehouse)
        by_day: dict[date, list[LakeFile]] = defaultdict(list)
        for file in warehouse.live_files(RECEIPTS):
            if file.day >= utc_day(run.now - rules.BASELINE_MS):
                by_day[file.day].append(file)
        with warehouse.catalog.read() as connection:
            oldest_first = sa.select(agents.c.agent_id).order_by(agents.c.created_at_ms, agents.c.agent_id)
            present = list(connection.scalars(oldest_first.where(TAKES_PART)))
            gone = list(connection.scalars(oldest_first.where(~TAKES_PART)))
        try:
            before, seen = warehouse.read(old, _SCHEMA), json.loads(old[0].built_from or "[]") if old else []
        except StorageError:
            before, seen = _SCHEMA.to_frame(), []
        parts, inputs = [_SCHEMA.to_frame()], []
        for day, files in sorted(by_day.items()):
            names = sorted(file.name for file in files) + gone
            inputs.append(hashlib.sha256(" ".join(names).encode()).hexdigest()[:16])
            if inputs[-1] in seen:
                parts.append(before.filter(day=day))
            elif len(present) > 1:
                draft.outcome.rows_read += sum(file.row_count for file in files)
                parts += _of_day(warehouse, day, files, present)
        table = pl.concat(parts).sort("agent_id", "receipt_id")
        file = draft.write(COPIED_CALLS.name, table, built_from=json.dumps(inputs))
        draft.check(COPIED_CALLS.name, checks.SCHEMA, checks.wrong_columns(warehouse, file, _SCHEMA))
        return draft.publish(old)


def _of_day(warehouse: Warehouse, day: date, files: list[LakeFile], present: list[str]) -> list[pl.DataFrame]:
    """A call counts for the newest of its agents: the older identity is usually the one that was lost."""

    def calls(file: LakeFile) -> pl.DataFrame:
        rows = warehouse.read([file], SCHEMA, where=~pl.col("is_turn"), columns=_READ)
        return rows.select("agent_id", "receipt_id", call=_CALL)

    # Of the whole day, only 8 bytes for each call are held at once.
    everything = pl.concat(calls(file)["call"] for file in files)
    repeated = everything.filter(everything.is_duplicated())
    if repeated.is_empty():
        return []
    copies = (
        pl.concat(calls(file).filter(pl.col("call").is_in(repeated.implode())) for file in files)
        .join(pl.DataFrame({"agent_id": present}).with_row_index("age"), on="agent_id")
        .sort("age")
        .with_columns(day=day, counted_for=pl.last("agent_id").over("call", "receipt_id"))
    )
    return [copies.filter(pl.col("agent_id") != pl.col("counted_for")).select(_SCHEMA.names())]
