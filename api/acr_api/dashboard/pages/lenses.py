"""The pages of lenses. Presenters have the words; these only choose and place their blocks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from acr_api.dashboard.blocks import Page, Panel, panel
from acr_api.dashboard.notices import notices
from acr_api.dashboard.visit import Visit
from acr_sdk.answers.friction import FrictionReport
from acr_sdk.present import Body, words
from acr_sdk.present.alerts.network import beside_own
from acr_sdk.present.blocks import Block, Chart, Headline, Link, Note, table_of, tables_in
from acr_sdk.present.money import priced
from acr_sdk.present.presenter import Presenter
from acr_sdk.present.tables import Ref, Table, local_time
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.network.public.lookups import network_status

_RECEIPTS_SHOWN, _PAGE_SIZE = 10, 50
_HOW_TO_MOVE = (
    "Stacked bars ran in parallel. Drag to zoom, or use + − 0 and the arrow keys. "
    "A dashed line stands for an idle stretch of over 10 minutes."
)


def blocks_of(name: str, body: Body) -> list[Block]:
    return Presenter(name).figures(body) if body["state"] == "real" else []


def by_name(name: str, body: Body) -> dict[str, Any]:
    """A presenter's tables and charts by their names, and its headline."""
    blocks = blocks_of(name, body)
    named: dict[str, Any] = {block.kind: block for block in blocks if isinstance(block, Headline)}
    return named | {table.name: block for block in blocks if (table := table_of(block))}


def friction_parts(body: Body) -> dict[str, Any]:
    """With the cost in the headline, where a page has room for it."""
    parts, usd = by_name("friction", body), body["why"]["cost_usd"]
    cost = replace(priced("Estimated cost", usd, "cost_usd", "at list prices"), link=Ref("cost"))
    return parts | {"headline": replace(parts["headline"], figures=[*parts["headline"].figures, cost])}


def those(blocks: dict[str, Any], *names: str) -> list[Any]:
    return [blocks[name] for name in names if name in blocks]


def page_of(name: str) -> Callable[[Visit], Page]:
    """All that a lens has to say."""

    def build(visit: Visit) -> Page:
        body = visit.main_lens(name)
        return Page(
            Presenter(name).title, [*notices(visit, body), *blocks_of(name, body)], visit.period(body)
        )

    return build


def targets(visit: Visit) -> Page:
    friction = visit.main_lens("friction")
    blocks = [
        block
        for block in blocks_of("friction", friction)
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
    parts = by_name("timeline", body) | friction_parts(friction)
    notes = notices(visit, body)
    if body["is_truncated"]:
        text = f"The timeline shows the first {len(body['calls']):,} of its {body['call_count']:,} calls."
        notes.append(Note("info", "A long session", text))
    blocks = [
        parts["headline"],
        panel(parts["calls"], note=_HOW_TO_MOVE),
        *those(parts, "slowest", "longest_waits", "causes"),
        *(replace(table, columns=table.columns[:3], width=5) for table in those(parts, "cost_causes")),
        *(replace(t, columns=t.columns[:5], shown=9, width=7) for t in those(parts, "sinks")),
        *those(parts, "time"),
    ]
    title = f"Session of {local_time(body['started_at_ms'], visit.zone)}"
    subtitle = body["session_id"] or "Calls of the last hour that name no session"
    return Page(title, [*notes, *blocks], subtitle)


def target(visit: Visit) -> Page:
    body = visit.main_lens("target")
    asked = {"target": body["target"], "operation": body["filters"].get("operation", "")}
    blocks: list[Block | Panel] = [*notices(visit, body), *blocks_of("target", body)]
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
    blocks = [panel(b, links=links) if isinstance(b, Table) else b for b in blocks_of("receipts", body)]
    return Page(Presenter("receipts").title, [*notices(visit, body), *blocks], visit.period(body))


def network(visit: Visit) -> Page:
    presenter = Presenter("network")
    own = visit.lens("friction", {"since": "24h"}, **dict.fromkeys(visit.filters, ""))
    blocks = beside_own(presenter.blocks(network_status(visit.warehouse)), cast(FrictionReport, own))
    return Page(presenter.title, blocks, "Every agent of this server, over 24 hours")
