"""Turns a chart into what `static/charts.js` draws. Its table is its text alternative, and its CSV."""

from typing import Any
from zoneinfo import ZoneInfo

from acr_api.dashboard.timeline import draw_timeline
from acr_sdk.present.blocks import Chart


def draw(chart: Chart, zone: ZoneInfo) -> tuple[dict[str, str], dict[str, Any]]:
    """The legend, in which each name has its colour in the style sheet, and the drawing."""
    if chart.style == "timeline":
        return draw_timeline(chart.points, zone)
    (first, *others), rows = chart.table.columns, chart.points
    drawn = [column for column in others if column.key in chart.series]
    return {column.title: chart.series[column.key] for column in drawn}, {
        "style": chart.style,
        "unit": drawn[0].kind,
        "labels": chart.labels,
        "series": [
            {"colour": chart.series[c.key], "values": [row.get(c.key) for row in rows]} for c in drawn
        ],
        "tips": [
            [first.text(row, zone), *(f"{c.title}: {text}" for c in others if (text := c.text(row, zone)))]
            for row in rows
        ],
        "marks": [{"label": label, "at": at} for label, at in chart.marks.items()],
    }
