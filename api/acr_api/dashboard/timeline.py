"""Lays out the timeline lens for `static/charts.js`: rows for parallel calls, and idle time cut out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from acr_sdk.contracts.formatting import duration
from acr_sdk.contracts.timing import ON_YOU
from acr_sdk.contracts.vocabulary import FAILURES, LONGEST_WAIT_MS
from acr_sdk.present.calls.timeline import thread_name
from acr_sdk.present.tables import Column, Row
from acr_sdk.present.why import WAITED_FOR
from acr_warehouse.clock import MINUTE_MS

Body = dict[str, Any]
_IDLE_MS = 10 * MINUTE_MS
# What is left of an idle stretch, as a share of the time that is drawn.
_IDLE_SHARE = 0.01
# Beyond this many calls at once, a lane draws them over each other.
_MOST_ROWS = 8
_LEGEND = {
    "Tool": "tools",
    "Failed": "failed",
    "Waiting on you": "human",
    "Subagent run": "delegated",
    "Model": "model",
    "Overhead, or no timing": "other",
}
_STARTED = Column("Started", "started_at_ms", "instant")


@dataclass
class _Bar:
    start: float
    length: float
    # -1 is the model, 0 the main thread, and n the nth subagent.
    lane: int
    # Each colour's part of the bar, from the left.
    parts: list[tuple[str, float]]
    tip: list[str]
    receipt_id: str | None = None
    row: int = 0


def draw_timeline(points: Sequence[Row], zone: ZoneInfo) -> tuple[dict[str, str], Body]:
    origin = points[0]["started_at_ms"] - points[0]["offset_ms"]
    bars = [bar for call in points if "target" in call for bar in _call_bars(call, zone)]
    bars += [_turn_bar(turn, zone) for turn in points if "target" not in turn and turn["span_ms"]]
    bars.sort(key=lambda bar: (bar.start, bar.lane))
    lanes = _stack(bars)
    bursts, length = _cut_idle(bars, origin)
    spans = []
    for index, bar in enumerate(bars):
        at = bar.start
        for colour, part in bar.parts:
            spans.append([round(at, 1), round(at := at + part, 1), bar.row, colour, index])
    drawing = {
        "style": "timeline",
        "spans": spans,
        "lanes": lanes,
        "bursts": bursts,
        "length": length,
        "tips": [bar.tip for bar in bars],
        # A call whose wait is a bar of its own is found by its tool's, which comes later.
        "calls": {bar.receipt_id: index for index, bar in enumerate(bars) if bar.receipt_id},
    }
    used = {colour for bar in bars for colour, _ in bar.parts}
    return {name: colour for name, colour in _LEGEND.items() if colour in used}, drawing


def _call_bars(call: Row, zone: ZoneInfo) -> list[_Bar]:
    """One bar, unless the user was away: then its wait is cut short, and the rest is an idle stretch."""
    length, human, tool = call["span_ms"] or 0, call["human_ms"] or 0, call["tool_ms"]
    is_delegation = call["time_class"] == "delegation"
    if call["status"] in FAILURES:
        colour = "failed"
    elif call["time_class"] in ("question", "refusal"):
        colour = "human"
    else:
        colour = "delegated" if is_delegation else "other" if tool is None else "tools"
    tip = [
        " · ".join(filter(None, (call["target"], call["operation"]))),
        " · ".join(filter(None, (_STARTED.text(call, zone), call["status"], call["error_code"]))),
    ]
    tip += [f"Tool time: {duration(tool, call['is_upper_bound'])}"] if tool is not None else []
    tip += [f"Waiting on you: {duration(human)}"] if human else []
    tip += [f"Away: {duration(call['away_ms'])}"] if call["away_ms"] else []
    tip += [f"Ran for {duration(length)}"] if is_delegation and length else []

    def bar(start_ms: float | None, *parts: tuple[str, float]) -> _Bar:
        start, whole = call["offset_ms"] + (start_ms or 0), sum(part for _, part in parts)
        return _Bar(start, whole, call["lane"], list(parts), tip, call["receipt_id"])

    if is_delegation or not call["wait_ms"]:
        return [bar(call["tool_start_ms"], (colour, tool or length))]
    waited = ("human" if call["wait_kind"] in ON_YOU else "other", min(call["wait_ms"], LONGEST_WAIT_MS))
    if tool is None:
        return [bar(call["wait_start_ms"], waited)]
    if call["wait_start_ms"] + waited[1] == call["tool_start_ms"]:
        return [bar(call["wait_start_ms"], waited, (colour, tool))]
    return [bar(call["wait_start_ms"], waited), bar(call["tool_start_ms"], (colour, tool))]


def _turn_bar(turn: Row, zone: ZoneInfo) -> _Bar:
    """A subagent's model time fills the gaps in its own lane; the main thread's has a lane to itself."""
    tip = [WAITED_FOR[turn["kind"]], _STARTED.text(turn, zone), duration(turn["span_ms"])]
    tip += [f"{turn['tokens_used']:,} tokens"] if turn["tokens_used"] else []
    parts = [("other" if turn["kind"] == "hook" else "model", turn["span_ms"])]
    return _Bar(turn["offset_ms"], turn["span_ms"], turn["lane"] or -1, parts, tip)


def _stack(bars: list[_Bar]) -> list[Body]:
    """Gives each bar the topmost row of its lane that is free, and says which rows each lane has."""
    ends: dict[int, list[float]] = {}
    for bar in bars:
        rows = ends.setdefault(bar.lane, [bar.start])
        if not bar.receipt_id:
            continue
        free = next((row for row, end in enumerate(rows) if end <= bar.start), len(rows))
        bar.row = free if free < _MOST_ROWS else rows.index(min(rows))
        rows[bar.row : bar.row + 1] = [max([bar.start + bar.length, *rows[bar.row : bar.row + 1]])]
    lanes: dict[int, Body] = {}
    first = 0
    for lane, rows in sorted(ends.items()):
        lanes[lane] = {"name": thread_name(lane), "first": first, "rows": len(rows)}
        first += len(rows)
    for bar in bars:
        bar.row += lanes[bar.lane]["first"]
    return list(lanes.values())


def _cut_idle(bars: list[_Bar], origin: int) -> tuple[list[list[float]], float]:
    """Moves the bars left over idle stretches. Gives each burst's place and time, and the whole length."""
    bursts: list[list[_Bar]] = []
    lengths: list[float] = []
    for bar in bars:
        if not bursts or bar.start - bursts[-1][0].start - lengths[-1] > _IDLE_MS:
            bursts.append([])
            lengths.append(0)
        bursts[-1].append(bar)
        lengths[-1] = max(lengths[-1], bar.start + bar.length - bursts[-1][0].start)
    pause = max(1000, sum(lengths) * _IDLE_SHARE)
    places, at = [], 0.0
    for burst, length in zip(bursts, lengths, strict=True):
        began = burst[0].start
        places.append([round(at, 1), origin + began])
        for bar in burst:
            bar.start += at - began
        at += length + pause
    return places, at
