"""Compensation: the sequences of calls that an agent repeats, above all after a failure."""

from dataclasses import replace
from math import log2

import polars as pl

from acr_sdk.answers.trouble import Compensation, RepeatedChain
from acr_warehouse.lenses.definition import (
    Evidence,
    Lens,
    count,
    insufficient,
    lacking,
    ms,
    no_calls,
    ratio,
)
from acr_warehouse.lenses.query import LensQuery, one_of
from acr_warehouse.lenses.shared.comparison import enrich_compensation
from acr_warehouse.receipts.columns import receipt_columns
from acr_warehouse.storage.columns import Column
from acr_warehouse.storage.step import Table

_WINDOWS = ("day", "week")

TABLE = Table(
    "chain_patterns",
    "One row for each agent and sequence of calls in the last 7 days.",
    (
        *receipt_columns("agent_id"),
        Column("pattern_hash", pl.String(), "SHA-256 of `chain_pattern` as compact JSON."),
        Column("chain_pattern", pl.List(pl.String), "The targets, in order."),
        Column("operations", pl.List(pl.String), "The operation of each step; null in a declared chain."),
        Column("is_inferred", pl.Boolean(), "It is what followed a failure, not a caller's chain_id."),
        Column("frequency", pl.Int64(), "Chains with this pattern."),
        Column(
            "recovered_count",
            pl.Int64(),
            "Inferred chains that ended with the failed operation working. Null if that is `other`.",
        ),
        Column("avg_overhead_ms", pl.Float64(), "Mean time from the first start to the last end."),
    ),
)


def prepare(query: LensQuery) -> LensQuery:
    window = query.extra.get("window")
    one_of("window", window, _WINDOWS)
    return replace(query, scope=query.scope or window, extra={})


def assemble(evidence: Evidence) -> Compensation:
    rows = evidence.rows[TABLE.name]
    chain_count = count(rows, "frequency")
    patterns: list[RepeatedChain] = [
        {
            "pattern_hash": row["pattern_hash"],
            "chain_pattern": row["chain_pattern"],
            "operations": row["operations"],
            "is_inferred": row["is_inferred"],
            "frequency": row["frequency"],
            "recovered_count": row["recovered_count"],
            "avg_overhead_ms": ms(row["avg_overhead_ms"]),
            "share_of_chains": ratio(row["frequency"], chain_count),
            "fleet_agent_count": None,
            "fleet_total_frequency": None,
        }
        for row in rows
    ]
    inferred = [row for row in rows if row["is_inferred"]]
    judged = [row for row in inferred if row["recovered_count"] is not None]
    body: Compensation = {
        "state": "real",
        "summary": {
            "total_chains": chain_count,
            "inferred_chains": count(inferred, "frequency"),
            "recovered_chains": count(judged, "recovered_count"),
            "judged_chains": count(judged, "frequency"),
            "distinct_patterns": len(rows),
            "agent_stability": _stability([row["frequency"] / chain_count for row in rows]),
        },
        "patterns": patterns,
    }
    if rows:
        return body
    nothing = insufficient(
        "No call in this window followed a failure or is in a chain. Widen the scope, or send `chain_id`."
    )
    return lacking(body, nothing if evidence.rows["totals"] else no_calls(evidence))


def _stability(shares: list[float]) -> float | None:
    """1 when one pattern is all there is, 0 when all are equally common."""
    if len(shares) < 2:
        return 1 if shares else None
    return max(0, round(1 + sum(share * log2(share) for share in shares) / log2(len(shares)), 6))


LENS = Lens(
    name="compensation",
    description="What the agent does after a failure, and the chains of calls that it repeats.",
    queries=(TABLE.name, "totals"),
    assemble=assemble,
    enrich=enrich_compensation,
    default_scope="week",
    limits={"patterns": 20},
    parameters={"window": f"Another name for scope: {' or '.join(_WINDOWS)}."},
    prepare=prepare,
    published=(TABLE,),
)
