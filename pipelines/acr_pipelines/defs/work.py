"""Does a step's work inside a Dagster op, and says what came of it."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, TypedDict

import dagster as dg

from acr_warehouse.catalog.jobs.heartbeats import read_heartbeats
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.steps.running import beat, run_step
from acr_warehouse.storage.checks import FAILED_CHECKS_FILE
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Step, Table
from acr_warehouse.storage.warehouse import Warehouse

RUN_TAG = {"acr/pipeline": "true"}
# The steps that the sensor asked for. A run without this tag was launched by somebody.
STEPS_TAG = "acr/steps"
# Every event is in the run's log. On the console, one run would print hundreds of lines.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_PREVIEW_ROWS = 10


class Report(TypedDict):
    """An outcome without its private rows, as it can pass through Dagster's event log."""

    started_ms: int
    rows_read: int
    rows_written: dict[str, int]
    days: list[str]
    # For each "table/check" that ran, how many offending rows were kept.
    offenders: dict[str, int]


def do_work(
    context: dg.OpExecutionContext,
    step: Step,
    tables: Collection[str] = (),
    part: int = 0,
    parts: int = 1,
) -> Report:
    warehouse: Warehouse = context.resources.warehouse
    started, outcome = now_ms(), Outcome()
    share: dict[str, Any] = {"tables": tables, "part": part, "parts": parts}
    days = set(map(date.fromisoformat, context.partition_keys if step.is_daily else ()))
    try:
        # Dagster marks every day of a run as built, so one that is current is built again. Of a
        # stale day the sensor wants only the stale shards, where a backfill wants them all.
        if stale := days.intersection(step.stale_days(warehouse) if context.has_tag(STEPS_TAG) else ()):
            outcome.add(run_step(warehouse, step, days=stale, **share))
            # The same goes for a table that was current beside one that was not.
            if outcome.rows_written and (current := set(tables) - outcome.rows_written.keys()):
                rest: dict[str, Any] = {**share, "tables": current}
                outcome.add(run_step(warehouse, step, days=stale, again=True, **rest))
        if days - stale or not step.is_daily:
            outcome.add(run_step(warehouse, step, days=days - stale, again=step.is_daily, **share))
    except Exception as error:
        with suppress(StorageError):
            beat(warehouse, step, started, failure=type(error).__name__)
        raise
    return Report(
        started_ms=started,
        rows_read=outcome.rows_read,
        rows_written=dict(outcome.rows_written),
        days=sorted(map(str, outcome.days)),
        offenders={"/".join(check): len(rows) for check, rows in outcome.checks.items()},
    )


def added(reports: Sequence[Report]) -> Report:
    written: Counter[str] = Counter()
    offenders: Counter[str] = Counter()
    for report in reports:
        written.update(report["rows_written"])
        offenders.update(report["offenders"])
    return Report(
        started_ms=min(report["started_ms"] for report in reports),
        rows_read=sum(report["rows_read"] for report in reports),
        rows_written=dict(written),
        days=sorted({day for report in reports for day in report["days"]}),
        offenders=dict(offenders),
    )


def conclude(warehouse: Warehouse, step: Step, report: Report) -> dg.Failure | None:
    """Writes the heartbeat, and returns what to raise if a check failed."""
    failed = ", ".join(sorted(check for check, rows in report["offenders"].items() if rows))
    with warehouse.catalog.read() as connection:
        last = read_heartbeats(connection).get(step.name)
    # One day's success does not make up for another day's failure.
    standing = last.failure if last and last.failure and step.stale_days(warehouse) else None
    written = sum(report["rows_written"].values())
    beat(warehouse, step, report["started_ms"], written, f"check {failed}" if failed else standing)
    why = f"Nothing that failed {failed} was published. The rows are in {FAILED_CHECKS_FILE} in ACR_HOME."
    return dg.Failure(why) if failed else None


def columns_of(table: Table) -> dict[str, Any]:
    columns = [dg.TableColumn(column.name, str(column.dtype), column.description) for column in table.columns]
    return {"dagster/column_schema": dg.TableSchema(columns)} if columns else {}


def describe(warehouse: Warehouse, table: Table) -> dict[str, Any]:
    """The table as it is now. One without columns is in the catalog, and is not counted."""
    if not table.columns:
        return {}
    files = warehouse.live_files(table.name)
    facts: dict[str, Any] = {
        "dagster/row_count": sum(file.row_count for file in files),
        "files": len(files),
        "bytes": sum(file.byte_count for file in files),
    }
    if table.is_public and files and files[0].row_count:
        head = warehouse.read(files[:1]).head(_PREVIEW_ROWS)
        records = [dg.TableRecord({name: str(cell) for name, cell in row.items()}) for row in head.to_dicts()]
        facts["preview"] = dg.MetadataValue.table(
            records, dg.TableSchema([*map(dg.TableColumn, head.columns)])
        )
    return facts
