"""One request for an agent's page: whose it is, the window that its URL asks for, and its lenses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from acr_sdk.present import Body
from acr_sdk.present.blocks import Link, Note
from acr_sdk.present.presenter import SCOPE_WORDS, caveats, period
from acr_sdk.present.tables import Ref, local_moment
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.clock import now_ms
from acr_warehouse.lenses.answer import answer, answer_many
from acr_warehouse.lenses.query import FILTERS, MAX_LIMIT
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.storage.warehouse import Warehouse

SCOPES = {"day": "Today", "yesterday": "Yesterday", "week": "7 days", "month": "30 days", "all": "All"}
_WINDOW = ("scope", "since", "until")
_FIRST_STEPS = (
    "Run `acr init`: it installs the hooks and imports the history that your agent already has. Then use "
    "your agent, and reload this page. `acr doctor` says why calls do not arrive, and `acr demo` shows a "
    "made-up fleet meanwhile."
)


def root_of(agent_id: str) -> str:
    return f"/dashboard/{agent_id}"


@dataclass
class Visit:
    warehouse: Warehouse
    agent: Agent
    zone: ZoneInfo
    # The URL's parameters that have a value.
    given: dict[str, str]
    default_scope: str = "month"
    now: int = field(default_factory=now_ms)
    # What reading the main lens has settled: the window in use, and its days for the date pickers.
    is_widened: bool = False
    dates: dict[str, str] = field(default_factory=dict)
    window_of_links: dict[str, str | None] = field(default_factory=dict)

    @property
    def filters(self) -> dict[str, str]:
        return {name: self.given[name] for name in FILTERS if name in self.given}

    @property
    def window(self) -> dict[str, str]:
        asked = {name: self.given[name] for name in _WINDOW if name in self.given}
        return asked or {"scope": "all" if self.is_widened else self.default_scope}

    @property
    def scope(self) -> str | None:
        return None if self.window.keys() & {"since", "until"} else self.window["scope"]

    def lenses(
        self, names: Sequence[str], window: Mapping[str, str] | None = None, **parameters: str | int
    ) -> dict[str, Body]:
        """The answers that the routes of those names give, from one reading of the lake."""
        asked = {**(window or self.window), **self.filters, "tz": self.zone.key, "limit": str(MAX_LIMIT)}
        asked |= {key: str(value) for key, value in parameters.items()}
        return dict(
            answer_many(self.warehouse, [LENSES[name] for name in names], self.agent, asked, self.now)
        )

    def lens(self, name: str, window: Mapping[str, str] | None = None, **parameters: str | int) -> Body:
        return self.lenses([name], window, **parameters)[name]

    def main_lenses(self, *names: str, **parameters: str) -> dict[str, Body]:
        """What a page is about. If the default window has too little for the first, it covers all time."""
        bodies = self.lenses(names, None, **parameters)
        if (
            bodies[names[0]]["state"] != "real"
            and self.scope != "all"
            and self.given.keys().isdisjoint(_WINDOW)
        ):
            self.is_widened = True
            bodies = self.lenses(names, None, **parameters)
        start, end = (bodies[names[0]][key] for key in ("period_start", "period_end"))
        # A window's end is not part of it, so one that ends at midnight has the day before as its last.
        last_day = local_moment(end, self.zone) - timedelta(milliseconds=1)
        self.dates = {"until": str(last_day.date())}
        self.dates |= {"since": str(local_moment(start, self.zone).date())} if start else {}
        return bodies

    def main_lens(self, name: str) -> Body:
        """With what the URL says of its own parameters, and of a split."""
        own = self.given.keys() & {*LENSES[name].parameters, "split"}
        return self.main_lenses(name, **{key: self.given[key] for key in own})[name]

    def notices(self, body: Body) -> list[Note]:
        """What to know before reading the main lens: its state, and where its figures come from."""
        if body["state"] != "real":
            return caveats(body) + ([] if body["missing"] else [self._way_on(body)])
        text = (
            f"The {SCOPE_WORDS[self.default_scope]} hold too little for this page." if self.is_widened else ""
        )
        return [Note("info", "Showing all time", text)] * self.is_widened + caveats(body)

    def _way_on(self, body: Body) -> Note:
        everything = {"scope": "all", "tz": self.zone.key}
        days = answer(self.warehouse, LENSES["activity"], self.agent, everything, self.now)["days"]
        if not days:
            return Note("insufficient", "No calls recorded yet", _FIRST_STEPS)
        kept = {name: value for name, value in self.given.items() if name not in (*_WINDOW, "cursor")}
        text, links = body["action"], []
        if body["scope"] == "session":
            text = "No call of this session has arrived. If it has just ended, run `acr flush` and reload."
            links = [Link("All sessions", self.url("sessions"))]
        elif body["scope"] != "all":
            links = [Link("Show all time", f"?{urlencode(kept | {'scope': 'all'})}")]
            latest = date.fromisoformat(days[-1]["day"])
            text += f" Your latest calls were on {latest.day} {latest:%b %Y}."
        return Note("insufficient", "Not enough data", text, links)

    def period(self, body: Body) -> str:
        return "Everything " * (not body["period_start"]) + period(body, self.zone)

    def url(self, page: str, **parameters: str | None) -> str:
        """Another page, with this one's window, filters and zone."""
        kept = {name: self.given[name] for name in (*_WINDOW, *FILTERS, "tz") if name in self.given}
        query = urlencode({name: value for name, value in {**kept, **parameters}.items() if value})
        return f"{root_of(self.agent.agent_id)}/{page}{query and '?'}{query}"

    def href(self, link: Ref | str) -> str:
        if isinstance(link, str):
            return link
        window = self.window_of_links or ({"scope": "all"} if self.is_widened else {})
        return self.url(link.page, **{**window, **link.query})
