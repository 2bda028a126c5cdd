"""The operator's answers. They are no agent's lenses, so `acr report` does not list them."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from acr_sdk.answers.fleet import FleetAdvice, FleetGroup, FleetReport, FleetTotals, FleetWindow
from acr_sdk.contracts.formatting import GAP_NOTE, counted
from acr_sdk.contracts.prices import ESTIMATE_NOTE
from acr_sdk.present import words
from acr_sdk.present.blocks import Actions, Block, Chart, Code, Figure, Headline, Note
from acr_sdk.present.tables import Column, Row, Table

_UTC = ZoneInfo("UTC")
_CHARTED, _IN_A_DIGEST, _LONGEST_LABEL = 6, 5, 14
_UNNAMED = {"team": "(no team)", "project": "(not shared)"}
_AGENTS = Column("Agents", "agent_count", "number")
_CALLS = Column("Calls", "interaction_count", "number")
_TIME = Column("Tool time", "wall_ms", "duration", words.NO_TIMING, "is_upper_bound")
_WAITS = Column("Waiting on people", "waiting_on_you_ms", "duration", "No call shows a wait.", is_minor=True)
_RATE = Column("Failure rate", "failure_rate", "percent", words.NO_OUTCOME)
_COST = Column("Cost", "cost_usd", "money", "No turn has tokens and a model with a price.")
_COMPARED = {
    _TIME: Column("Time ±", "wall_ms_change", "change"),
    _RATE: Column("Rate ±", "failure_rate_change", "points"),
    _COST: Column("Cost ±", "cost_usd_change", "change"),
}


def report(body: FleetReport, link: Callable[[Row], str | None] | None = None) -> list[Block]:
    if body["state"] != "real":
        return _caveats(body)
    by, rows = body["by"], [_row(body["by"], group) for group in body["groups"]]
    columns = [Column(by.capitalize(), by, link=link), _AGENTS, _CALLS]
    for column in _measures(body):
        columns += [column, _COMPARED[column]]
    notes = [
        _against(body["previous"]),
        GAP_NOTE * body["totals"]["is_upper_bound"],
        ESTIMATE_NOTE * (body["totals"]["cost_usd"] is not None),
        _unpriced(body),
        "Calls that two identities sent count once." * body["has_copies"],
        _unshared(body),
    ]
    table = Table(
        "groups",
        [*columns, _WAITS],
        rows,
        title=f"By {by}",
        note=" ".join(filter(None, notes)),
        total=body["group_count"],
        also=["failure_count", "has_unpriced"],
    )
    return [*_caveats(body), _headline(body), table]


def charts(body: FleetReport) -> list[Chart]:
    """Each measure of the largest groups beside the period before, and the days."""
    if body["state"] != "real":
        return []
    by = body["by"]
    largest = sorted(body["groups"], key=lambda group: -(group["wall_ms"] or 0))[:_CHARTED]
    rows = [_row(by, group) for group in body["groups"] if group in largest]
    labels = [_short(row[by]) for row in rows]
    found = []
    for column in _measures(body):
        if any(row[column.key] is not None for row in rows):
            before = Column("The period before", f"previous_{column.key}", column.kind)
            series = {before.key: "other"} if body["previous"] else {}
            series[column.key] = {_TIME: "tools", _RATE: "failed", _COST: "model"}[column]
            columns = [Column(by.capitalize(), by), *[before] * bool(body["previous"]), column]
            table = Table(column.key, columns, rows, title=f"{column.title} by {by}")
            found.append(Chart(table, "grouped", series, labels))
    ends = (body["period_start"], body["period_end"]) if body["scope"] in ("week", "month") else ()
    days = words.every_day(body["days"], *(date.fromisoformat(end[:10]) for end in ends if end))
    failed = Column("Failed", "failure_count", "number")
    columns = [words.DAY, _CALLS, failed, replace(_TIME, why=""), replace(_COST, why="")]
    by_day = Table("days", columns, days, title="Calls by UTC day")
    found.append(words.over_days(by_day, {_CALLS.key: "tools", failed.key: "failed"}))
    # They go two abreast, and an odd one takes the whole width.
    return [
        replace(chart, table=replace(chart.table, width=5 if n % 2 else 7 if chart is not found[-1] else 12))
        for n, chart in enumerate(found)
    ]


def advice(body: FleetAdvice) -> list[Block]:
    if body["state"] != "real":
        return _caveats(body)
    columns = [
        Column("Advice", "title", "title"),
        Column("Evidence", "evidence", "prose"),
        Column("What to do", "action", "prose"),
    ]
    empty = "Nothing to change was found that concerns two agents or more. Each has `acr report advice`."
    also = ["kind", "target", "operation", "agent_count", "time_saved_ms", "is_upper_bound"]
    items = Table("advice", columns, body["advice"], empty, title="What would help most", also=also)
    snippets = [
        Code(f"{one['host_title']}: {one['file']}", one["text"], one["note"]) for one in body["snippets"]
    ]
    components = Table(
        "components",
        [
            Column("Server or skill", "target"),
            Column("Installed", "installed_count", "number"),
            Column("Used by", "agent_count", "number"),
            _CALLS,
            replace(_RATE, why=""),
            Column("Versions", "version_count", "number"),
            Column("Out of date", "outdated_count", "number"),
        ],
        body["components"],
        "No agent has declared or called an MCP server or a skill.",
        title="MCP servers and skills",
        note="Installed, Used by and Out of date count agents. A server's version is not known.",
    )
    return [*_caveats(body), Actions(items), *snippets, components]


def digest(figures: FleetReport, changes: FleetAdvice) -> str:
    """Short lines, since a chat has no columns."""
    first = datetime.fromisoformat(figures["period_start"] or figures["period_end"])
    last = datetime.fromisoformat(figures["period_end"]) - timedelta(milliseconds=1)
    lines = [f"ACR: your fleet from {first.day} {first:%b} to {last.day} {last:%b %Y} (UTC)"]
    lines += filter(None, [figures["missing_note"]])
    if figures["state"] != "real":
        return "\n".join([*lines, "No agent sent a call."])
    whole: FleetGroup = {**figures["totals"], "value": "All", "previous": figures["previous"]}
    teams = figures["groups"] if any(group["value"] for group in figures["groups"]) else []
    for row in (_row("team", group) for group in (whole, *teams)):
        parts = [counted(row["agent_count"], "agent"), counted(row["interaction_count"], "call")]
        for column, change in _COMPARED.items():
            moved = f" ({change.text(row, _UTC)})" if row[change.key] is not None else ""
            parts += [f"{column.title.lower()} {column.text(row, _UTC)}{moved}"] * (
                row[column.key] is not None
            )
        lines.append(f"{row['team']}: {', '.join(parts)}")
    if changes["advice"]:
        lines += [
            "",
            "What would help most:",
            *(f"• {one['title']}" for one in changes["advice"][:_IN_A_DIGEST]),
        ]
    notes = [ESTIMATE_NOTE * (whole["cost_usd"] is not None), _unpriced(figures), "More: acr fleet advice"]
    return "\n".join([*lines, "", " ".join(filter(None, notes))])


def _measures(body: FleetReport) -> list[Column]:
    """A model's turn has no target."""
    return [column for column in _COMPARED if column is not _COST or body["by"] != "target"]


