"""Activity: calls by day, in the caller's time zone."""

from acr_warehouse.lenses.definition import Body, Evidence, Lens, ms, no_calls, ratio
from acr_warehouse.storage.engine import Row


def day_figures(row: Row) -> Body:
    return {
        "day": row["day"],
        "interaction_count": row["call_count"],
        "failure_count": row["failure_count"],
        "failure_rate": ratio(row["failure_count"], row["completed_count"]),
        "total_duration_ms": ms(row["tool_ms"]),
        "wall_ms": ms(row["wall_ms"]),
        "is_upper_bound": row["is_upper_bound"],
    }


def assemble(evidence: Evidence) -> Body:
    days = [day_figures(row) for row in evidence.rows["activity_days"]]
    body = {"total_interactions": sum(day["interaction_count"] for day in days), "days": days}
    return body if days else {**no_calls(evidence), **body}


LENS = Lens(
    name="activity",
    description="Calls, visible failures and tool time for each day.",
    queries=("activity_days",),
    assemble=assemble,
    default_scope="month",
    uses_zone=True,
    archive_note="They are not moved into your time zone.",
)
