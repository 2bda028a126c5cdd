"""The pages of lenses. Presenters have the words; these only choose and place their blocks."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from acr_api.dashboard.blocks import Page, Panel, panel
from acr_api.dashboard.notices import notices
from acr_api.dashboard.visit import Visit, window_within
from acr_sdk.answers.friction import FrictionReport
from acr_sdk.answers.trouble import AdviceReport
from acr_sdk.present import Body, words
from acr_sdk.present.alerts.network import beside_own
from acr_sdk.present.blocks import Block, Chart, Headline, Link, Note, table_of, tables_in
from acr_sdk.present.calls import advice
from acr_sdk.present.presenter import Presenter
from acr_sdk.present.tables import Column, Ref, Row, Table, local_time
from acr_warehouse.clock import DAY_MS, floor_hour, to_ms
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.network.public.lookups import network_status

_ADVICE_SHOWN, _RECEIPTS_SHOWN, _PAGE_SIZE = 3, 10, 50
_ONE_WEEK = "This needs calls in two weeks running. It fills in as you use your agent."
_HOW_TO_MOVE = (
    "Stacked bars ran in parallel. Drag to zoom, or use + − 0 and the arrow keys. "
    "A dashed line stands for an idle stretch of over 10 minutes."
)


def _blocks(name: str, body: Body) -> list[Block]:
    return Presenter(name).figures(body) if body["state"] == "real" else []


def _by_name(name: str, body: Body) -> dict[str, Any]:
    """A presenter's headline, and its tables and charts by their names."""
    return {table.name if (table := table_of(b)) else b.kind: b for b in _blocks(name, body)}  # type: ignore[union-attr]


def _those(blocks: dict[str, Any], *names: str) -> list[Any]:
    return [blocks[name] for name in names if name in blocks]


def page_of(name: str) -> Callable[[Visit], Page]:
    """All that a lens has to say."""

    def build(visit: Visit) -> Page:
        body = visit.main_lens(name)
        return Page(Presenter(name).title, [*notices(visit, body), *_blocks(name, body)], visit.period(body))

    return build


def overview(visit: Visit) -> Page:
    bodies = visit.main_lenses(
        "friction", "advice", "activity", *["trend"] * (visit.window == {"scope": "week"})
    )
    friction = bodies["friction"]
    if friction["state"] != "real":
        return Page("Overview", notices(visit, friction), visit.period(friction))
    parts = _by_name("friction", friction)
    count = bodies["advice"]["advice_count"]
    to_advice = Link(f"All {count}" if count > _ADVICE_SHOWN else "Details", Ref("advice"))
    blocks = [
        *_those(parts, "headline", "causes", "cost_causes"),
        panel(advice.top(cast(AdviceReport, bodies["advice"]), _ADVICE_SHOWN), width=7, links=[to_advice]),
        parts["time"],
        *(panel(replace(t, shown=12), links=[Link("All", Ref("targets"))]) for t in _those(parts, "sinks")),
        *(panel(b, width=5) for b in _blocks("activity", bodies["activity"]) if isinstance(b, Chart)),
        _week_against_last(visit, bodies),
    ]
    return Page("Overview", [*notices(visit, friction), *blocks], visit.period(friction))


def _week_against_last(visit: Visit, bodies: dict[str, Body]) -> Panel:
    """The week that ends now or, when the window's calls are older than that, the one that ends with them."""
    last_call_at = bodies["friction"]["summary"]["last_call_at"]
    end = to_ms(datetime.fromisoformat(last_call_at)) + 1 if last_call_at else visit.now
    title, within = "This week against the last", "week"
    if end < floor_hour(visit.now) - 7 * DAY_MS:
        title, within = "The last active week against the one before", f"{end - 7 * DAY_MS}/{end}"
    body = (within == "week" and bodies.get("trend")) or visit.lens("trend", window_within(within))
    if body["state"] != "real":
        return Panel(title, Note("insufficient", "Not enough data", _ONE_WEEK), width=7)
    tables = tables_in(_blocks("trend", body))
    note = tables["trend"].note or tables["changes"].empty
    table = replace(tables["trend"], shown=6, operations_shown=0, note=note)
    columns = [_linked_within(column, within) for column in table.columns]
    link = Link("Details", Ref("trend", {"within": within}))
    return panel(replace(table, columns=columns), title=title, width=7, links=[link])


