"""The skill registry. Its names and texts are strangers', and are only ever shown as text."""

from acr_api.dashboard.blocks import Block, Field, Form, Page, Panel, Text
from acr_api.dashboard.visit import Visit
from acr_api.errors import ApiError, invalid
from acr_sdk.contracts.formatting import about, counted, number, percent
from acr_sdk.present import words
from acr_sdk.present.blocks import Figure, Headline, Link, Note
from acr_sdk.present.tables import Column, Row, Table, Tone, local_time
from acr_warehouse.clock import DAY_MS
from acr_warehouse.lenses.query import MAX_LIMIT, number_between
from acr_warehouse.skills import registry
from acr_warehouse.skills.sources import SOURCES, setting_name

_PAGE = 50
_CHANGE_DAYS = 30
_LONGEST_SEARCH = 200
_SUBTITLE = "Published skills, and what agents report of them. ACR gives no security verdict."
_SWITCHES = " or ".join(f"`{setting_name(source, 'URL')}`" for source in SOURCES)
_EMPTY = (
    f"The crawlers are off until this server's operator turns them on, with {_SWITCHES}. "
    "If one is on, its first pass has found nothing yet."
)


def _signal_tone(row: Row) -> Tone:
    return "bad" if row["anomaly_signal_count"] else ""


_SIGNALS = [
    words.AGENTS,
    Column("Anomalies", "anomaly_signal_count", "about", words.UNDER_FLOOR, tone=_signal_tone),
]


def _skill_columns(visit: Visit) -> list[Column]:
    return [
        Column("Skill", "skill_name", link=lambda row: visit.url("skill", skill=row["skill_id"])),
        Column("Description", "description", "prose"),
        Column("Version", "version"),
        Column("Source", "skill_source"),
    ]


def skills(visit: Visit) -> Page:
    text, offset = (
        visit.given.get("q", ""),
        number_between("offset", visit.given.get("offset", "0"), 0, 10**9),
    )
    if len(text) > _LONGEST_SEARCH:
        raise invalid(f"A search is up to {_LONGEST_SEARCH} characters.")
    sources = registry.sources(visit.warehouse)["sources"]
    if not any(source["skill_count"] for source in sources):
        return Page("Skills", [Note("insufficient", "No skills yet", _EMPTY), _sources(sources)], _SUBTITLE)
    limit, offset = (MAX_LIMIT, 0) if "csv" in visit.given else (_PAGE, offset)
    found = registry.search(visit.warehouse, registry.Filters(text), limit, offset)
    turns = {"Previous": max(0, offset - limit) if offset else -1, "Next": offset + limit}
    links = [
        Link(label, visit.url("skills", q=text, offset=str(at)))
        for label, at in turns.items()
        if 0 <= at < found["total"]
    ]
    table = Table(
        "skills", [*_skill_columns(visit), *_SIGNALS], found["skills"], "No skill has all those words."
    )
    title = counted(found["total"], "skill") + (f" for “{text}”" if text else "")
    changes = registry.changes(visit.warehouse, visit.now - _CHANGE_DAYS * DAY_MS, _PAGE)["changes"]
    changed = [*_skill_columns(visit), Column("Changed", "content_changed_at", "time")]
    blocks: list[Block] = [
        Form([Field("q", "Name, description, author or tag", text, "search", is_required=False)], "Search"),
        Panel(title, table, "Those with anomaly signals first, then the most used.", links=links),
        Panel(
            f"Changed in {_CHANGE_DAYS} days",
            Table("changes", changed, changes, "No skill's text changed.", 10),
        ),
        _sources(sources),
    ]
    return Page("Skills", blocks, _SUBTITLE)


def _sources(sources: list[Row]) -> Panel:
    parts = [
        Column("Source", "source_id"),
        Column("Crawler", "crawler", "badge", tone=lambda row: "good" if row["enabled"] else "quiet"),
        Column("Skills", "skill_count", "number"),
        Column("Last crawl", "last_crawl_at", "time", "It has never been crawled."),
        Column("Result", "last_crawl_status"),
        Column("Error", "last_crawl_error", "prose"),
    ]
    rows = [{**source, "crawler": "on" if source["enabled"] else "off"} for source in sources]
    return Panel("Sources", Table("sources", parts, rows))


def skill(visit: Visit) -> Page:
    reference = visit.given.get("skill", "")
    body = registry.detail(visit.warehouse, reference) if reference else None
    if body is None:
        raise ApiError(404, "NOT_FOUND", "The registry has no such skill.")
    matched = {"hash": "that declare this very text", "name": "that use a skill of this name"}
    stats = [
        Figure(
            "Agents",
            number(body["agent_count"]),
            matched.get(body["signals_matched_by"], ""),
            words.UNDER_FLOOR,
        ),
        Figure("Calls", about(body["interaction_count"]), "in the last 24 hours", words.UNDER_FLOOR),
        Figure(
            "Anomalies",
            about(body["anomaly_signal_count"]),
            f"{percent(body['anomaly_signal_rate'])} of calls" if body["interaction_count"] else "",
            words.UNDER_FLOOR,
            _signal_tone(body),
        ),
        Figure(
            "Versions",
            number(len(body["versions"])),
            f"since {local_time(body['first_seen_at'], visit.zone)}",
        ),
    ]
    parts = [
        Column("Seen", "detected_at", "time"),
        Column("Version", "version"),
        Column("Change", "change_type", "badge", tone=lambda _: "quiet"),
        Column("SHA-256", "skill_hash", "prose", tone=lambda _: "quiet"),
        *_SIGNALS,
    ]
    blocks: list[Block] = [Headline(stats), Panel("Versions", Table("versions", parts, body["versions"]))]
    if body["related_skills"]:
        related = Table("related", [*_skill_columns(visit), *_SIGNALS], body["related_skills"])
        blocks.append(Panel("Of the same name or package", related))
    if body["skill_content"] is None:
        blocks.insert(0, Note("info", "Withdrawn", "Its publisher has removed it, so its text is not shown."))
    else:
        links = [Link("Source", body["source_url"])] if body["source_url"] else []
        blocks.append(Panel("SKILL.md", Text(body["skill_content"], is_wrapped=True), links=links))
    facts = [body["description"], f"{body['skill_source']}: {body['location']}", body["author"]]
    return Page(body["skill_name"], blocks, " · ".join(filter(None, facts)))
