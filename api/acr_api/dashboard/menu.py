"""Every page of an agent's dashboard. A lens that no line here shows gets a page under "More"."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from acr_api.dashboard.blocks import Page
from acr_api.dashboard.pages import alerts, lenses, overview, pipeline, share, skills, trend
from acr_api.dashboard.visit import Visit
from acr_sdk.present.presenter import Presenter
from acr_warehouse.lenses.registry import LENSES


@dataclass(frozen=True)
class Entry:
    # The last part of its URL.
    name: str
    label: str
    build: Callable[[Visit], Page]
    # The lens whose default window it has. None: it does not depend on a window, and has no pickers.
    lens: str | None = None
    # What its forms can post.
    actions: Mapping[str, Callable[[Visit, Mapping[str, str]], None]] = field(default_factory=dict)
    # For a page about one thing: the page that lists such things, and stands for it in the menu.
    parent: str | None = None

    @property
    def default_scope(self) -> str | None:
        scope = self.lens and Presenter(self.lens).scope
        return None if scope == "session" else scope


def _of(lens: str, name: str = "") -> Entry:
    return Entry(name or lens, Presenter(lens).title, lenses.page_of(lens), lens)


_GROUPS = {
    "Calls": [
        Entry("overview", "Overview", overview.overview, "friction"),
        _of("advice"),
        _of("cost"),
        _of("context"),
        Entry("trend", "Trend", trend.trend, "trend", {"add": trend.add_mark, "remove": trend.remove_mark}),
        _of("sessions"),
        Entry("session", "Session", lenses.session, "timeline", parent="sessions"),
        Entry("targets", "Targets", lenses.targets, "friction"),
        Entry("target", "Target", lenses.target, "target", parent="targets"),
        _of("failure-registry", "failures"),
        Entry("receipts", "Receipts", lenses.receipts, "receipts"),
    ],
    "Set-up": [
        _of("composition-diff", "composition"),
        _of("coverage"),
        _of("stable-corridors", "corridors"),
        Entry("share", "Share", share.share, "friction", {"create": share.create, "revoke": share.revoke}),
    ],
    "Alerts": [
        Entry(
            "notifications", "Notifications", alerts.notifications, None, {"acknowledge": alerts.acknowledge}
        ),
        Entry(
            "watches",
            "Watches",
            alerts.watches,
            None,
            {"add": alerts.add_watch, "delete": alerts.delete_watch},
        ),
    ],
    "Network": [
        Entry("network", "Status", lenses.network),
        Entry("skills", "Skills", skills.skills, None),
        Entry("skill", "Skill", skills.skill, None, parent="skills"),
        Entry("pipeline", "Pipeline", pipeline.pipeline, None),
    ],
}
_SHOWN = {entry.lens for entries in _GROUPS.values() for entry in entries}
_GROUPS["More"] = [_of(lens) for lens in LENSES if lens not in _SHOWN]
PAGES = {entry.name: entry for entries in _GROUPS.values() for entry in entries}
MENU = {group: [entry for entry in entries if not entry.parent] for group, entries in _GROUPS.items()}
