"""Activity: calls by day, in the caller's time zone."""

from acr_sdk.answers.calls import Activity
from acr_warehouse.lenses.definition import Evidence, Lens, lacking, no_calls
from acr_warehouse.lenses.shared.totals import day_figures


def assemble(evidence: Evidence) -> Activity:
    days = [day_figures(row) for row in evidence.rows["activity_days"]]
    body: Activity = {
        "state": "real",
        "total_interactions": sum(day["interaction_count"] for day in days),
        "days": days,
    }
    return body if days else lacking(body, no_calls(evidence))


LENS = Lens(
    name="activity",
    description="Calls, visible failures and tool time for each day.",
    queries=("activity_days",),
    assemble=assemble,
    default_scope="month",
    first_format_note="They are not moved into your time zone.",
)
