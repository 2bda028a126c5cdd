"""Cost: tokens and their price, by model, day, project, host, session and subagent."""

from acr_sdk.answers.cost import Cost, CostPart, Spent
from acr_sdk.contracts.prices import ESTIMATE_NOTE
from acr_warehouse.clock import iso
from acr_warehouse.lenses.definition import Evidence, Lens, grouped, lacking, ratio
from acr_warehouse.lenses.shared.money import no_usage, total_usd, usd
from acr_warehouse.storage.engine import Row

_KINDS = ("cache_read", "cache_write", "output", "input")
_LEAST_SCANT = 10


def assemble(evidence: Evidence) -> Cost:
    rows = grouped(evidence.rows["cost_groups"], "dimension")
    whole, failures = next(iter(rows["all"]), {}), evidence.rows["failure_costs"]
    is_priced = whole.get("cost_usd") is not None
    # A whole session's totals do not say what its failed calls cost.
    of_no_failures = 0 if is_priced and whole["message_count"] else None
    # Copilot CLI states a subagent's output, and leaves its input in the session's totals.
    subagents: list[Row] = [
        {**row, "cost_usd": None} if row["input_tokens"] is None and row["output_tokens"] else row
        for row in rows["subagent"]
    ]
    body: Cost = {
        "state": "real",
        "note": ESTIMATE_NOTE + _too_little_output(whole),
        "totals": _spent(whole),
        "cache_saved_usd": usd(whole.get("cache_saved_usd")),
        "subagents_usd": total_usd(subagents, "cost_usd") if subagents or not is_priced else 0,
        "failed_calls_usd": total_usd(failures, "cost_usd") or of_no_failures,
        "unpriced_models": [row["some_model"] for row in rows["model"] if row["unpriced_tokens"]],
        "session_count": sum(row["session_id"] is not None for row in rows["session"]),
        "subagent_count": len(rows["subagent"]),
        "by_kind": _parts(whole) if is_priced else [],
        "by_model": [{"model": row["some_model"], **_spent(row)} for row in rows["model"]],
        "by_day": [{"day": row["day"], **_spent(row)} for row in sorted(rows["day"], key=lambda r: r["day"])],
        "by_project": [{"project": row["some_project"], **_spent(row)} for row in rows["project"]],
        "by_host": [{"host": row["some_host"], **_spent(row)} for row in rows["host"]],
        "by_session": [
            {
                "session_id": row["session_id"],
                "host": row["some_host"],
                "project": row["some_project"],
                "started_about": iso(row["first_ms"]),
                **_spent(row),
            }
            for row in rows["session"]
        ],
        "by_subagent": [
            {
                "subagent_id": row["subagent_id"],
                "session_id": row["session_id"],
                "model": row["some_model"] if row["model_count"] == 1 else None,
                **_spent(row),
            }
            for row in subagents
        ],
    }
    return body if whole else lacking(body, no_usage(evidence))


def _too_little_output(whole: Row) -> str:
    """Some finished answers are that short too, so it takes a third of all requests."""
    if (scant := whole.get("scant_count") or 0) < _LEAST_SCANT or scant * 3 < whole["request_count"]:
        return ""
    return (
        f" Output is probably too low: {scant:,} requests state 30 tokens or fewer, as when Claude Code"
        " logs a message's usage before it is written."
    )


def _spent(row: Row) -> Spent:
    read = row.get("cache_read_tokens")
    fresh = row.get("input_tokens")
    return {
        "request_count": row.get("request_count", 0),
        "input_tokens": fresh,
        "output_tokens": row.get("output_tokens"),
        # A host that counts tokens and names no cache writes bills none.
        "cache_write_tokens": row.get("cache_write_tokens") or (None if fresh is None else 0),
        "cache_read_tokens": read or (read if fresh is None else 0),
        "cache_hit_rate": None
        if fresh is None
        else ratio(read or 0, fresh + (read or 0) + (row["cache_write_tokens"] or 0)),
        "cost_usd": usd(row.get("cost_usd")),
        "unpriced_tokens": row.get("unpriced_tokens", 0),
    }


def _parts(whole: Row) -> list[CostPart]:
    """`other` is searches, and costs that only a host gave."""
    costs = {kind: whole[f"{kind}_usd"] or 0 for kind in _KINDS}
    costs["other"] = whole["cost_usd"] - sum(costs.values())
    return [
        {"kind": kind, "cost_usd": usd(cost), "share": ratio(cost, whole["cost_usd"])}
        for kind, cost in costs.items()
        if usd(cost)
    ]


LENS = Lens(
    name="cost",
    description="Tokens and their estimated cost, by model, day, project, host, session and subagent.",
    queries=("cost_groups", "failure_costs"),
    assemble=assemble,
    default_scope="month",
    limits={"by_project": 20, "by_session": 10, "by_subagent": 5},
)
