"""The last 24 hours, in a few lines."""

from dataclasses import replace

from acr_sdk.answers.alerts import News
from acr_sdk.present import words
from acr_sdk.present.alerts import network, notifications, patterns
from acr_sdk.present.blocks import Actions, Block, Figure, Headline
from acr_sdk.present.tables import Column, Table

TITLE = "What's new"
_WORSENED = [
    words.TARGET,
    Column("Median", "latency_change_ratio", "change", words.NOT_MEASURED),
    Column("Failure rate", "failure_rate_delta", "points", words.NO_OUTCOME),
]
_VERDICTS = [words.TARGET, Column("Finding", "finding", "prose")]


def present(body: News) -> list[Block]:
    summary, top = body["summary"], body["top_target"]
    figures = [
        Figure("Since", body["since"], kind="time"),
        words.tool_calls(summary["total_interactions"]),
        words.visible_failures(summary["total_failures"], summary["failure_rate"]),
        words.count("Unread", body["unread_count"], "unread_count"),
    ]
    if top:
        name, ms = top["target_system_id"], top["wall_ms"]
        sink = Figure("Top sink", ms, name, words.NO_TIMING, kind="duration", is_bound=top["is_upper_bound"])
        figures.append(replace(sink, data={"top_sink": {"target": name, "wall_ms": ms}}))
    verdicts = [
        {**row, "target": row["target_system_id"], "finding": f"{row['summary']}: {row['verdict_text']}"}
        for row in body["verdicts"]
    ]
    tables = [
        Table("verdicts", _VERDICTS, verdicts, title="Against the network", also=["verdict"]),
        Table("worsened", _WORSENED, body["worsened"], title="Worse than the week before"),
        network.incidents(body["escalations"], "Signals on what you called"),
    ]
    blocks: list[Block] = [Headline(figures), *(table for table in tables if table.rows)]
    if body["notifications"]:
        inbox = notifications.listed(body["notifications"], body["unread_count"])
        blocks.append(Actions(replace(inbox.table, title="Unread, worst first")))
    return blocks + (patterns.present(body) if body["patterns"] else [])
