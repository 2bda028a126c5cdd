"""The tables that no run can build: views and the archive. Unobserved, Dagster counts them as missing."""

from collections.abc import Iterator
from typing import Any, cast

import dagster as dg

from acr_pipelines.defs.work import columns_of, describe
from acr_warehouse.lenses.views import VIEWS
from acr_warehouse.steps.retention import ARCHIVE
from acr_warehouse.storage.step import Table
from acr_warehouse.storage.warehouse import Warehouse

_COMPUTED = "A view, computed when a query names it. "
_ARCHIVED = {table.name: table for table in ARCHIVE.tables}


def assets() -> dg.AssetsDefinition:
    views = (
        (Table(name, _COMPUTED + view.description, view.columns), "lenses", view.after)
        for name, view in VIEWS.items()
    )
    specs = [
        dg.AssetSpec(
            table.name,
            deps=after,
            group_name=group,
            description=table.description,
            metadata=columns_of(table),
        )
        for table, group, after in (*views, *((t, ARCHIVE.group, ARCHIVE.after) for t in ARCHIVE.tables))
    ]

    def observe(context: dg.AssetExecutionContext) -> Iterator[dg.ObserveResult]:
        for key in context.selected_asset_keys:
            yield dg.ObserveResult(key, _seen(context.resources.warehouse, key.to_user_string()))

    define = dg.multi_observable_source_asset(
        specs=specs, can_subset=True, required_resource_keys={"warehouse"}
    )
    return cast(dg.AssetsDefinition, define(observe))


def observe_new_tables(instance: dg.DagsterInstance, warehouse: Warehouse) -> None:
    known = set(instance.get_asset_keys())
    for name in (*VIEWS, *_ARCHIVED):
        if dg.AssetKey(name) not in known:
            instance.report_runless_asset_event(dg.AssetObservation(name, metadata=_seen(warehouse, name)))


def _seen(warehouse: Warehouse, name: str) -> dict[str, Any]:
    if name in _ARCHIVED:
        return describe(warehouse, _ARCHIVED[name])
    return {"rows_behind": sum(file.row_count for file in warehouse.live_files(*VIEWS[name].after))}
