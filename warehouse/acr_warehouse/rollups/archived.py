"""The facts of days whose receipts are gone.

Such a day is always the same three files, which recovery and erasure know. So each fact table but the
summaries and the sessions is a column of `archived_sessions`, and an agent's first row holds all its rows.
"""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from acr_warehouse.catalog.files import ARCHIVED_SESSIONS, ARCHIVED_SUMMARIES, LakeFile
from acr_warehouse.receipts.columns import LATE_CLAIMS
from acr_warehouse.rollups import first_format
from acr_warehouse.rollups.tables import FACTS, SESSIONS, SUMMARIES, FactTable
from acr_warehouse.storage.columns import Column, schema_of, with_columns_of
from acr_warehouse.storage.warehouse import Warehouse

_NESTED = {
    table: Column(
        table.name,
        pl.List(pl.Struct({name: dtype for name, dtype in table.schema.items() if name != "agent_id"})),
        f"In one row of each agent: its rows of `{table.name}`.",
    )
    for table in FACTS.values()
    if table not in (SUMMARIES, SESSIONS)
}
SESSION_COLUMNS = (*SESSIONS.columns, LATE_CLAIMS, *_NESTED.values())
SESSIONS_SCHEMA = schema_of(SESSION_COLUMNS)


def read_archive(
    warehouse: Warehouse,
    files: Sequence[LakeFile],
    where: pl.Expr | None = None,
    tables: Collection[FactTable] = FACTS.values(),
) -> dict[FactTable, pl.DataFrame]:
    """The archived rows among some files: of these tables, and always the summaries and the sessions."""
    nested = [table for table in tables if table in _NESTED]
    summaries, sessions = read_files(warehouse, files, where, nested)
    found = {SUMMARIES: summaries, SESSIONS: sessions[SESSIONS.schema.names()]}
    for table in nested:
        rows = sessions.select("agent_id", table.name).drop_nulls().explode(table.name).unnest(table.name)
        found[table] = rows[table.schema.names()]
    return found


def read_files(
    warehouse: Warehouse,
    files: Sequence[LakeFile],
    where: pl.Expr | None = None,
    nested: Collection[FactTable] = _NESTED.keys(),
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`archived_summaries` and `archived_sessions`, in today's format."""
    schema = schema_of((*SESSIONS.columns, LATE_CLAIMS, *(_NESTED[table] for table in nested)))
    summaries, sessions = (
        warehouse.read([file for file in files if file.dataset == name], pl.Schema(any_format), where=where)
        for name, any_format in (
            (ARCHIVED_SUMMARIES, {**SUMMARIES.schema, **first_format.HISTOGRAMS}),
            (ARCHIVED_SESSIONS, {**schema, **first_format.REACHES}),
        )
    )
    is_old = pl.col("away_ms").is_null()
    if sessions.select(is_old.any()).item():
        old = first_format.upgraded(warehouse.engine, summaries.filter(is_old), sessions.filter(is_old))
        summaries = pl.concat([summaries.filter(~is_old), old[SUMMARIES]], how="diagonal_relaxed")
        sessions = pl.concat([sessions.filter(~is_old), with_nested(old)], how="diagonal_relaxed")
    return summaries[SUMMARIES.schema.names()].cast(SUMMARIES.schema), sessions[schema.names()].cast(schema)


def with_nested(facts: Mapping[FactTable, pl.DataFrame]) -> pl.DataFrame:
    """The rows of `archived_sessions` that hold these facts."""
    group = ["agent_id", "day"]
    sessions = facts[SESSIONS].with_columns(is_first=pl.struct(group).is_first_distinct())
    for table in _NESTED.keys() & facts.keys():
        sessions = sessions.drop(table.name, strict=False)
        rows = with_columns_of(table.schema, facts[table]).cast(table.schema)
        nested = (
            rows.select(*group, pl.struct(pl.exclude("agent_id")).alias(table.name)).group_by(group).all()
        )
        sessions = sessions.join(nested.with_columns(is_first=True), on=[*group, "is_first"], how="left")
    return with_columns_of(SESSIONS_SCHEMA, sessions)
