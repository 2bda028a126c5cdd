"""The pages of lenses. Presenters have the words; these only choose and place their blocks."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import cast

from acr_api.dashboard.blocks import Page, Panel, panel
from acr_api.dashboard.visit import Visit
from acr_sdk.answers.trouble import AdviceReport
from acr_sdk.present import Body
from acr_sdk.present.blocks import Block, Chart, Headline, Link, Note, tables_in
from acr_sdk.present.calls import advice
from acr_sdk.present.presenter import Presenter
from acr_sdk.present.tables import local_moment, local_time
from acr_warehouse.clock import DAY_MS, floor_hour, to_ms
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.network.public.lookups import network_status

_ADVICE_SHOWN, _RECEIPTS_SHOWN = 3, 15
_ONE_WEEK = "This needs calls in two weeks running. It fills in as you use your agent."
_HOW_TO_MOVE = (
    "Stacked bars ran in parallel. Drag to zoom, or use + − 0 and the arrow keys. "
    "A dashed line stands for an idle stretch of over 10 minutes."
)


def _blocks(name: str, body: Body) -> list[Block]:
    return Presenter(name).figures(body) if body["state"] == "real" else []


def page_of(name: str) -> Callable[[Visit], Page]:
    """All that a lens has to say."""

    def build(visit: Visit) -> Page:
        body = visit.main_lens(name)
        return Page(Presenter(name).title, [*visit.notices(body), *_blocks(name, body)], visit.period(body))

    return build


def overview(visit: Visit) -> Page:
    bodies = visit.main_lenses("friction", "advice", "activity", *["trend"] * (visit.scope == "week"))
    friction = bodies["friction"]
    if friction["state"] != "real":
        return Page("Overview", visit.notices(friction), visit.period(friction))
    headline, time, *rest = _blocks("friction", friction)
    count = bodies["advice"]["advice_count"]
    to_advice = Link(f"All {count}" if count > _ADVICE_SHOWN else "Details", visit.url("advice"))
    blocks = [
        headline,
        panel(advice.top(cast(AdviceReport, bodies["advice"]), _ADVICE_SHOWN), width=7, links=[to_advice]),
        time,
        panel(replace(tables_in(rest)["sinks"], shown=12), links=[Link("All", visit.url("targets"))]),
        *(panel(b, width=5) for b in _blocks("activity", bodies["activity"]) if isinstance(b, Chart)),
        _week_against_last(visit, bodies),
    ]
    return Page("Overview", [*visit.notices(friction), *blocks], visit.period(friction))


def _week_against_last(visit: Visit, bodies: dict[str, Body]) -> Panel:
    """The week that ends now or, when the window's calls are older than that, the one that ends with them."""
    end = to_ms(datetime.fromisoformat(bodies["friction"]["summary"]["last_call_at"])) + 1
    title, window = "This week against the last", {"scope": "week"}
    if end < floor_hour(visit.now) - 7 * DAY_MS:
        title = "The last active week against the one before"
        window = {"since": str(end - 7 * DAY_MS), "until": str(end)}
    body = ("scope" in window and bodies.get("trend")) or visit.lens("trend", window)
    if body["state"] != "real":
        return Panel(title, Note("insufficient", "Not enough data", _ONE_WEEK), width=7)
    tables = tables_in(_blocks("trend", body))
    note = tables["trend"].note or tables["changes"].empty
    table = replace(tables["trend"], shown=6, operations_shown=0, note=note)
    link = Link("Details", visit.url("trend", **{"scope": None, "since": None, "until": None, **window}))
    return panel(table, title=title, width=7, links=[link])


def targets(visit: Visit) -> Page:
    friction = visit.main_lens("friction")
    blocks = [
        block
        for block in _blocks("friction", friction)
        if "split" in friction or not isinstance(block, Headline | Chart)
    ]
    if sinks := tables_in(blocks).get("sinks"):
        blocks[0] = replace(sinks, title="Sinks by target and operation", operations_shown=MAX_LIMIT)
    return Page("Targets", [*visit.notices(friction), *blocks], visit.period(friction))


def session(visit: Visit) -> Page:
    window = {"scope": "session", "session": visit.given.get("session", "")}
    body = visit.lens("timeline", window)
    if body["state"] != "real":
        return Page("Session", visit.notices(body), body["session_id"] or "")
    friction = visit.lens("friction", {**window, "session": body["session_id"] or ""})
    headline, time, *rest = _blocks("friction", friction)
    notices = visit.notices(body)
    if body["is_truncated"]:
        text = f"The timeline shows the first {len(body['calls']):,} of its {body['call_count']:,} calls."
        notices.append(Note("info", "A long session", text))
    # A target's page is reached with the session's days as its window.
    first, last = (
        local_moment(friction["summary"][k], visit.zone).date() for k in ("first_call_at", "last_call_at")
    )
    visit.window_of_links = {"scope": None, "since": str(first), "until": str(last)}
    sinks = tables_in(rest)["sinks"]
    sinks = replace(sinks, columns=sinks.columns[:5], shown=9, width=7)
    timeline = (panel(b, note=_HOW_TO_MOVE) for b in _blocks("timeline", body) if isinstance(b, Chart))
    title = f"Session of {local_time(body['started_at_ms'], visit.zone)}"
    subtitle = body["session_id"] or "Calls of the last hour that name no session"
    return Page(title, [*notices, headline, *timeline, sinks, time], subtitle)


def target(visit: Visit) -> Page:
    body = visit.main_lens("target")
    operation = body["filters"].get("operation")
    title = " · ".join(filter(None, [body["target"] or "Target", operation]))
    receipts = [_receipts(visit, body, operation)] if body["state"] == "real" else []
    return Page(title, [*visit.notices(body), *_blocks("target", body), *receipts], visit.period(body))


def _receipts(visit: Visit, target: Body, operation: str | None) -> Panel:
    asked = {
        "target": target["target"],
        "operation": operation or "",
        "status": visit.given.get("status", ""),
    }
    cursor = visit.given.get("cursor", "")
    is_whole = "csv" in visit.given or visit.given.get("sort", "").startswith("receipts.")
    body = visit.lens(
        "receipts", None, **asked, cursor=cursor, limit=MAX_LIMIT if is_whole else _RECEIPTS_SHOWN
    )

    def link(label: str, **changes: str | None) -> Link:
        return Link(label, visit.url("target", **{**asked, **changes}) + "#receipts")

    # The lens takes one outcome at a time, and a timeout or a partial result is a failure too.
    failed_as = sorted({row["status"] for row in target["failures"]} - {asked["status"]})
    links = [link(f"Only {status}", status=status) for status in failed_as]
    links += [link("Every outcome", status=None)] if asked["status"] else []
    links += [link("Newest")] if cursor or is_whole else []
    links += [link("Older", cursor=body["next_cursor"])] if body["next_cursor"] else []
    table = tables_in(Presenter("receipts").figures(body))["receipts"]
    columns = [column for column in table.columns if column.key != "target"]
    return panel(replace(table, title="Receipts", columns=columns, shown=_RECEIPTS_SHOWN), links=links)


def network(visit: Visit) -> Page:
    presenter = Presenter("network")
    blocks = presenter.blocks(network_status(visit.warehouse))
    return Page(presenter.title, blocks, "Every agent of this server, over 24 hours")
