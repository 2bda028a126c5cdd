"""The tables with which a report opens: causes in time and in money, and a session's longest waits."""

from dataclasses import replace

from acr_sdk.answers.friction import FrictionReport
from acr_sdk.answers.why import LongWait
from acr_sdk.contracts.formatting import money
from acr_sdk.contracts.tools import call_name
from acr_sdk.present import words
from acr_sdk.present.tables import Column, Ref, Row, Table

WAITED_FOR = {
    "tool": "Running",
    "approval": "Approval",
    "probable_approval": "Approval, probably",
    "question": "A question",
    "refusal": "A refusal",
    "overhead": "Host overhead",
    "model": "The model",
    "backoff": "Back-off",
    "compaction": "Compaction",
    "hook": "Your hooks",
}
_PAGES = {"approval": "advice", "hook": "advice", "results": "context", "cache_expiry": "context"}
_SESSIONS_BY = dict.fromkeys(("question", "refusal"), "waiting_on_you_ms")


def _to_evidence(row: Row) -> Ref | None:
    if row["kind"] == "failure":
        return words.to_failures(row)
    if row["kind"] in _PAGES:
        return Ref(_PAGES[row["kind"]])
    if row["time_ms"] is None and row["cost_usd"] is not None:
        return Ref("cost")
    return words.to_target(row) or words.to_sessions(_SESSIONS_BY.get(row["kind"], "active_ms"))


_CAUSE, _DETAIL = Column("Cause", "title", "title", link=_to_evidence), Column("Detail", "detail", "prose")
_TIMES = [
    _CAUSE,
    Column("Time", "time_ms", "duration", "The host did not say how long it took.", "is_upper_bound"),
    Column("Share", "share", "percent", bound="is_upper_bound", is_minor=True),
    _DETAIL,
]
_COSTS = [
    _CAUSE,
    Column("Cost", "cost_usd", "money"),
    Column("Share", "share", "percent", is_minor=True),
    _DETAIL,
]
_WAITS = [
    Column("Lasted", "duration_ms", "duration", bound="is_upper_bound"),
    Column("For", "what", "prose"),
    Column("Then away", "away_ms", "duration", is_minor=True),
]


def tables(body: FrictionReport) -> list[Table]:
    why = body["why"]
    waits = [replace(words.started(body), link=None), *_WAITS]
    note = f"Of {money(why['cost_usd'])}, an estimate at list prices."
    if any(cause["kind"] in ("cache_expiry", "failure") for cause in why["by_cost"]):
        note += " Expiry and failed calls are also inside the other rows."
    found = [
        Table("causes", _TIMES, why["by_time"], title="Why it took so long, largest first", width=7),
        Table("cost_causes", _COSTS, why["by_cost"], title="Why it cost so much", note=note, width=7),
        Table("longest_waits", waits, list(map(_wait, why["longest_waits"])), title="Longest waits", width=5),
    ]
    return [table for table in found if table.rows]


def _wait(wait: LongWait) -> Row:
    subject = call_name(wait["target"], wait["operation"]) if wait["target"] else wait["error_code"]
    subject = wait["operation"] if wait["kind"] == "hook" else subject
    return {**wait, "what": ": ".join(filter(None, (WAITED_FOR.get(wait["kind"], wait["kind"]), subject)))}
