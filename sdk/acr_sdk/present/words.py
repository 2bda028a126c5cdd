"""Columns and phrases that several presenters share, so that a figure has one name everywhere."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from acr_sdk.answers import Report
from acr_sdk.answers.friction import Timings
from acr_sdk.contracts.formatting import GAP_NOTE, counted, percent
from acr_sdk.contracts.vocabulary import FAILURES
from acr_sdk.present.blocks import Chart, Figure
from acr_sdk.present.tables import Column, Ranked, Ref, Row, Table, Tone, local_moment, local_time

NO_TIMING = "Its calls were not timed, or their time was yours or a subagent's."
NO_OUTCOME = "No call ran to a known outcome."
NOT_MEASURED = "No call was timed by the host, the caller or the proxy."
NO_HOST = "These calls did not name their host, as an SDK's do not."
UNDER_FLOOR = "Nothing is published until five persistent agents use it."
_SEVERITIES: dict[str, Tone] = {
    "critical": "bad",
    "high": "bad",
    "medium": "warn",
    "low": "quiet",
    "info": "quiet",
}
# Over a longer span than this, each day's bar would be a hairline.
_MOST_DAYS_FILLED = 92


def to_target(row: Row) -> Ref | None:
    """A target that was never called has no page."""
    target = row.get("target") or row.get("target_system_id")
    if not target or row.get("interaction_count") == 0:
        return None
    return Ref("target", {"target": target, "operation": row.get("operation")})


def to_session(row: Row) -> Ref | None:
    return Ref("session", {"session": row["session_id"]}) if row["session_id"] else None


def to_call(row: Row) -> Ref | None:
    """The call, selected in its session's timeline."""
    return (session := to_session(row)) and session._replace(anchor=row["receipt_id"])


def to_calls(row: Row, **only: str | None) -> Ref:
    """The calls that a row counts: those of its target, operation or session."""
    named = {
        "target": row.get("target") or row.get("target_system_id"),
        "operation": row.get("operation"),
        "session": row.get("session_id"),
    }
    return Ref("receipts", {name: value for name, value in named.items() if value} | only)


def to_failures(row: Row) -> Ref:
    return to_calls(row, failed="true")


def to_sessions(by: str) -> Ref:
    """The sessions, with those that have the most of a figure first."""
    return Ref("sessions", {"sort": f"sessions.{by}:desc"})


def quiet(_: Row) -> Tone:
    return "quiet"


def _status_tone(row: Row) -> Tone:
    return "bad" if row.get("status") in FAILURES else "good" if row.get("status") == "success" else "quiet"


TARGET = Column("Target", "target", link=to_target)
TREE = Column("Target and operation", "target", "tree", link=to_target)
OPERATION = Column("Operation", "operation")
DAY = Column("Day", "day")
CALLS = Column("Calls", "interaction_count", "number")
AGENTS = Column("Agents", "agent_count", "number", UNDER_FLOOR)
FAILED = Column("Failed", "failure_count", "number", tone=lambda r: "bad" if r["failure_count"] else "quiet")
# For rows that `to_calls` can tell apart.
CALLS_LINKED, FAILED_LINKED = replace(CALLS, link=to_calls), replace(FAILED, link=to_failures)
FAILURE_RATE = Column("Failure rate", "failure_rate", "percent", NO_OUTCOME)
# Calls that overlap share the overlap, so these times add up.
TOOL_TIME = Column("Tool time", "wall_ms", "duration", NO_TIMING, "is_upper_bound")
MEDIAN = Column("Median", "median_duration_ms", "duration", NOT_MEASURED)
P95 = Column("p95", "p95_duration_ms", "duration", NOT_MEASURED, is_minor=True)
STATUS = Column("Outcome", "status", "badge", tone=_status_tone)
CODE = Column("Code", "error_code")
SEVERITY = Column("Severity", "severity", "badge", tone=lambda row: _SEVERITIES[row["severity"]])
# For rows from `timings`.
TIMINGS = [
    TOOL_TIME,
    Column("Share", "proportion_of_total", "share", NO_TIMING, "is_upper_bound", is_minor=True),
    CALLS_LINKED,
    FAILED_LINKED,
    Column("Median", "median_ms", "duration", NO_TIMING, "percentiles_are_upper_bounds"),
    Column("p95", "p95_ms", "duration", NO_TIMING, "percentiles_are_upper_bounds", is_minor=True),
]


