"""The receipt log: a row for each call, or every field of one."""

from dataclasses import replace

from acr_sdk.answers.calls import LogReport
from acr_sdk.contracts.formatting import counted
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Facts, Figure, Headline
from acr_sdk.present.tables import Column, Table

TITLE = "Receipts"
_COLUMNS = [
    Column("Started", "started_at", "instant", link=words.to_call),
    words.TARGET,
    words.OPERATION,
    words.STATUS,
    words.CODE,
    Column("Measured", "duration_ms", "duration"),
    Column("Gap", "gap_ms", "duration", bound=True),
    Column("On you", "waiting_on_you_ms", "duration", is_minor=True),
    Column("Anomaly", "anomaly", "badge", tone=lambda _: "bad"),
    Column("Session", "session_id", is_minor=True, is_to_copy=True),
    Column("Receipt", "receipt_id", tone=words.quiet),
]


def present(body: LogReport) -> list[Block]:
    if receipt := body.get("receipt"):
        fields = [
            Figure(
                name.removesuffix("_system_id"), value, kind="duration" if name.endswith("_ms") else "text"
            )
            for name, value in receipt.items()
            if value is not None and value is not False and not name.endswith("timestamp_ms")
        ]
        if baseline := body.get("baseline"):
            agents = f"over {counted(baseline['agent_count'] or 0, 'agent')}"
            median = Figure("The network's median", baseline["median_duration_ms"], agents, kind="duration")
            fields.append(replace(median, key="baseline_median_ms"))
        return [Facts("One call", fields)]
    rows = [
        {
            **row,
            "target": row["target_system_id"],
            "waiting_on_you_ms": row["waiting_on_you_ms"] or None,
            "anomaly": (row["anomaly_category"] or "flagged") if row["anomaly_flagged"] else None,
        }
        for row in body["receipts"]
    ]
    note = words.gap_note(any(row["gap_ms"] is not None for row in body["receipts"]))
    table = Table(
        "receipts", _COLUMNS, rows, title="Receipts, newest first", note=note, total=body["match_count"]
    )
    headline = Headline([words.count("Matching calls", body["match_count"], "match_count")])
    return [headline, replace(table, cursor=body["next_cursor"])]
