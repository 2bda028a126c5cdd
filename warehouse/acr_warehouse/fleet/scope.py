"""Which agents and which time an operator asked about."""

from collections.abc import Mapping
from dataclasses import dataclass

from acr_sdk.answers.fleet import FleetWindow
from acr_warehouse.catalog.agents import Agent, list_agents
from acr_warehouse.clock import iso
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.fleet.reading import FleetReader
from acr_warehouse.lenses.query import Window, calendar_window, compared_periods, one_of, parse_query
from acr_warehouse.recovery.gaps import missing_for_anyone
from acr_warehouse.rollups.reading import Selection
from acr_warehouse.storage.warehouse import Warehouse

SCOPES = ("day", "yesterday", "week", "month", "all")
_WINDOW = ("scope", "since", "until", "tz")
FILTERS = ("team", "project", "host", "model")
PARAMETERS = {
    "scope": f"{', '.join(SCOPES)}. Default: week, as in an agent's own report.",
    "since": "The start: a date, an ISO time, or a while ago such as 14d.",
    "until": "The end. A date includes that whole day.",
    "tz": "The IANA time zone of those. Default: UTC.",
    **{name: f"Only this {name}." for name in FILTERS},
}


@dataclass(frozen=True)
class Scope:
    warehouse: Warehouse
    window: Window
    filters: Mapping[str, str]
    agents: list[Agent]

    @property
    def before_ms(self) -> int | None:
        """When the period before starts. An open window has none."""
        return compared_periods(self.window)[0] if self.window.start_ms else None

    def reader(self, *, looks_back: bool = False) -> FleetReader:
        start = self.window.start_ms
        selection = Selection(
            self.before_ms if looks_back else start,
            self.window.until_ms,
            {name: value for name, value in self.filters.items() if name != "team"},
            present_ms=start,
        )
        return FleetReader(self.warehouse, self.agents, selection)

    def head(self, *, has_calls: bool) -> FleetWindow:
        window = self.window
        head: FleetWindow = {
            "state": "real" if has_calls else "insufficient",
            "scope": window.scope,
            "period_start": iso(window.start_ms),
            "period_end": str(iso(window.end_ms or window.now_ms)),
            "timezone": window.zone.key,
            "filters": dict(self.filters),
            "missing_note": missing_for_anyone(self.warehouse),
        }
        if not has_calls:
            head["action"] = self._way_on()
        return head

    def _way_on(self) -> str:
        if self.filters:
            asked = ", ".join(f"{name}={value}" for name, value in self.filters.items())
            return f"No call in this window has {asked}. Drop the filter, or widen the scope."
        if self.agents and self.window.scope != "all":
            return "No agent has a call in this window. Try scope `all`."
        return "No agent has sent a call yet. Each joins with `acr init --server URL --token TOKEN`."


def scope_of(warehouse: Warehouse, parameters: Mapping[str, str], now: int, *others: str) -> Scope:
    given = {name: value for name, value in parameters.items() if value}
    if unknown := sorted(given.keys() - {*PARAMETERS, *others}):
        raise InvalidQueryError(
            f"Unknown parameter {unknown[0]!r}. Valid: {', '.join([*others, *PARAMETERS])}."
        )
    one_of("scope", given.get("scope"), SCOPES)
    window = calendar_window(parse_query({name: given.get(name, "") for name in _WINDOW}), "week", now)
    with warehouse.catalog.read() as connection:
        agents = [
            agent
            for agent in list_agents(connection)
            if not agent.evicted_at_ms and given.get("team") in (None, agent.team)
        ]
    return Scope(warehouse, window, {name: given[name] for name in FILTERS if name in given}, agents)
