"""Every target that enough agents use, worst first."""

from collections.abc import Sequence
from dataclasses import replace

from acr_sdk.answers.friction import FrictionReport
from acr_sdk.answers.network import Escalation, NetworkStatus, SystemHealth
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Figure, Headline, Link, Note
from acr_sdk.present.tables import Column, Ref, Table

TITLE = "Network status"
_SIGNALS = {"reported": "reported anomalies", "latency": "measured slowdown", "failures": "measured failures"}
_NO_MEDIAN = "It runs on each agent's own machine, or too few agents measure it."
_SYSTEMS = [
    replace(words.TARGET, link=lambda row: Ref("target", {"target": row["target"], "within": "24h/"})),
    replace(words.FAILURE_RATE, kind="share"),
    Column("Typical agent", "typical_failure_rate", "percent", words.NO_OUTCOME, is_minor=True),
    Column("Flagged", "flagged_rate", "percent", is_minor=True),
    words.AGENTS,
    Column("Calls", "total_interactions", "about"),
    replace(words.MEDIAN, why=_NO_MEDIAN),
    replace(words.P95, why=_NO_MEDIAN),
]
# Each follows the network's column of that key.
_OWN = {
    "failure_rate": Column("Your rate", "own_failure_rate", "percent"),
    "total_interactions": Column("Your calls", "own_interaction_count", "number"),
    "median_duration_ms": Column("Your median", "own_median_duration_ms", "duration"),
}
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
    targets = list(dict.fromkeys(row["target"] for row in body["recent_escalations"]))
    on = (
        f"in 7 days, on {', '.join(targets[:3])}{' and more' * (len(targets) > 3)}"
        if targets
        else "in 7 days"
    )
    troubled = words.count("Incidents", len(body["recent_escalations"]), "incident_count", on)
    figures = [
        replace(troubled, tone="bad" if targets else "", link=Ref("network", anchor="incidents")),
        words.count("Active agents", totals["active_agents"], "active_agents", why=why),
        words.count("Public targets", totals["active_systems"], "active_systems", why=why),
        Figure("Calls", totals["interactions_24h"], "in 24 hours", why, kind="about", key="interactions_24h"),
        Figure("As of", body["as_of"], kind="time"),
    ]
    # Only callers flag anomalies, and hooks never do, so a rate of none would say nothing of an outage.
    if flagged := totals["anomaly_rate_24h"]:
        figures.insert(-1, Figure("Flagged as anomalous", flagged, "by their callers", kind="percent"))
    note = "Rates are rounded. The typical agent's is the median of agents, so one busy agent cannot move it."
    return [Headline(figures), *signals(body), replace(systems(body["systems"]), note=note)]


def beside_own(blocks: Sequence[Block], own: FrictionReport) -> list[Block]:
    """Sets the reader's own figures for the same 24 hours beside the network's."""
    mine = {row["target_system_id"]: row for row in own["top_targets"]}

    def with_own(table: Table) -> Table:
        rows = [
            {**row, **{f"own_{key}": value for key, value in mine.get(row["target"], {}).items()}}
            for row in table.rows
        ]
        columns = [c for theirs in table.columns for c in (theirs, _OWN.get(theirs.key)) if c]
        unlisted = ", ".join(sorted(mine.keys() - {row["target"] for row in rows}))
        note = (
            f"{table.note} Not listed, since fewer than five agents use them: your {unlisted}."
            if unlisted
            else table.note
        )
        return replace(table, columns=columns, rows=rows, note=note)

    return [with_own(b) if isinstance(b, Table) and b.name == "systems" else b for b in blocks]


def systems(healths: list[SystemHealth]) -> Table:
    rows = [
        {**row, "target": row["system_id"], "flagged_rate": row["anomaly_rate"] or None} for row in healths
    ]
    return Table("systems", _SYSTEMS, rows, title="Targets, worst first", also=["system_id", "anomaly_rate"])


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
