"""A row for each session, newest first."""

from dataclasses import replace

from acr_sdk.answers.calls import Session, SessionsReport
from acr_sdk.contracts.vocabulary import MIN_ACTIVE_MS
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Headline
from acr_sdk.present.tables import Column, Ref, Row, Table

TITLE = "Sessions"
_TOO_SHORT = "Under a minute of active time, or no call was timed."


def _filter(name: str) -> Column:
    return Column(
        name.capitalize(),
        name,
        link=lambda row: Ref("sessions", {name: row[name]}),
        is_minor=True,
    )


_COLUMNS = [
    Column("Started", "started_at", "time", link=words.to_session),
    *map(_filter, ("project", "label", "host")),
    words.CALLS,
    replace(words.FAILED, link=lambda row: row["session_id"] and words.to_failures(row)),
    Column("Active", "active_ms", "duration", words.NO_TIMING, is_minor=True),
    Column("On tools", "tools_ms", "duration", words.NO_TIMING, "is_upper_bound"),
    Column("Of active time", "share_on_tools", "percent", _TOO_SHORT, "is_upper_bound", is_minor=True),
    Column("On you", "waiting_on_you_ms", "duration", words.NO_TIMING),
    Column("Away", "away_ms", "duration", is_minor=True),
    Column("Cost", "cost_usd", "money"),
    Column("API errors", "failed_request_count", "number"),
    Column("Top sink", "top_sink", is_minor=True),
    Column("Session", "session_id", tone=words.quiet, is_to_copy=True),
]


def present(body: SessionsReport) -> list[Block]:
    # Calls without a session are a row too.
    total = body["session_count"] + sum(row["session_id"] is None for row in body["sessions"])
    table = Table(
        "sessions", _COLUMNS, list(map(_row, body["sessions"])), title="Sessions, newest first", total=total
    )
    return [Headline([words.count("Sessions", body["session_count"], "session_count")]), table]


def _row(session: Session) -> Row:
    sink, tools_ms, active_ms = session["top_sink"], session["tools_ms"], session["active_ms"] or 0
    share = round(tools_ms / active_ms, 6) if tools_ms is not None and active_ms >= MIN_ACTIVE_MS else None
    name = sink and sink["target"].removeprefix("platform:")
    if sink and sink["target"] == "platform:bash" and sink["operation"] not in (None, "other"):
        name = sink["operation"]
    rare = {key: session.get(key) or None for key in ("away_ms", "failed_request_count")}
    return {**session, **rare, "top_sink": name, "share_on_tools": share}
