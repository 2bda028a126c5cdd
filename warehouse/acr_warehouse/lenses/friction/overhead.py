"""Friction's hidden costs: failed calls, retries and queueing in chains."""

from acr_sdk.answers.friction import Chains, RetriedTarget, Retries, ShadowTax
from acr_warehouse.lenses.definition import count, grouped, ms, ranked, ratio, total
from acr_warehouse.lenses.shared.money import total_usd
from acr_warehouse.lenses.shared.totals import Totals
from acr_warehouse.receipts.times.sequels import RETRY_WINDOW_MS
from acr_warehouse.storage.engine import Row

_LISTED = 5


def shadow_tax(calls: Row) -> ShadowTax:
    spent = calls["wall_ms"]
    failed = ms(calls["failed_wall_ms"]) if calls["failure_count"] or spent is None else 0
    retried, queued = ms(calls["success_retry_ms"]), ms(calls["chain_queue_ms"])
    tax = total([failed, retried, queued])
    return {
        "failed_call_ms": failed,
        "retry_ms": retried,
        "chain_queue_ms": queued,
        "total_ms": tax,
        "percentage_of_wait": ratio(tax, spent),
    }


def retries(totals: Totals, failure_costs: list[Row]) -> Retries:
    inferred = [
        {**row, "retry_count": row["retried_count"], "wasted_ms": row["retried_ms"]}
        for row in totals.targets.values()
        if row["retried_count"]
    ]
    reported = [
        {**row, "wasted_ms": row["retry_ms"]} for row in totals.targets.values() if row["retry_count"]
    ]
    targets: list[RetriedTarget] = []
    for target, rows in grouped([*reported, *inferred], "target_system_id").items():
        times, wasted = count(rows, "retry_count"), total(row["wasted_ms"] for row in rows)
        targets.append(
            {
                "target_system_id": target,
                "retry_count": times,
                "avg_duration_ms": ms(ratio(wasted, times)),
                "wasted_ms": wasted,
            }
        )
    guessed = totals.whole["retried_count"]
    return {
        "explicit_retries": totals.whole["retry_count"],
        "implicit_retries": guessed,
        "implicit_retries_are_inferred": True,
        "total_retries": total([totals.whole["retry_count"], guessed]),
        "total_wasted_ms": total(target["wasted_ms"] for target in targets),
        "cost_usd": total_usd(failure_costs, "retried_usd"),
        "detection_window_seconds": RETRY_WINDOW_MS // 1000,
        "top_retry_targets": ranked(targets, by="wasted_ms", name="target_system_id")[:_LISTED],
    }


def chains(patterns: list[Row]) -> Chains | None:
    if not patterns:
        return None
    chain_count = count(patterns, "frequency")
    return {
        "chain_count": chain_count,
        "avg_chain_length": ratio(
            sum(len(row["pattern"]) * row["frequency"] for row in patterns), chain_count
        ),
        "total_chain_overhead_ms": total(row["queue_ms"] for row in patterns),
        "top_patterns": [
            {
                "pattern": row["pattern"],
                "frequency": row["frequency"],
                "avg_overhead_ms": ms(ratio(row["queue_ms"], row["frequency"])),
            }
            for row in patterns[:_LISTED]
        ],
    }