def timings(figures: Timings) -> Row:
    """Measured times and gaps never share a percentile, so this takes the kind that most calls have."""
    is_gap = figures["gap_count"] > figures["measured_count"]
    return {
        **figures,
        "median_ms": figures["gap_median_ms" if is_gap else "median_duration_ms"],
        "p95_ms": figures["gap_p95_ms" if is_gap else "p95_duration_ms"],
        "percentiles_are_upper_bounds": is_gap,
    }


def by_severity(rows: Sequence[Row]) -> list[Row]:
    """Worst first, and so that sorting by the column means the same."""
    ranked = [{**r, "severity": Ranked(r["severity"], list(_SEVERITIES).index(r["severity"]))} for r in rows]
    return sorted(ranked, key=lambda row: row["severity"].rank)


def count(label: str, value: float | None, key: str, note: str = "", why: str = "") -> Figure:
    return Figure(label, value, note, why, kind="number", key=key)


def tool_calls(calls: int, note: str = "") -> Figure:
    return replace(count("Tool calls", calls, "total_interactions", note), link=to_calls({}))


def visible_failures(failures: int, rate: float | None, hidden: int = 0) -> Figure:
    note = NO_OUTCOME if rate is None else f"{percent(rate)} of completed calls"
    note += f"; {counted(hidden, 'outcome')} hidden by a pipe" if hidden else ""
    figure = count("Visible failures", failures, "total_failures", note)
    return replace(figure, tone="bad" if failures else "", link=to_failures({}), data={"failure_rate": rate})


def gap_note(is_upper_bound: bool) -> str:
    return GAP_NOTE if is_upper_bound else ""


def named(target: str, operation: str | None) -> str:
    return f"{target} {operation}" if operation else target


def when(moment: str | None, body: Report) -> str:
    return local_time(moment, ZoneInfo(body["timezone"])) if moment else ""


def started(body: Report) -> Column:
    """When a call began. The clock alone is enough only while all are of one day."""
    ends = (body["period_start"] or 0, body["period_end"])
    days = {local_moment(end, ZoneInfo(body["timezone"])).date() for end in ends}
    return Column("Started", "started_at", "clock" if len(days) == 1 else "instant", link=to_call)


def every_day(rows: Sequence[Row], *reaching: date) -> list[Row]:
    """A day without calls has no row in a lens, but must take its place on a chart's axis."""
    known = {date.fromisoformat(row["day"]): row for row in rows}
    first, last = min([*known, *reaching]), max([*known, *reaching])
    if (last - first).days > _MOST_DAYS_FILLED:
        return list(rows)
    filler = {"interaction_count": 0, "failure_count": 0, "is_filler": True}
    days = (first + timedelta(n) for n in range((last - first).days + 1))
    return [known.get(day) or {"day": str(day), **filler} for day in days]


def days_of(rows: Sequence[Row], body: Report) -> list[Row]:
    """A named scope is drawn whole; any other window from its first call to its last."""
    ends = (body["period_start"], body["period_end"]) if body["scope"] in ("week", "month") else ()
    return every_day(rows, *(local_moment(end, ZoneInfo(body["timezone"])).date() for end in ends if end))


def over_days(table: Table, series: dict[str, str], *, as_lines: bool = False) -> Chart:
    days = [date.fromisoformat(row["day"]) for row in table.rows]
    labels = [f"{day.day} {day:%b}" + f" {day.year}" * (days[0].year != days[-1].year) for day in days]
    note = "Empty days are left out." if (days[-1] - days[0]).days >= len(days) else ""
    return Chart(replace(table, note=note, shown=400), "lines" if as_lines else "overlaid", series, labels)


def calls_by_day(days: Sequence[Row], title: str = "Calls by day", time: Column = TOOL_TIME) -> Chart:
    table = Table(
        "days",
        [DAY, CALLS, FAILED, replace(time, why="")],
        days,
        title=title,
        width=5,
        also=["total_duration_ms"],
    )
    return over_days(table, {CALLS.key: "tools", FAILED.key: "failed"})
