"""The network's status, worst first."""

from dataclasses import replace

from acr_api.dashboard import columns
from acr_api.dashboard.blocks import Block, Link, Notice, Page, Panel, Stat, Stats
from acr_api.dashboard.tables import Column, Row, Table, local_time
from acr_api.dashboard.visit import Visit
from acr_sdk.formatting import number, percent
from acr_warehouse.network.public.lookups import network_status

_SIGNALS = {"reported": "reported anomalies", "latency": "measured slowdown", "failures": "measured failures"}
_NO_MEDIAN = "It runs on each agent's own machine, or too few agents measure it."


def network(visit: Visit) -> Page:
    body = network_status(visit.warehouse)
    as_of = f", as of {local_time(body['as_of'], visit.zone)}" if body["as_of"] else ""
    subtitle = f"Every agent of this server over 24 hours{as_of}"
    if body["state"] != "real":
        return Page("Network status", columns.too_little(body), subtitle)
    totals = body["totals"]
    stats = [
        Stat("Active agents", number(totals["active_agents"]), why=columns.UNDER_FLOOR),
        Stat("Public targets", number(totals["active_systems"]), why=columns.UNDER_FLOOR),
        Stat("Calls", number(totals["interactions_24h"]), why=columns.UNDER_FLOOR),
        Stat("Flagged as anomalous", percent(totals["anomaly_rate_24h"]), why=columns.UNDER_FLOOR),
    ]
    blocks: list[Block] = [Stats(stats)]
    if body["stale"]:
        links = [Link("Pipeline", visit.url("pipeline"))]
        blocks.insert(0, Notice("info", "Out of date", "These figures are over an hour old.", links))
    if body["recent_escalations"]:
        parts = [
            columns.SEVERITY,
            Column("Target", "target", link=visit.target_url),
            Column("Signal", "signal"),
            Column("Agents affected", "agents_affected", "number"),
            Column("Began", "started_at", "time"),
            Column("Last seen", "last_seen_at", "time"),
        ]
        rows = [{**row, "signal": _SIGNALS[row["signal"]]} for row in body["recent_escalations"]]
        blocks.append(Panel("Incidents of the last 7 days", Table("incidents", parts, rows)))
    parts = [
        Column("Target", "system_id", link=lambda row: visit.target_url({"target": row["system_id"]})),
        replace(columns.FAILURE_RATE, kind="share"),
        Column("Typical agent", "typical_failure_rate", "percent", columns.NO_OUTCOME),
        Column("Anomalies", "anomaly_rate", "percent", columns.NO_OUTCOME),
        columns.AGENTS,
        Column("Calls", "total_interactions", "number"),
        replace(columns.MEDIAN, why=_NO_MEDIAN),
        replace(columns.P95, why=_NO_MEDIAN),
    ]
    note = "The typical agent's failure rate is the median of agents, so one busy agent cannot move it."
    blocks.append(Panel("Targets, worst first", Table("systems", parts, body["systems"]), note))
    if body["threats"]:

        def skill_url(row: Row) -> str:
            return visit.url("skills", q=row["skill_name"] or row["skill_hash"])

        parts = [
            columns.SEVERITY,
            Column("Skill", "skill", link=skill_url),
            Column("Anomalies", "anomaly_signal_count", "number"),
            Column("Of its calls", "anomaly_signal_rate", "percent"),
            Column("Reporters", "reporter_count", "number"),
        ]
        rows = [{**row, "skill": row["skill_name"] or row["skill_hash"]} for row in body["threats"]]
        blocks.append(Panel("Skills with anomaly signals", Table("skills", parts, rows)))
    return Page("Network status", blocks, subtitle)
