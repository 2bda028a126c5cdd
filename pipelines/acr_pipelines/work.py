"""Does a step's work inside a Dagster op, and tells Dagster what came of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, TypedDict

import dagster as dg

from acr_warehouse.catalog.files import LakeFile
from acr_warehouse.catalog.jobs.heartbeats import forget_heartbeat
from acr_warehouse.clock import ONE_DAY, now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.steps.running import FAILED_CHECKS_FILE, beat, run_step
from acr_warehouse.storage.step import Step, Table
from acr_warehouse.storage.warehouse import Warehouse

CHANGED_DAYS_TAG = "acr/changed_days"
_PREVIEW_ROWS = 10


class Report(TypedDict):
    """An outcome without its private rows, as it can pass through Dagster's event log."""

    started_ms: int
    rows_read: int
    rows_written: dict[str, int]
    days: list[str]
    # For each "table/check" that ran, how many offending rows were kept.
    offenders: dict[str, int]


def do_work(context: dg.OpExecutionContext, step: Step, part: int = 0, parts: int = 1) -> Report:
    warehouse: Warehouse = context.resources.warehouse
    started = now_ms()
    if not step.is_enabled():
        context.log.info(f"{step.name} is turned off.")
        return Report(started_ms=started, rows_read=0, rows_written={}, days=[], offenders={})
    try:
        days = _days_asked(context)
        outcome = run_step(warehouse, step, days=days, again=bool(days), part=part, parts=parts)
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


def conclude(context: dg.OpExecutionContext, step: Step, reports: Sequence[Report]) -> Iterator[Any]:
    """Writes the heartbeat, and yields each selected table's materialization and checks."""
    warehouse: Warehouse = context.resources.warehouse
    written: Counter[str] = Counter()
    offenders: Counter[str] = Counter()
    for report in reports:
        written.update(report["rows_written"])
        offenders.update(report["offenders"])
    failed = ", ".join(sorted(+offenders))
    if step.is_enabled():
        started = min((report["started_ms"] for report in reports), default=now_ms())
        beat(warehouse, step, started, written.total(), f"check {failed}" if failed else None)
    else:
        with warehouse.catalog.write() as connection:
            forget_heartbeat(connection, step.name)

    days = {day for report in reports for day in report["days"]}
    rows_read = sum(report["rows_read"] for report in reports)
    for table in step.tables:
        if table.name in context.selected_output_names and not failed:
            metadata = {"rows_read": rows_read, "rows_written": written[table.name]}
            files = warehouse.live_files(table.name)
            if table.is_daily:
                _mark_days(context, table, files, days)
            yield dg.Output(None, table.name, metadata | _describe(warehouse, table, files))
    for table in step.tables:
        for name in table.checks:
            if dg.AssetCheckKey(dg.AssetKey(table.name), name) in context.selected_asset_check_keys:
                yield _check_result(table, name, offenders)
    if failed:
        raise dg.Failure(
            f"Nothing that failed {failed} was published. The rows are in {FAILED_CHECKS_FILE} in ACR_HOME."
        )


def _days_asked(context: dg.OpExecutionContext) -> list[date]:
    """The days that somebody chose, in the UI or for a backfill."""
    if CHANGED_DAYS_TAG in context.run_tags or not (
        context.has_partition_key or context.has_partition_key_range
    ):
        return []
    first, last = map(date.fromisoformat, context.partition_key_range)
    return [first + ONE_DAY * offset for offset in range((last - first).days + 1)]


def _mark_days(context: dg.OpExecutionContext, table: Table, files: list[LakeFile], days: set[str]) -> None:
    """Dagster marks the partitions that the run named. New data may also have come for others."""
    named = set(map(str, _days_asked(context))) or {context.run_tags.get("dagster/partition", "")}
    for day in sorted(days - named):
        metadata = {"dagster/partition_row_count": sum(f.row_count for f in files if str(f.day) == day)}
        context.log_event(dg.AssetMaterialization(table.name, partition=day, metadata=metadata))


def _describe(warehouse: Warehouse, table: Table, files: list[LakeFile]) -> dict[str, Any]:
    if not files:
        return {}
    facts: dict[str, Any] = {
        "dagster/row_count": sum(file.row_count for file in files),
        "files": len(files),
        "bytes": sum(file.byte_count for file in files),
    }
    if table.is_public and files[0].row_count:
        head = warehouse.read(files[:1]).head(_PREVIEW_ROWS)
        records = [dg.TableRecord({name: str(cell) for name, cell in row.items()}) for row in head.to_dicts()]
        facts["preview"] = dg.MetadataValue.table(
            records, dg.TableSchema([*map(dg.TableColumn, head.columns)])
        )
    return facts


def _check_result(table: Table, name: str, offenders: Counter[str]) -> dg.AssetCheckResult:
    key = f"{table.name}/{name}"
    return dg.AssetCheckResult(
        asset_key=table.name,
        check_name=name,
        passed=not offenders[key],
        # Only files that passed are ever live, so with nothing new the last result stands.
        description=None if key in offenders else "Nothing new was written.",
        metadata={"offending_rows": offenders[key]},
    )