def _row(by: str, group: FleetGroup) -> Row:
    before: Row = group["previous"] or {}
    return {
        **group,
        by: group["value"] or _UNNAMED.get(by, "(not named)"),
        **{f"previous_{column.key}": before.get(column.key) for column in _COMPARED},
        **{change.key: _change(column, group, group["previous"]) for column, change in _COMPARED.items()},
    }


def _change(column: Column, now: Row, before: FleetTotals | Row | None) -> float | None:
    new, old = now[column.key], dict(before or {}).get(column.key)
    if new is None or not isinstance(old, int | float):
        return None
    return float(new - old) if column is _RATE else new / old - 1 if old else None


def _headline(body: FleetReport) -> Headline:
    totals: Row = body["totals"]

    def figure(column: Column) -> Figure:
        change = _change(column, totals, body["previous"])
        moved = _COMPARED.get(column, _COMPARED[_TIME])
        note = "" if change is None else f"{moved.text({moved.key: change}, _UTC)} on the period before"
        value, is_bound = totals[column.key], column.is_bound(totals)
        return Figure(
            column.title, value, note, column.why, kind=column.kind, key=column.key, is_bound=is_bound
        )

    calls = replace(figure(_CALLS), note=f"by {counted(totals['agent_count'], 'agent')}")
    return Headline([calls, *map(figure, (_TIME, _WAITS, _RATE, _COST))])


def _caveats(body: FleetWindow) -> list[Block]:
    notes: list[Block] = (
        [Note("warning", "Data is missing", body["missing_note"])] if body["missing_note"] else []
    )
    if body["state"] != "real":
        notes.append(Note("insufficient", "Not enough data", body.get("action") or ""))
    return notes


def _against(before: FleetTotals | None) -> str:
    """A fleet that has grown takes more time, and should not look slower for that."""
    if before is None:
        return ""
    agents, calls = counted(before["agent_count"], "agent"), counted(before["interaction_count"], "call")
    return f"± is against the period before, when {agents} made {calls}."


def _unpriced(body: FleetReport) -> str:
    names = ", ".join(name or "turns that name no model" for name in body["unpriced_models"][:_IN_A_DIGEST])
    return names and f"Cost leaves out what has no price: {names}."


def _unshared(body: FleetReport) -> str:
    option = {"team": "--team NAME", "project": "--share-project"}.get(body["by"])
    is_lacking = option and any(group["value"] is None for group in body["groups"])
    return f"An agent shares its {body['by']} with `acr init {option}`." if is_lacking else ""


def _short(label: str) -> str:
    label = re.sub(r"^(platform:|mcp:|api:|claude-(?!code))", "", label)
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
