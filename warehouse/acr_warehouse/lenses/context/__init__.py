"""Context: which tools fill it, what carrying their results cost, and what starts and expiries add."""

from acr_sdk.answers.cost import Carried, Context
from acr_sdk.contracts.prices import ESTIMATE_NOTE, NO_MESSAGES
from acr_warehouse.lenses.definition import Evidence, Lens, count, grouped, insufficient, lacking, ratio
from acr_warehouse.lenses.shared.money import has_messages, no_usage, total_usd, usd
from acr_warehouse.storage.engine import Row


def assemble(evidence: Evidence) -> Context:
    sessions, expiries = evidence.rows["session_costs"], evidence.rows["context_expiries"]
    tools, starts = evidence.rows["context_tools"], grouped(evidence.rows["context_starts"], "is_all")
    targets = [row for row in tools if row["is_target"]]
    operations = grouped((row for row in tools if row["operation"]), "target_system_id")
    cost, sent = total_usd(sessions, "cost_usd"), sum(row["sent_tokens"] or 0 for row in sessions)

    def carried(rows: list[Row]) -> Carried:
        return {
            "result_count": count(rows, "result_count"),
            "result_bytes": count(rows, "result_bytes"),
            "result_tokens": count(rows, "result_tokens"),
            "largest_tokens": max((row["largest_tokens"] or 0 for row in rows), default=0) or None,
            "carried_tokens": count(rows, "carried_tokens"),
            "share_of_input": ratio(count(rows, "carried_tokens"), sent),
            "carry_cost_usd": total_usd(rows, "carry_usd"),
            "share_of_cost": ratio(total_usd(rows, "carry_usd"), cost),
        }

    body: Context = {
        "state": "real",
        "note": ESTIMATE_NOTE,
        "cost_usd": cost,
        "totals": carried(targets),
        "target_count": len(targets),
        "targets": [
            {
                "target": row["target_system_id"],
                **carried([row]),
                "operations": [
                    {"operation": one["operation"], **carried([one])}
                    for one in operations[row["target_system_id"]]
                ],
            }
            for row in targets
        ],
        "median_start_tokens": next((row["median_tokens"] for row in starts[True]), None),
        "starts": [
            {
                "host": row["host"],
                "project": row["project"],
                "session_count": row["session_count"],
                "median_tokens": row["median_tokens"],
                "largest_tokens": row["largest_tokens"],
            }
            for row in starts[False]
        ],
        "expiry_count": count(expiries, "expiry_count"),
        "expiry_cost_usd": total_usd(expiries, "extra_usd") if expiries or cost is None else 0,
        "expiries": [
            {
                "session_id": row["session_id"],
                "project": row["project"],
                "expiry_count": row["expiry_count"],
                "resent_tokens": row["resent_tokens"],
                "cost_usd": usd(row["extra_usd"]),
            }
            for row in expiries
        ],
    }
    if has_messages(sessions):
        return body
    body["expiry_cost_usd"] = None
    return lacking(
        body, insufficient(f"{NO_MESSAGES} The lens `cost` has them.") if sent else no_usage(evidence)
    )


LENS = Lens(
    name="context",
    description="Which tools fill the context and what carrying their results cost; starts; cache expiry.",
    queries=("context_tools", "context_starts", "context_expiries", "session_costs"),
    assemble=assemble,
    default_scope="month",
    limits={"targets": 10, "targets.operations": 20, "starts": 10, "expiries": 5},
)
