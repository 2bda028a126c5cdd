"""Makes each step's tables into assets, with their columns, checks and freshness."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any, cast

import dagster as dg

from acr_pipelines.defs import observed
from acr_pipelines.defs.days import DAY_ROWS, DAYS, count_days, rows_by_day
from acr_pipelines.defs.work import QUIET, RUN_TAG, Report, added, columns_of, conclude, describe, do_work
from acr_pipelines.steps import STEPS
from acr_warehouse.catalog.files import LANDING
from acr_warehouse.receipts.columns import receipt_columns
from acr_warehouse.receipts.fields import FIELDS
from acr_warehouse.storage.step import DAILY, Step, Table
from acr_warehouse.storage.warehouse import Warehouse

PIPELINE, BACKFILL = "pipeline", "backfill"
LANDED = Table(
    LANDING,
    "One row for each copy of a call or turn that the API has acknowledged, until it is staged.",
    tuple(receipt_columns(*(field.name for field in FIELDS))),
)
# By Dagster's own versions, a new receipt would outdate every older day, and each table that is meant to
# be built only daily. So staleness is the sensor's to find, and lateness the freshness policies' to show.
_VERSION = dg.DataVersion("1")
_RESOURCES = {"warehouse"}


def asset_steps() -> list[Step]:
    """A step that is turned off has no asset, which would always be missing."""
    return [step for step in STEPS if step.is_enabled() and not step.is_chore]


def keys_of(steps: Iterable[Step]) -> list[dg.AssetKey]:
    return [dg.AssetKey(table.name) for step in steps for table in step.tables]


def assets(parts: int = 1) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    """With several `parts`, a sharded step is that many ops, which different workers can take."""
    landing = dg.AssetSpec(
        LANDING, group_name="receipts", description=LANDED.description, metadata=columns_of(LANDED)
    )
    return [landing, observed.assets(), *(_assets_of(step, parts) for step in asset_steps())]


def jobs() -> list[Any]:
    def job(name: str, description: str, steps: list[Step]) -> Any:
        selection = dg.AssetSelection.assets(*keys_of(steps))
        return dg.define_asset_job(name, selection, description=description, tags=RUN_TAG, config=QUIET)

    return [
        job(PIPELINE, "Every table. The sensor launches the parts that have work.", asset_steps()),
        job(BACKFILL, "Builds a range of days again.", [step for step in asset_steps() if step.is_daily]),
    ]


def _assets_of(step: Step, parts: int) -> dg.AssetsDefinition:
    options: dict[str, Any] = {
        "name": f"build_{step.name}",
        "group_name": step.group,
        "ins": {name: dg.AssetIn(name, dagster_type=dg.Nothing) for name in step.after},
        "outs": {
            table.name: dg.AssetOut(
                dagster_type=dg.Nothing,
                is_required=False,
                description=table.description,
                metadata=columns_of(table),
            )
            for table in step.tables
        },
        "check_specs": [
            dg.AssetCheckSpec(name, asset=table.name, description=description, blocking=True)
            for table in step.tables
            for name, description in table.checks.items()
        ],
        "partitions_def": DAYS if step.is_daily else None,
        "backfill_policy": dg.BackfillPolicy.single_run() if step.is_daily else None,
        "can_subset": True,
    }
    assets = _spread(step, parts, options) if step.is_sharded and parts > 1 else _whole(step, options)
    policies = {dg.AssetKey(table.name): _freshness(step, table) for table in step.tables}
    return assets.map_asset_specs(lambda spec: spec.replace_attributes(freshness_policy=policies[spec.key]))


def _freshness(step: Step, table: Table) -> dg.FreshnessPolicy | None:
    """The limits of `/health`. On a quiet network, the sensor builds a daily table's last day once a day."""
    if not (table.is_public or table.is_daily):
        return None
    interval, slack = (
        timedelta(minutes=DAILY if table.is_daily else step.every_minutes),
        timedelta(minutes=15),
    )
    return dg.FreshnessPolicy.time_window(fail_window=4 * interval + slack, warn_window=2 * interval + slack)


