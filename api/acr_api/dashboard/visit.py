"""One request for an agent's page: whose it is, the window that its URL asks for, and its lenses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from acr_sdk.present import Body
from acr_sdk.present.calls.advice import for_this_machine
from acr_sdk.present.presenter import period
from acr_sdk.present.tables import Ref, local_moment
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.lenses.answer import answer_many
from acr_warehouse.lenses.query import FILTERS, MAX_LIMIT, calendar_window, parse_query
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.storage.warehouse import Warehouse

SCOPES = {"day": "Today", "yesterday": "Yesterday", "week": "7 days", "month": "30 days", "all": "All"}
_CHOSEN = ("scope", "since", "until")
# Each stands in for the chosen window, which stays in the URL for when the menu leads out of it again.
# `within` is a scope, or two moments with a slash between them.
_DETOURS = {"session": "One session", "around": "Around a mark", "within": "Another period"}
WINDOW = (*_CHOSEN, *_DETOURS)


def root_of(agent_id: str) -> str:
    return f"/dashboard/{agent_id}"


def changed(query: Mapping[str, str], /, **changes: str | None) -> str:
    return f"?{urlencode({name: value for name, value in {**query, **changes}.items() if value})}"


def window_within(text: str) -> dict[str, str]:
    since, slash, until = text.partition("/")
    return {"since": since, "until": until} if slash else {"scope": text}


@dataclass
class Visit:
    warehouse: Warehouse
    agent: Agent
    zone: ZoneInfo
    # The URL's parameters that have a value, and the server's address as the browser has it.
    given: dict[str, str]
    base_url: str
    # The server runs on the agent's own machine, so it can read the hosts' settings.
    is_embedded: bool
    default_scope: str = "month"
    now: int = field(default_factory=now_ms)
    # What reading the main lens has settled: its answer, its own parameters, and whether it covers all time.
    main: Body | None = None
    own: Mapping[str, str] = field(default_factory=dict)
    is_widened: bool = False

    def _given(self, *names: str) -> dict[str, str]:
        return {name: self.given[name] for name in names if name in self.given}

    @property
    def filters(self) -> dict[str, str]:
        return self._given(*FILTERS)

    @property
    def chosen(self) -> dict[str, str]:
        return self._given(*_CHOSEN) or {"scope": "all" if self.is_widened else self.default_scope}

    @property
    def window(self) -> dict[str, str]:
        detour = self._given(*_DETOURS)
        return window_within(detour["within"]) if "within" in detour else detour or self.chosen

    @property
    def dates(self) -> dict[str, str]:
        """For the date pickers: the days of the figures or, when there are none, what was asked."""
        if self.main is None:
            return self._given("since", "until")
        start, end = self.main["period_start"], self.main["period_end"]
        # A window's end is not part of it, so one that ends at midnight has the day before as its last.
        last = local_moment(end, self.zone) - timedelta(milliseconds=1)
        return {
            "since": str(local_moment(start, self.zone).date()) if start else "",
            "until": str(last.date()),
        }

    @property
    def narrowings(self) -> dict[str, str]:
        """Each parameter that leaves calls out of this page, in words."""
        named = {
            name: f"{name.replace('_', ' ')}: {text}" for name, text in {**self.filters, **self.own}.items()
        }
        named |= {name: _DETOURS[name] for name in self._given(*_DETOURS)}
        return {name: text.removesuffix(": true") for name, text in named.items() if name != "cursor"}

    def lenses(
        self, names: Sequence[str], window: Mapping[str, str] | None = None, **parameters: str | int
    ) -> dict[str, Body]:
        """The answers that the routes of those names give, from one reading of the lake."""
        asked = {**(window or self.window), **self.filters, "tz": self.zone.key, "limit": str(MAX_LIMIT)}
        asked |= {key: str(value) for key, value in parameters.items()}
        bodies: dict[str, Body] = dict(
            answer_many(self.warehouse, [LENSES[name] for name in names], self.agent, asked, self.now)
        )
        if self.is_embedded and "advice" in bodies:
            bodies["advice"] = for_this_machine(bodies["advice"])
        return bodies

    def lens(self, name: str, window: Mapping[str, str] | None = None, **parameters: str | int) -> Body:
        return self.lenses([name], window, **parameters)[name]

    def main_lenses(self, *names: str, **parameters: str) -> dict[str, Body]:
        """What a page is about. If the default window has too little for the first, it covers all time."""
        bodies = self.lenses(names, None, **parameters)
        if bodies[names[0]]["state"] != "real" and self.default_scope != "all" and not self._given(*WINDOW):
            self.is_widened = True
            bodies = self.lenses(names, None, **parameters)
        self.main = bodies[names[0]]
        return bodies

    def main_lens(self, name: str, **parameters: str) -> Body:
        """With what the URL says of its own parameters, and of a split."""
        self.own = self._given(*LENSES[name].parameters, "split")
        return self.main_lenses(name, **self.own, **parameters)[name]

    def period(self, body: Body) -> str:
        return "Everything " * (not body["period_start"]) + period(body, self.zone)

    @cached_property
    def _kept(self) -> dict[str, str]:
        """What every page passes on to the next. A mistake is not passed on."""
        kept = self._given(*_CHOSEN, *FILTERS, "tz")
        try:
            calendar_window(parse_query(kept), "all", self.now)
        except InvalidQueryError:
            return self._given("tz")
        return kept

    def url(self, page: str, **parameters: str | None) -> str:
        """Another page, with the chosen window, the filters and the zone."""
        return f"{root_of(self.agent.agent_id)}/{page}{changed(self._kept, **parameters)}".removesuffix("?")

    def here(self, **changes: str | None) -> str:
        return changed(self.given, **changes)

    def in_scope(self, scope: str) -> str:
        return self.here(**dict.fromkeys((*WINDOW, "cursor")) | {"scope": scope})

    def href(self, link: Ref | str) -> str:
        """A figure's evidence covers the same calls as the figure, whatever that page's default window."""
        if isinstance(link, str):
            return link
        window = self._given("session", "within") or (self.chosen if self.main else {})
        if "around" in self.given and self.main:
            window = {"within": f"{self.main['period_start']}/{self.main['period_end']}"}
        if link.query.keys() & _DETOURS:
            window = {}
        return self.url(link.page, **{**window, **link.query}) + (link.anchor and f"#{link.anchor}")
