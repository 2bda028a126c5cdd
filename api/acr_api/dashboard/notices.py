"""What a page says before its figures, or in their place: its state, and a step that leads to some."""

from collections.abc import Mapping
from datetime import date

from acr_api.dashboard.visit import WINDOW, Visit
from acr_sdk.present import Body
from acr_sdk.present.blocks import Link, Note
from acr_sdk.present.presenter import SCOPE_WORDS, caveats
from acr_sdk.present.tables import local_moment
from acr_warehouse.lenses.registry import LENSES

_FIRST_STEPS = (
    "Run `acr init`: it installs the hooks and imports the history that your agent already has. Then use "
    "your agent, and reload this page. `acr doctor` says why calls do not arrive, and `acr demo` shows a "
    "made-up fleet meanwhile."
)
_ALL_TIME = {"scope": "all"}


def notices(visit: Visit, body: Body) -> list[Note]:
    if body["state"] != "real":
        return caveats(body) + ([] if body["missing"] else [_way_on(visit, body)])
    if not visit.is_widened:
        return caveats(body)
    text = f"The {SCOPE_WORDS[visit.default_scope]} hold too little for this page."
    return [Note("info", "Showing all time", text), *caveats(body)]


def _way_on(visit: Visit, body: Body) -> Note:
    """Only a step that can help: a wider window if it has such calls, else each filter that is set."""
    if body.get("has_only_turns"):
        return Note("insufficient", "No tool calls", body["action"])
    if not _latest_day(visit, dict.fromkeys(visit.filters, "")):
        return Note("insufficient", "No calls recorded yet", _FIRST_STEPS)
    own = {n: text for n, text in visit.own.items() if n in LENSES["receipts"].parameters and n != "cursor"}
    text, latest = body["action"], _latest_day(visit, own)
    links = [
        Link(f"Drop {words}", visit.here(**{name: None, "cursor": None}))
        for name, words in visit.narrowings.items()
        if name not in (*WINDOW, "target")
    ]
    if body["scope"] == "session" and not links and not own:
        text = "No call of this session has arrived. If it has just ended, run `acr flush` and reload."
        links = [Link("All sessions", visit.url("sessions"))]
    elif not latest:
        text = "No call that ACR holds matches, in any window."
        links += [Link("What is installed, and what is used", visit.url("composition"))] * ("target" in own)
    elif body["scope"] != "all":
        links.insert(0, Link("Show all time", visit.in_scope("all")))
        if latest < visit.dates.get("since", ""):
            day = date.fromisoformat(latest)
            text += f" The latest such calls were on {day.day} {day:%b %Y}."
    return Note("insufficient", "Not enough data", text, links)


def _latest_day(visit: Visit, asked: Mapping[str, str]) -> str | None:
    """Of the calls that the page's filters and these let through. Only the log takes more than filters."""
    if any(asked.values()):
        calls = visit.lens("receipts", _ALL_TIME, **asked, limit=1)["receipts"]
        return str(local_moment(calls[0]["started_at"], visit.zone).date()) if calls else None
    days = visit.lens("activity", _ALL_TIME, **asked)["days"]
    return days[-1]["day"] if days else None
