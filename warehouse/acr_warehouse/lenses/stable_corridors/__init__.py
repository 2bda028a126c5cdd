"""Stable corridors: what never fails and always takes about as long."""

import polars as pl

from acr_sdk.answers.setup import Corridor, Corridors
from acr_sdk.contracts.targets import system_type
from acr_warehouse.lenses.definition import Evidence, Lens, insufficient, lacking, ms, no_calls
from acr_warehouse.receipts.columns import receipt_columns
from acr_warehouse.storage.columns import Column
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.step import Table

_LEAST_MEASURED = 10
_MOST_VARIATION = 0.5

TABLE = Table(
    "corridor_stability",
    f"One row for each agent and target or operation with {_LEAST_MEASURED} measured calls in 7 days.",
    (
        *receipt_columns("agent_id", "target_system_id"),
        Column("operation", pl.String(), "The operation; null for the whole target."),
        Column("interaction_count", pl.Int64(), "Calls."),
        Column("measured_count", pl.Int64(), "Calls with a measured duration."),
        Column("failure_count", pl.Int64(), "Visible failures."),
        Column("anomaly_count", pl.Int64(), "Calls flagged as anomalous."),
        Column("median_duration_ms", pl.Float64(), "Median of the measured durations."),
        Column("stddev_duration_ms", pl.Float64(), "Their sample standard deviation."),
        Column("coefficient_of_variation", pl.Float64(), "Standard deviation over median."),
        Column("is_stable", pl.Boolean(), f"No failure, no anomaly, and variation under {_MOST_VARIATION}."),
    ),
)


def assemble(evidence: Evidence) -> Corridors:
    candidates = evidence.rows[TABLE.name]
    stable = [row for row in candidates if row["is_stable"]]
    matches = [_corridor(row) for row in stable if row["operation"] is None]
    body: Corridors = {
        "state": "real",
        "filter_applied": {
            "min_receipts": _LEAST_MEASURED,
            "failure_count": 0,
            "anomaly_count": 0,
            "max_coefficient_of_variation": _MOST_VARIATION,
        },
        "candidate_count": sum(row["operation"] is None for row in candidates),
        "match_count": len(matches),
        "matches": matches,
        "stable_operations": [
            {**_corridor(row), "operation": row["operation"]} for row in stable if row["operation"]
        ],
        "unstable_targets": [
            _corridor(row) for row in candidates if not (row["is_stable"] or row["operation"])
        ],
    }
    if candidates:
        return body
    too_few = insufficient(
        f"No target has {_LEAST_MEASURED} measured calls in this window. Widen the scope, or capture with "
        "hooks or the proxy: transcripts rarely hold a measured duration."
    )
    return lacking(body, too_few if evidence.rows["totals"] else no_calls(evidence))


def _corridor(row: Row) -> Corridor:
    return {
        "target": row["target_system_id"],
        "target_type": system_type(row["target_system_id"]),
        "interaction_count": row["interaction_count"],
        "failure_count": row["failure_count"],
        "anomaly_count": row["anomaly_count"],
        "median_duration_ms": ms(row["median_duration_ms"]),
        "stddev_duration_ms": ms(row["stddev_duration_ms"]),
        "coefficient_of_variation": row["coefficient_of_variation"],
    }


LENS = Lens(
    name="stable-corridors",
    description="Targets and operations that never fail and whose duration varies little.",
    queries=(TABLE.name, "totals"),
    assemble=assemble,
    limits={"matches": 50, "stable_operations": 50, "unstable_targets": 10},
    values=lambda query, window: {"least_measured": _LEAST_MEASURED, "most_variation": _MOST_VARIATION},
    published=(TABLE,),
    first_format_note="",
)
