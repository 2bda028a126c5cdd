"""A session, call by call and turn by turn."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from acr_sdk.answers.calls import TimelineReport
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Chart, Figure, Headline
from acr_sdk.present.tables import Column, Row, Table
from acr_sdk.present.why import WAITED_FOR

TITLE = "Timeline"
_MOST_SLOWEST = 5
_TOOL_TIME = Column("Tool time", "tool_ms", "duration", bound="is_upper_bound")
_SLOWEST = [Column("Target", "target"), words.OPERATION, words.STATUS, _TOOL_TIME]
_COLUMNS = [
    Column("Thread", "thread", is_minor=True),
    Column("Target or turn", "target"),
    words.OPERATION,
    words.STATUS,
    _TOOL_TIME,
    Column("Turn time", "turn_ms", "duration"),
    Column("Tokens", "tokens_used", "tokens", is_minor=True),
    Column("On you", "on_you_ms", "duration"),
    Column("Away", "away_ms", "duration", is_minor=True),
    words.CODE,
]


def present(body: TimelineReport) -> list[Block]:
    origin = body["started_at_ms"] or 0
    calls = [_call(dict(zip(body["call_fields"], call, strict=True)), origin) for call in body["calls"]]
    turns = [_placed(dict(zip(body["turn_fields"], turn, strict=True)), origin) for turn in body["turns"]]
    rows = sorted([*map(_turn, turns), *calls], key=lambda row: row["offset_ms"])
    figures = [
        words.tool_calls(body["call_count"]),
        Figure("Length", body["span_ms"], kind="duration", key="span_ms"),
        words.count("Model turns", sum(turn["kind"] == "model" for turn in turns), "turn_count"),
        words.count("Subagents", len(body["subagents"]), "subagent_count"),
    ]
    note = words.gap_note(any(call["is_upper_bound"] for call in calls))
    started = replace(words.started(body), link=_to_span)
    table = Table(
        "calls",
        [started, *_COLUMNS],
        rows,
        shown=100,
        title=TITLE,
        note=note,
        total=body["call_count"] + len(turns),
        also=["receipt_id"],
    )
    chart = Chart(table, "timeline", {"tool_ms": "tools"}, points=[*calls, *turns])
    timed = sorted((call for call in calls if call["tool_ms"]), key=lambda call: -call["tool_ms"])
    among = f"Among the first {len(calls):,} calls." * body["is_truncated"]
    slowest = Table(
        "slowest", [started, *_SLOWEST], timed[:_MOST_SLOWEST], title="Slowest calls", note=among, width=7
    )
    return [Headline(figures), *[slowest] * bool(timed), chart]


def _to_span(row: Row) -> str | None:
    """Selects a call in the drawing on the same page."""
    return f"#{row['receipt_id']}" if "receipt_id" in row else None


def thread_name(lane: int) -> str:
    return {-1: "Model", 0: "Main thread"}.get(lane) or f"Subagent {lane}"


def _placed(span: dict[str, Any], origin: int) -> dict[str, Any]:
    started = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=origin + span["offset_ms"])
    return span | {
        "started_at": started.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "started_at_ms": origin + span["offset_ms"],
        "thread": thread_name(span["lane"]),
    }


def _turn(turn: dict[str, Any]) -> Row:
    operation = (turn["operation"] or "").replace("_", " ") or None
    return turn | {"target": WAITED_FOR[turn["kind"]], "operation": operation, "turn_ms": turn["span_ms"]}


def _call(call: dict[str, Any], origin: int) -> Row:
    return _placed(call, origin) | {
        "is_upper_bound": call["tool_ms"] is not None and not call["is_measured"],
        "on_you_ms": call["human_ms"] or None,
        "away_ms": call["away_ms"] or None,
    }
