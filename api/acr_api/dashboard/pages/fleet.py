"""The operator's pages: the fleet by group, advice, and the agents that have gone quiet."""

from collections.abc import Mapping
from urllib.parse import urlencode

from acr_api.dashboard.blocks import Field, Form, Page, Panel
from acr_sdk.answers.fleet import GROUPINGS, FleetAdvice, FleetReport
from acr_sdk.contracts.formatting import counted, number
from acr_sdk.present import fleet
from acr_sdk.present.blocks import Figure, Headline, Link, Note
from acr_sdk.present.presenter import window
from acr_sdk.present.tables import Column, Row, Table
from acr_warehouse.fleet.scope import PARAMETERS
from acr_warehouse.lenses.definition import Body

ROOT = "/operator"
SCOPES = {"day": "Today", "week": "7 days", "month": "30 days", "all": "All"}
_QUIET = [
    Column("Agent", "name"),
    Column("Id", "agent_id"),
    Column("Provider", "provider_class"),
    Column("Registered", "registered_at", "time"),
    Column("Last heard from", "last_active_at", "time"),
    Column("Silent for", "silent_ms", "duration"),
]


def url(given: Mapping[str, str], page: str = "", **changes: str) -> str:
    """Another of these pages, with the same window and filters."""
    query = {name: value for name, value in given.items() if name in PARAMETERS and value} | changes
    return f"{ROOT}{page}{'?' * bool(query)}{urlencode(query)}"


def menu(given: Mapping[str, str]) -> dict[str, Link]:
    by = {name: Link(f"By {name}", url(given, by=name)) for name in GROUPINGS}
    return {**by, "advice": Link("Advice", url(given, "/advice"))}


def sign_in(refusal: str = "") -> Page:
    form = Form([Field("key", "Operator key", type="password")], "Sign in", "sign-in")
    panel = Panel("Sign in", form, "The key is this server's `ACR_OPERATOR_KEY`. Or run `acr fleet --open`.")
    return Page("Fleet", [Note("info", "Not signed in", refusal), panel] if refusal else [panel])


def report(body: FleetReport, silence: Body, given: Mapping[str, str]) -> Page:
    def to_its_targets(row: Row) -> str | None:
        is_linked = row["value"] and body["by"] != "target"
        return url(given, by="target", **{body["by"]: row["value"]}) if is_linked else None

    agents, hours = silence["agents"], counted(silence["quiet_hours"], "hour")
    providers = ", ".join(f"{count:,} {name}" for name, count in agents["by_provider_class"].items())
    counts = [
        Figure("Agents", number(agents["registered"]), providers),
        Figure("Reporting", number(agents["reporting"]), f"heard from within {hours}"),
        Figure(
            "Gone quiet", number(agents["quiet"]), "silent for longer", tone="warn" if agents["quiet"] else ""
        ),
    ]
    quiet = Panel(
        "Gone quiet",
        Table(
            "quiet", _QUIET, silence["quiet_agents"], f"Every agent has reported within {hours}.", shown=25
        ),
        "Most recently silent first. An idle agent and a broken hook look alike from here: "
        "`acr doctor` on its machine tells them apart.",
    )
    kept = [Field(name, "", value, "hidden") for name, value in given.items() if name in (*PARAMETERS, "by")]
    after = Field("quiet_hours", "Quiet after (hours)", str(silence["quiet_hours"]), "number")
    blocks = [*fleet.report(body, to_its_targets), *fleet.charts(body)]
    return Page("Fleet", [*blocks, Headline(counts), quiet, Form([*kept, after], "Apply")], window(body))


def advice(body: FleetAdvice) -> Page:
    return Page("Fleet advice", fleet.advice(body), window(body))
