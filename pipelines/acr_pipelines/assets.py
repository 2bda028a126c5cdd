"""Makes each step's tables into assets, with their columns and checks."""

from collections.abc import Iterator
from typing import Any, cast

import dagster as dg

from acr_pipelines.work import Report, conclude, do_work
from acr_sdk.contracts.vocabulary import OLDEST_TIMESTAMP_MS
from acr_warehouse.clock import utc_day
from acr_warehouse.storage.step import Step, Table

_RESOURCES = {"warehouse"}


def daily_partitions() -> dg.DailyPartitionsDefinition:
    # Dagster leaves today out by default; tomorrow is there for clocks that run a little ahead.
    return dg.DailyPartitionsDefinition(start_date=str(utc_day(OLDEST_TIMESTAMP_MS)), end_offset=2)


def assets_of(step: Step, parts: int = 1) -> dg.AssetsDefinition:
    """With several `parts`, a sharded step is that many ops, which different workers can take."""
    is_daily = any(table.is_daily for table in step.tables)
    options: dict[str, Any] = {
        "name": f"build_{step.name}",
        "group_name": step.group,
        "ins": {name: dg.AssetIn(name, dagster_type=dg.Nothing) for name in step.after},
        "outs": {table.name: _out(table) for table in step.tables},
        "check_specs": _check_specs(step),
        "partitions_def": daily_partitions() if is_daily else None,
        "backfill_policy": dg.BackfillPolicy.single_run() if is_daily else None,
        "can_subset": True,
    }
    return _spread(step, parts, options) if step.is_sharded and parts > 1 else _whole(step, options)


def _out(table: Table) -> dg.AssetOut:
    columns = [dg.TableColumn(column.name, str(column.dtype), column.description) for column in table.columns]
    return dg.AssetOut(
        dagster_type=dg.Nothing,
        is_required=False,
        description=table.description,
        metadata={"dagster/column_schema": dg.TableSchema(columns)} if columns else None,
    )


def _check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=table.name, description=description, blocking=True)
        for table in step.tables
        for name, description in table.checks.items()
    ]


def _whole(step: Step, options: dict[str, Any]) -> dg.AssetsDefinition:
    @dg.multi_asset(**options, required_resource_keys=_RESOURCES)
    def build(context: dg.OpExecutionContext) -> Iterator[Any]:
        yield from conclude(context, step, [do_work(context, step)])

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
            # Through the event log, which is the one thing that Dagster's workers already share.
            context.add_output_metadata(
                {step.name: dg.MetadataValue.json(do_work(context, step, part, parts))}
            )

        return work

    names = [*options["outs"], *(spec.get_python_identifier() for spec in options["check_specs"])]

    @dg.op(
        name=f"{step.name}_finish",
        ins={"parts": dg.In(dg.Nothing)},
        out={name: dg.Out(dg.Nothing, is_required=False) for name in names},
        required_resource_keys=_RESOURCES,
    )
    def finish(context: dg.OpExecutionContext) -> Iterator[Any]:
        events = context.instance.all_logs(context.run_id, of_type=dg.DagsterEventType.STEP_OUTPUT)
        found = (event.get_dagster_event().step_output_data.metadata.get(step.name) for event in events)
        yield from conclude(context, step, [cast(Report, report.value) for report in found if report])

    @dg.graph_multi_asset(**options)
    def build(**upstream: Any) -> dict[str, Any]:
        outputs = finish(parts=[share(part)(**upstream) for part in range(parts)])
        # An op with one output returns it bare.
        return dict(zip(names, outputs if len(names) > 1 else [outputs], strict=True))

    return build
