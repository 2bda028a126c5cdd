"""A session's longest single waits. They come from its calls and turns, which only one session can afford."""

import polars as pl

from acr_sdk.answers.why import LongWait
from acr_sdk.contracts.vocabulary import LONGEST_WAIT_MS
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import ms
from acr_warehouse.lenses.query import Window
from acr_warehouse.rollups.reading import ROWS, Selection, read_facts
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.warehouse import Warehouse

_MOST, _CANDIDATES, _LEAST_MS = 5, 200, 1000
_COLUMNS = ("request_timestamp_ms", "target_system_id", "operation", "error_code", "away_ms")
_OWNED = ("human_ms", "overhead_ms", "model_ms", "hook_ms")
_TIMES = ("tool_start_ms", "tool_ms", "gap_ms", "wait_start_ms", "wait_ms", "wait_kind", *_OWNED)


def longest_waits(warehouse: Warehouse, agent: Agent, window: Window) -> list[LongWait]:
    selection = Selection(window.start_ms, window.until_ms, {"session_id": window.session_id})
    rows = read_facts(warehouse, [agent], [ROWS], selection, {*_COLUMNS, *_TIMES})[ROWS]
    rows = rows.with_columns(owned_ms=pl.sum_horizontal(_OWNED)).sort(
        "request_timestamp_ms", "target_system_id"
    )
    ran = rows.filter(pl.col("tool_ms") >= _LEAST_MS).sort("tool_ms", descending=True, maintain_order=True)
    found = [
        _wait("tool", row, row["tool_start_ms"], row["tool_ms"], None, is_bound=row["gap_ms"] is not None)
        for row in ran.head(_MOST).iter_rows(named=True)
    ]
    waited = rows.filter(pl.col("owned_ms") > 0).sort("wait_ms", descending=True, maintain_order=True)
    batches: list[list[Row]] = []
    for row in waited.head(_CANDIDATES).iter_rows(named=True):
        if batch := next((batch for batch in batches if _is_same_wait(batch[0], row)), None):
            batch.append(row)
        else:
            batches.append([row])
    for batch in batches:
        first, (owned, away) = batch[0], (sum(r[key] or 0 for r in batch) for key in ("owned_ms", "away_ms"))
        is_bound = first["wait_kind"] == "probable_approval"
        owned = min(owned, first["wait_ms"], LONGEST_WAIT_MS) if first["target_system_id"] else owned
        found.append(_wait(first["wait_kind"], first, first["wait_start_ms"], owned, away, is_bound=is_bound))
    found.sort(key=lambda wait: (-(wait["duration_ms"] or 0), wait["started_at"] or ""))
    return [wait for wait in found[:_MOST] if (wait["duration_ms"] or 0) >= _LEAST_MS]


def _is_same_wait(longer: Row, shorter: Row) -> bool:
    """One prompt holds up a whole batch of calls."""
    begins, other = (row["request_timestamp_ms"] + row["wait_start_ms"] for row in (longer, shorter))
    is_inside = begins <= other + shorter["wait_ms"] / 2 <= begins + longer["wait_ms"]
    return bool(is_inside and longer["target_system_id"] and longer["wait_kind"] == shorter["wait_kind"])


def _wait(
    kind: str, row: Row, offset_ms: float | None, length_ms: float, away_ms: float | None, *, is_bound: bool
) -> LongWait:
    return {
        "kind": kind,
        "started_at": iso(round(row["request_timestamp_ms"] + (offset_ms or 0))),
        "duration_ms": ms(length_ms),
        "is_upper_bound": is_bound,
        "away_ms": ms(away_ms or None),
        "target": row["target_system_id"],
        "operation": row["operation"],
        "error_code": row["error_code"],
    }
