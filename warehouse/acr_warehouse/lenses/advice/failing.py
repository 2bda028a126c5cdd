"""Advice on an operation that keeps failing and being retried."""

from acr_sdk.contracts.formatting import counted, duration, percent
from acr_warehouse.lenses.advice.item import Findings, Item, NotChecked, call_name
from acr_warehouse.lenses.definition import Evidence, ms, total
from acr_warehouse.lenses.shared.totals import Totals

_LEAST_FAILURES, _LEAST_RETRIES, _LEAST_SHARE = 3, 2, 0.15
_ACTIONS = {
    "platform:bash": "If the cause repeats, fix it, or put the working command in the agent's instructions.",
    "platform": "See what the failures share, and tell the agent in its instructions how to avoid it.",
    "mcp": "Check the server's credentials and version, and the arguments that the agent gives this tool.",
}
_ELSE = "Check its credentials, limits and timeouts, or give the agent another way."


def failing_operations(evidence: Evidence, totals: Totals) -> Findings:
    if not totals.whole["completed_count"]:
        yield NotChecked("No call has a known outcome.")
    inferred = {
        (r["target_system_id"], r["operation"]): r["retry_count"] for r in evidence.rows["inferred_retries"]
    }
    for row in totals.operations:
        target, operation, failures = row["target_system_id"], row["operation"], row["failure_count"]
        reported, guessed = row["retry_count"] or 0, inferred.get((target, operation), 0)
        # A reported retry stands for an attempt that failed and left no receipt.
        failed, attempts = failures + reported, row["completed_count"] + reported
        if failed < max(_LEAST_FAILURES, _LEAST_SHARE * attempts) or reported + guessed < _LEAST_RETRIES:
            continue
        kinds = {"reported retry": reported, "inferred retry": guessed}
        retries = " and ".join(counted(n, kind) for kind, n in kinds.items() if n)
        lost_ms = totals.at_most_its_time(target, operation, total([row["failed_wall_ms"], row["retry_ms"]]))
        is_upper_bound = bool(row["failed_gap_count"] or (reported and row["gap_count"]))
        tries = f"{failed:,} of {attempts:,} tries failed ({percent(failed / attempts)})"
        took = "" if lost_ms is None else f" and took {duration(lost_ms, is_upper_bound)}"
        yield Item(
            title=f"{call_name(target, operation)} keeps failing and being retried",
            evidence=f"{tries}{took}; {retries}.",
            action=_ACTIONS.get(target) or _ACTIONS.get(target.partition(":")[0], _ELSE),
            figures={
                "attempt_count": attempts,
                "failure_count": failures,
                "reported_retries": row["retry_count"],
                "inferred_retries": guessed,
                "failed_ms": ms(row["failed_ms"]),
            },
            target=target,
            operation=operation,
            time_saved_ms=lost_ms,
            is_upper_bound=is_upper_bound,
        )
