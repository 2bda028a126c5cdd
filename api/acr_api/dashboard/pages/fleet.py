"""The operator's page: the whole fleet's week, and the agents that have gone quiet."""

from datetime import date
from zoneinfo import ZoneInfo

from acr_api.dashboard import columns
from acr_api.dashboard.blocks import Block, Field, Form, Notice, Page, Panel, Stat, Stats
from acr_api.dashboard.days import calls_by_day, every_day
from acr_api.dashboard.tables import Column, Table, local_time
from acr_sdk.formatting import counted, number, percent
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
_FIGURES = [columns.AGENTS, columns.CALLS, columns.FAILURE_RATE, columns.TOOL_TIME]


def sign_in(refusal: str = "") -> Page:
    form = Form([Field("key", "Operator key", type="password")], "Sign in", "sign-in")
    panel = Panel("Sign in", form, "The key is this server's `ACR_OPERATOR_KEY`.")
    return Page("Fleet", [Notice("info", "Not signed in", refusal), panel] if refusal else [panel])


def fleet(body: Body, zone: ZoneInfo) -> Page:
    agents, totals, hours = body["agents"], body["totals"] or {}, counted(body["quiet_hours"], "hour")
    unsummarised = "No calls are summarised yet."
    providers = ", ".join(f"{count:,} {name}" for name, count in agents["by_provider_class"].items())
    stats = [
        Stat("Agents", number(agents["registered"]), providers),
        Stat("Reporting", number(agents["reporting"]), f"heard from within {hours}"),
        Stat(
            "Gone quiet", number(agents["quiet"]), "silent for longer", tone="warn" if agents["quiet"] else ""
        ),
        Stat("Calls", number(totals.get("interaction_count")), f"in {DAYS} UTC days", unsummarised),
        Stat(
            "Failure rate",
            percent(totals.get("failure_rate")),
            "visible failures",
            columns.NO_OUTCOME if totals else unsummarised,
        ),
    ]
    blocks: list[Block] = [
        Stats(stats),
        Form([Field("quiet_hours", "Quiet after (hours)", str(body["quiet_hours"]), "number")], "Apply"),
        Panel(
            "Gone quiet",
            Table(
                "quiet", _QUIET, body["quiet_agents"], f"Every agent has reported within {hours}.", shown=25
            ),
            "Most recently silent first. An idle agent and a broken hook look alike from here: "
            "`acr doctor` on its machine tells them apart.",
        ),
        *columns.too_little(body),
    ]
    if not totals:
        return Page("Fleet", blocks)
    days = every_day(
        body["days"], date.fromisoformat(body["first_day"]), date.fromisoformat(body["as_of"][:10])
    )
    host = Column("Host", "host", why="These calls did not name their host, as an SDK's do not.")
    targets = Table("targets", [Column("Target", "target_system_id"), *_FIGURES], body["top_targets"])
    blocks += [
        calls_by_day(days, zone, "Calls by UTC day"),
        Panel("Hosts", Table("hosts", [host, *_FIGURES], body["hosts"]), width=7),
        Panel("Biggest sinks", targets),
    ]
    waiting = counted(body["rows_awaiting_pipeline"], "row")
    return Page(
        "Fleet", blocks, f"Summarised {local_time(body['summarised_at'], zone)} · {waiting} landed since"
    )