def _whole(step: Step, options: dict[str, Any]) -> dg.AssetsDefinition:
    @dg.multi_asset(**options, required_resource_keys=_RESOURCES)
    def build(context: dg.OpExecutionContext) -> Iterator[Any]:
        if LANDING in step.after and (landed := describe(context.resources.warehouse, LANDED))["files"]:
            # The API never imports Dagster, so what it wrote is reported by the step that takes it.
            context.log_event(dg.AssetMaterialization(LANDING, metadata=landed))
        yield from _results(context, step, do_work(context, step, _selected(context)))

    return build


def _spread(step: Step, parts: int, options: dict[str, Any]) -> dg.AssetsDefinition:
    def share(part: int) -> dg.OpDefinition:
        ins = {name: dg.In(dg.Nothing) for name in step.after}

        @dg.op(
            name=f"{step.name}_part_{part}",
            ins=ins,
            out=dg.Out(dg.Nothing),
            required_resource_keys=_RESOURCES,
        )
        def work(context: dg.OpExecutionContext) -> None:
            report = do_work(context, step, tables := _selected(context), part, parts)
            # Through the event log, which is the one thing that Dagster's workers already share.
            facts: dict[str, Any] = {"part": part, "report": dg.MetadataValue.json(report)}
            context.log_event(dg.AssetObservation(tables[0], metadata=facts))

        return work

    names = [*options["outs"], *(spec.get_python_identifier() for spec in options["check_specs"])]

    @dg.op(
        name=f"{step.name}_finish",
        ins={"parts": dg.In(dg.Nothing)},
        out={name: dg.Out(dg.Nothing, is_required=False) for name in names},
        required_resource_keys=_RESOURCES,
    )
    def finish(context: dg.OpExecutionContext) -> Iterator[Any]:
        # A run that is executed again from its failure has only the parts that failed.
        runs = {context.run_id, context.run.parent_run_id, context.run.root_run_id}
        seen = context.instance.fetch_observations(dg.AssetKey(_selected(context)[0]), limit=100 * parts)
        facts = [
            r.asset_observation.metadata for r in seen.records if r.run_id in runs and r.asset_observation
        ]
        reports = {each["part"].value: cast(Report, each["report"].value) for each in reversed(facts)}
        yield from _results(context, step, added([*reports.values()]))

    @dg.graph_multi_asset(**options)
    def build(**upstream: Any) -> dict[str, Any]:
        outputs = finish(parts=[share(part)(**upstream) for part in range(parts)])
        # An op with one output returns it bare.
        return dict(zip(names, outputs if len(names) > 1 else [outputs], strict=True))

    return build


def _selected(context: dg.OpExecutionContext) -> list[str]:
    """A check runs on what is being written, so to select one is to select its table."""
    keys = {*context.selected_asset_keys, *(check.asset_key for check in context.selected_asset_check_keys)}
    return sorted(key.to_user_string() for key in keys)


def _results(context: dg.OpExecutionContext, step: Step, report: Report) -> Iterator[Any]:
    """The tables that were written, and the checks that ran."""
    warehouse: Warehouse = context.resources.warehouse
    failure = conclude(warehouse, step, report)
    for table in () if failure else step.tables:
        if step.is_divisible and table.name not in _selected(context):
            continue
        written = report["rows_written"].get(table.name, 0)
        facts = {"rows_read": report["rows_read"], "rows_written": written, **describe(warehouse, table)}
        rows = rows_by_day(warehouse, table.name) if table.is_daily else {}
        days: Sequence[Any] = context.partition_keys if table.is_daily else []
        if dg.AssetKey(table.name) in context.selected_asset_keys:
            count_days(table.name, days, rows)
            yield dg.Output(None, table.name, facts | ({DAY_ROWS: 0} if days else {}), data_version=_VERSION)
        else:
            # It was not asked for, but had to be written with what was.
            version = {"dagster/data_version": _VERSION.value}
            for day in days or [None]:
                count = {DAY_ROWS: rows.get(date.fromisoformat(day), 0)} if day else {}
                yield dg.AssetMaterialization(table.name, None, facts | count, day, version)
    for check in sorted(context.selected_asset_check_keys):
        offenders = report["offenders"].get(f"{check.asset_key.to_user_string()}/{check.name}")
        if offenders is not None:
            yield dg.AssetCheckResult(
                asset_key=check.asset_key,
                check_name=check.name,
                passed=not offenders,
                metadata={"offending_rows": offenders},
            )
    if failure:
        raise failure
