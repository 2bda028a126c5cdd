"""The first page: why work took as long and cost as much as it did, and what to change."""

from dataclasses import replace
from datetime import datetime
from typing import cast

from acr_api.dashboard.blocks import Page, Panel, panel
from acr_api.dashboard.notices import notices
from acr_api.dashboard.pages.lenses import by_name, friction_parts, those
from acr_api.dashboard.visit import Visit, window_within
from acr_sdk.answers.trouble import AdviceReport
from acr_sdk.present import Body
from acr_sdk.present.blocks import Link, Note
from acr_sdk.present.calls import advice
from acr_sdk.present.tables import Column, Ref, Row
from acr_warehouse.clock import DAY_MS, floor_hour, to_ms

_CHANGES_SHOWN, _SINKS_SHOWN = 3, 12
_CAUSES_SHOWN = {"causes": 5, "cost_causes": 3}
_ONE_WEEK = "This needs calls in two weeks running. It fills in as you use your agent."


def overview(visit: Visit) -> Page:
    is_week = visit.window == {"scope": "week"}
    bodies = visit.main_lenses("friction", "advice", "activity", *["trend"] * is_week)
    friction, to_do = bodies["friction"], cast(AdviceReport, bodies["advice"])
    if friction["state"] != "real":
        return Page("Overview", notices(visit, friction), visit.period(friction))
    parts = friction_parts(friction)
    why = [panel(replace(parts[name], shown=n)) for name, n in _CAUSES_SHOWN.items() if name in parts]
    count = to_do["advice_count"]
    to_advice = [Link(f"All {count}" if count > _CHANGES_SHOWN else "Details", Ref("advice"))]
    changes = panel(advice.top(to_do, _CHANGES_SHOWN), width=5, links=to_advice, is_tall=len(why) > 1)
    to_targets = [Link("All", Ref("targets"))]
    blocks = [
        *notices(visit, friction),
        *advice.incidents(to_do),
        parts["headline"],
        *(*why[:1], changes, *why[1:]),
        *(panel(replace(t, shown=_SINKS_SHOWN), links=to_targets) for t in those(parts, "sinks")),
        parts["time"],
        *(panel(chart, width=7) for chart in those(by_name("activity", bodies["activity"]), "days")),
        _week_against_last(visit, bodies),
    ]
    return Page("Overview", blocks, visit.period(friction))


def _week_against_last(visit: Visit, bodies: dict[str, Body]) -> Panel:
    """The week that ends now or, when the window's calls are older than that, the one that ends with them."""
    last_call_at = bodies["friction"]["summary"]["last_call_at"]
    end = to_ms(datetime.fromisoformat(last_call_at)) + 1 if last_call_at else visit.now
    title, within = "This week against the last", "week"
    if end < floor_hour(visit.now) - 7 * DAY_MS:
        title, within = "The last active week against the one before", f"{end - 7 * DAY_MS}/{end}"
    body = (within == "week" and bodies.get("trend")) or visit.lens("trend", window_within(within))
    if body["state"] != "real":
        return Panel(title, Note("insufficient", "Not enough data", _ONE_WEEK))
    table, changes = those(by_name("trend", body), "trend", "changes")
    note = table.note if changes.rows else f"{table.note} {changes.empty}"
    columns = [_linked_within(column, within) for column in table.columns]
    links = [Link("Details", Ref("trend", {"within": within}))]
    table = replace(table, columns=columns, shown=6, operations_shown=0, title=title, note=note)
    return panel(table, links=links)


def _linked_within(column: Column, within: str) -> Column:
    def link(row: Row) -> Ref | None:
        ref = column.link and column.link(row)
        return ref._replace(query={**ref.query, "within": within}) if isinstance(ref, Ref) else None

    return replace(column, link=link) if column.link else column
