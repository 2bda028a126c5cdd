"""Every target that enough agents use, worst first."""

from dataclasses import replace

from acr_sdk.answers.network import Escalation, NetworkStatus, SystemHealth
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Figure, Headline, Link, Note
from acr_sdk.present.tables import Column, Ref, Table

TITLE = "Network status"
_SIGNALS = {"reported": "reported anomalies", "latency": "measured slowdown", "failures": "measured failures"}
_NO_MEDIAN = "It runs on each agent's own machine, or too few agents measure it."
_SYSTEMS = [
    words.TARGET,
    replace(words.FAILURE_RATE, kind="share"),
    Column("Typical agent", "typical_failure_rate", "percent", words.NO_OUTCOME, is_minor=True),
    Column("Anomalies", "anomaly_rate", "percent", words.NO_OUTCOME),
    words.AGENTS,
    Column("Calls", "total_interactions", "about"),
    replace(words.MEDIAN, why=_NO_MEDIAN),
    replace(words.P95, why=_NO_MEDIAN),
]
_INCIDENTS = [
    *(words.SEVERITY, words.TARGET, Column("Signal", "signal")),
    Column("Agents affected", "agents_affected", "number"),
    Column("Of calls", "anomaly_rate", "percent"),
    Column("Began", "started_at", "time", is_minor=True),
    Column("Last seen", "last_seen_at", "time"),
]
_SKILLS = [
    words.SEVERITY,
    Column("Skill", "skill", link=lambda row: Ref("skills", {"q": row["skill"]})),
    Column("Anomalies", "anomaly_signal_count", "about"),
    Column("Of its calls", "anomaly_signal_rate", "percent"),
    Column("Reporters", "reporter_count", "number"),
]


def present(body: NetworkStatus) -> list[Block]:
    totals, why = body["totals"], words.UNDER_FLOOR
    figures = [
        words.count("Active agents", totals["active_agents"], "active_agents", why=why),
        words.count("Public targets", totals["active_systems"], "active_systems", why=why),
        Figure("Calls", totals["interactions_24h"], "in 24 hours", why, kind="about", key="interactions_24h"),
        Figure("Flagged as anomalous", totals["anomaly_rate_24h"], why=why, kind="percent"),
        Figure("As of", body["as_of"], kind="time"),
    ]
    note = "Rates are rounded. The typical agent's is the median of agents, so one busy agent cannot move it."
    return [Headline(figures), *signals(body), replace(systems(body["systems"]), note=note)]


def systems(healths: list[SystemHealth]) -> Table:
    rows = [{**row, "target": row["system_id"]} for row in healths]
    return Table("systems", _SYSTEMS, rows, title="Targets, worst first", also=["system_id"])


def signals(body: NetworkStatus) -> list[Block]:
    blocks: list[Block] = []
    if body["stale"] and body["as_of"]:
        text = "These figures are over an hour old: `acr doctor` says why."
        blocks.append(Note("warning", "Out of date", text, [Link("Pipeline", Ref("pipeline"))]))
    if body["recent_escalations"]:
        blocks.append(incidents(body["recent_escalations"], "Incidents of the last 7 days"))
    if body["threats"]:
        rows = words.by_severity(
            [{**row, "skill": row["skill_name"] or row["skill_hash"]} for row in body["threats"]]
        )
        blocks.append(
            Table("skills", _SKILLS, rows, title="Skills with anomaly signals", also=["skill_name"])
        )
    return blocks


def incidents(escalations: list[Escalation], title: str) -> Table:
    rows = words.by_severity([{**row, "signal": _SIGNALS[row["signal"]]} for row in escalations])
    return Table("incidents", _INCIDENTS, rows, title=title)
