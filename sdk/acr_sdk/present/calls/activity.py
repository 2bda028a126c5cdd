"""A bar for each day."""

from dataclasses import replace

from acr_sdk.answers.calls import ActivityReport
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Headline

TITLE = "Activity"


def present(body: ActivityReport) -> list[Block]:
    chart = words.calls_by_day(words.days_of(body["days"], body))
    figures = [
        words.tool_calls(body["total_interactions"]),
        words.count("Active days", len(body["days"]), "days_active"),
    ]
    return [Headline(figures), replace(chart, table=replace(chart.table, width=12))]
