"""The operator's page: the whole fleet's week, and the agents that have gone quiet."""

from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

from acr_api.dashboard.blocks import Block, Field, Form, Page, Panel, panel
from acr_sdk.contracts.formatting import counted, number, percent
from acr_sdk.present import words
from acr_sdk.present.blocks import Figure, Headline, Note
from acr_sdk.present.tables import Column, Table, local_time
from acr_warehouse.lenses.definition import Body
from acr_warehouse.queries.fleet_summary import DAYS

_QUIET = [
    Column("Agent", "name"),
    Column("Id", "agent_id"),
    Column("Provider", "provider_class"),
    Column("Registered", "registered_at", "time"),
    Column("Last heard from", "last_active_at", "time"),
    Column("Silent for", "silent_ms", "duration"),
]
_TIME = replace(words.TOOL_TIME, key="total_duration_ms")
_FIGURES = [words.AGENTS, words.CALLS, words.FAILURE_RATE, _TIME]


def sign_in(refusal: str = "") -> Page:
    form = Form([Field("key", "Operator key", type="password")], "Sign in", "sign-in")
    panel = Panel("Sign in", form, "The key is this server's `ACR_OPERATOR_KEY`.")
    return Page("Fleet", [Note("info", "Not signed in", refusal), panel] if refusal else [panel])


def fleet(body: Body, zone: ZoneInfo) -> Page:
    agents, totals, hours = body["agents"], body["totals"] or {}, counted(body["quiet_hours"], "hour")
    unsummarised = "No calls are summarised yet."
    providers = ", ".join(f"{count:,} {name}" for name, count in agents["by_provider_class"].items())
    stats = [
        Figure("Agents", number(agents["registered"]), providers),
        Figure("Reporting", number(agents["reporting"]), f"heard from within {hours}"),
        Figure(
            "Gone quiet", number(agents["quiet"]), "silent for longer", tone="warn" if agents["quiet"] else ""
        ),
        Figure("Calls", number(totals.get("interaction_count")), f"in {DAYS} UTC days", unsummarised),
        Figure(
            "Failure rate",
            percent(totals.get("failure_rate")),
            "visible failures",
            words.NO_OUTCOME if totals else unsummarised,
        ),
    ]
    blocks: list[Block] = [
        Headline(stats),
        Form([Field("quiet_hours", "Quiet after (hours)", str(body["quiet_hours"]), "number")], "Apply"),
        Panel(
            "Gone quiet",
            Table(
                "quiet", _QUIET, body["quiet_agents"], f"Every agent has reported within {hours}.", shown=25
            ),
            "Most recently silent first. An idle agent and a broken hook look alike from here: "
            "`acr doctor` on its machine tells them apart.",
        ),
    ]
    if not totals:
        return Page("Fleet", [*blocks, Note("insufficient", "Not enough data", body["action"])])
    days = words.every_day(
        body["days"], date.fromisoformat(body["first_day"]), date.fromisoformat(body["as_of"][:10])
    )
    host = Column("Host", "host", why=words.NO_HOST)
    targets = Table("targets", [Column("Target", "target_system_id"), *_FIGURES], body["top_targets"])
    blocks += [
        panel(words.calls_by_day(days, "Calls by UTC day", _TIME)),
        Panel("Hosts", Table("hosts", [host, *_FIGURES], body["hosts"]), width=7),
        Panel("Biggest sinks", targets),
    ]
    waiting = counted(body["rows_awaiting_pipeline"], "row")
    return Page(
        "Fleet", blocks, f"Summarised {local_time(body['summarised_at'], zone)} · {waiting} landed since"
    )
