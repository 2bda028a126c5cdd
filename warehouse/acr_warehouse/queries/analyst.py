"""Ad hoc SQL over the tables, by their asset names."""

import re
from collections.abc import Callable
from contextlib import ExitStack

import duckdb
import polars as pl

from acr_warehouse.catalog import files as datasets
from acr_warehouse.catalog.agents import list_agents
from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.lenses.views import VIEWS
from acr_warehouse.receipts.columns import CALL_TIMES
from acr_warehouse.receipts.current import read_rows
from acr_warehouse.receipts.fields import CALL_FIELDS, SCHEMA
from acr_warehouse.recovery.repair import reconciled, recovering
from acr_warehouse.rollups.shown import ARCHIVED_TABLES, archived_table, stored_table
from acr_warehouse.rollups.tables import FACTS
from acr_warehouse.storage.engine import Session
from acr_warehouse.storage.warehouse import Warehouse

_TIMED = {"calls", "turns"}
_PENDING = (datasets.LANDING, datasets.STAGED)


def run_sql(warehouse: Warehouse, text: str) -> pl.DataFrame:
    """`receipts`, `calls` and `turns` include what has only just landed; the rest is as last built."""
    return recovering(reconciled(warehouse), lambda: _run(warehouse, text))


def _run(warehouse: Warehouse, text: str) -> pl.DataFrame:
    live = warehouse.live_files()
    tables = sorted(
        {"receipts", *_TIMED, *ARCHIVED_TABLES, *FACTS, *VIEWS, *(file.dataset for file in live)}
        - set(_PENDING)
    )
    if re.fullmatch(r"\s*show\s+tables[\s;]*", text, re.IGNORECASE):
        # DuckDB's own list would have the relations that these are made from.
        return pl.DataFrame({"name": tables})
    words = set(re.findall(r"\w+", text.lower()))
    # A statement that lists tables needs them all; any other, only those that it names.
    used = set(tables) if words & {"show", "information_schema"} else words & set(tables)
    read: list[LakeFile] = []
    with ExitStack() as held, warehouse.engine.session() as session:

        def define_files(name: str, files: list[LakeFile]) -> None:
            read.extend(files)
            paths = held.enter_context(warehouse.opened(files))
            relation = session.cursor.read_parquet(paths, union_by_name=True, hive_partitioning=False)
            session.cursor.register(name, relation)

        if "receipts" in used:
            _define_receipts(warehouse, session, live, define_files)
        if used & _TIMED:
            _define_timed(warehouse, session)
        for name in used - {"receipts", *_TIMED}:
            if name in FACTS:
                read.extend(file for file in live if file.dataset == name)
                session.cursor.register(name, stored_table(warehouse, session, FACTS[name], held))
            elif name in ARCHIVED_TABLES:
                session.add_frame(name, archived_table(warehouse, ARCHIVED_TABLES[name], live))
            elif name in VIEWS:
                session.add_frame(name, VIEWS[name].rows(warehouse))
            else:
                define_files(name, [file for file in live if file.dataset == name])
        try:
            # A statement that is not a query has no result.
            result = session.cursor.sql(text) if text.strip(" \n;") else None
            return pl.DataFrame() if result is None else _as_frame(result)
        except duckdb.CatalogException as error:
            cause = str(error).partition("\n")[0]
            raise InvalidQueryError(f"{cause}\nTables: {', '.join(tables)}.") from None
        except (duckdb.ParserException, duckdb.BinderException) as error:
            raise InvalidQueryError(str(error)) from None
        except duckdb.Error as error:
            raise warehouse.put_aside_lost(read) or InvalidQueryError(str(error)) from None


def _as_frame(result: duckdb.DuckDBPyRelation) -> pl.DataFrame:
    """Polars has no type for DuckDB's intervals, so they come as text."""
    if any(kind.id == "interval" for kind in result.types):
        cells = (
            f"#{place}{'::varchar' * (kind.id == 'interval')} as {_quoted(name)}"
            for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1)
        )
        result = result.project(", ".join(cells))
    frame: pl.DataFrame = result.pl()
    return frame


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _define_receipts(
    warehouse: Warehouse,
    session: Session,
    live: list[LakeFile],
    define_files: Callable[[str, list[LakeFile]], None],
) -> None:
    """Stored files are read in place; only agents with rows still landing are merged in memory."""
    pending = [file for file in live if file.dataset in _PENDING]
    unsettled = set(warehouse.read(pending, SCHEMA, columns=["agent_id"])["agent_id"].unique())
    with warehouse.catalog.read() as connection:
        agents = list_agents(connection)
    merged = read_rows(warehouse, [agent for agent in agents if agent.agent_id in unsettled])
    session.add_frame("_merged", merged.select(SCHEMA.names()))
    rows = "from _merged"
    if stored := [file for file in live if file.dataset == datasets.RECEIPTS]:
        settled = [agent.agent_id for agent in agents if agent.agent_id not in unsettled]
        session.add_frame("_settled", pl.DataFrame({"agent_id": settled}, {"agent_id": pl.String}))
        define_files("_stored", stored)
        rows += " union all by name select _stored.* from _stored semi join _settled using (agent_id)"
    columns = ", ".join(field.name for field in CALL_FIELDS)
    session.cursor.execute(f"create temp view receipts as select {columns} from ({rows}) where not is_turn")


def _define_timed(warehouse: Warehouse, session: Session) -> None:
    with warehouse.catalog.read() as connection:
        agents = list_agents(connection)
    rows = read_rows(warehouse, agents)
    session.add_frame("stored_rows", rows)
    calls = rows.filter(~pl.col("is_turn"))
    session.add_frame("calls", calls.select(*(field.name for field in CALL_FIELDS), *CALL_TIMES))
    session.add_view("turns")