def _linked_within(column: Column, within: str) -> Column:
    def link(row: Row) -> Ref | None:
        ref = column.link and column.link(row)
        return ref._replace(query={**ref.query, "within": within}) if isinstance(ref, Ref) else None

    return replace(column, link=link)


def targets(visit: Visit) -> Page:
    friction = visit.main_lens("friction")
    blocks = [
        block
        for block in _blocks("friction", friction)
        if "split" in friction or not isinstance(block, Headline | Chart)
    ]
    if sinks := tables_in(blocks).get("sinks"):
        whole = replace(sinks, title="Sinks by target and operation", operations_shown=MAX_LIMIT)
        blocks = [whole, *blocks[blocks.index(sinks) + 1 :]]
    return Page("Targets", [*notices(visit, friction), *blocks], visit.period(friction))


def session(visit: Visit) -> Page:
    window = {"scope": "session", "session": visit.given.get("session", "")}
    body = visit.lens("timeline", window)
    if body["state"] != "real":
        return Page("Session", notices(visit, body), body["session_id"] or "")
    friction = visit.lens("friction", {**window, "session": body["session_id"] or ""})
    if body["session_id"]:
        visit.given["session"] = body["session_id"]  # Its links lead to its own calls.
    parts = _by_name("timeline", body) | _by_name("friction", friction)
    notes = notices(visit, body)
    if body["is_truncated"]:
        text = f"The timeline shows the first {len(body['calls']):,} of its {body['call_count']:,} calls."
        notes.append(Note("info", "A long session", text))
    blocks = [
        *_those(parts, "headline", "causes", "cost_causes"),
        panel(parts["calls"], note=_HOW_TO_MOVE),
        *_those(parts, "slowest", "longest_waits"),
        *(replace(t, columns=t.columns[:5], shown=9, width=7) for t in _those(parts, "sinks")),
        *_those(parts, "time"),
    ]
    title = f"Session of {local_time(body['started_at_ms'], visit.zone)}"
    subtitle = body["session_id"] or "Calls of the last hour that name no session"
    return Page(title, [*notes, *blocks], subtitle)


def target(visit: Visit) -> Page:
    body = visit.main_lens("target")
    asked = {"target": body["target"], "operation": body["filters"].get("operation", "")}
    blocks: list[Block | Panel] = [*notices(visit, body), *_blocks("target", body)]
    if body["state"] == "real":
        log = visit.lens("receipts", None, **asked, limit=_RECEIPTS_SHOWN)
        table = tables_in(Presenter("receipts").figures(log))["receipts"]
        columns = [column for column in table.columns if column.key != "target"]
        links = [Link(f"All {log['match_count']:,}", words.to_calls(asked))]
        links += [Link("Only failures", words.to_failures(asked))] * bool(body["failures"])
        blocks.append(panel(replace(table, title="Latest calls", columns=columns, total=0), links=links))
    return Page(" · ".join(filter(None, asked.values())) or "Target", blocks, visit.period(body))


def receipts(visit: Visit) -> Page:
    """A page of the log. Sorting and the CSV take as many calls as a lens gives."""
    is_whole = not visit.given.keys().isdisjoint(("csv", "sort"))
    body = visit.main_lens("receipts", limit=str(MAX_LIMIT if is_whole else _PAGE_SIZE))
    links = [Link("Newest", visit.here(cursor=None, sort=None))] * (is_whole or "cursor" in visit.given)
    if body["next_cursor"] and not is_whole:
        links.append(Link("Older", visit.here(cursor=body["next_cursor"])))
    blocks = [panel(b, links=links) if isinstance(b, Table) else b for b in _blocks("receipts", body)]
    return Page(Presenter("receipts").title, [*notices(visit, body), *blocks], visit.period(body))


def network(visit: Visit) -> Page:
    presenter = Presenter("network")
    own = visit.lens("friction", {"since": "24h"}, **dict.fromkeys(visit.filters, ""))
    blocks = beside_own(presenter.blocks(network_status(visit.warehouse)), cast(FrictionReport, own))
    return Page(presenter.title, blocks, "Every agent of this server, over 24 hours")
