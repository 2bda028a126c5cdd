"""Timeline: one session's calls and turns in order. Rows are arrays, since a session can have thousands."""

from acr_sdk.answers.calls import Timeline
from acr_warehouse.lenses.definition import Evidence, Lens, lacking, ms, no_calls
from acr_warehouse.lenses.query import MAX_LIMIT
from acr_warehouse.storage.engine import Row

CALL_FIELDS = (
    *("offset_ms", "span_ms", "tool_ms", "human_ms", "is_measured", "time_class", "lane"),
    *("target", "operation", "status", "error_code", "receipt_id"),
    *("tool_start_ms", "wall_ms", "wait_start_ms", "wait_ms", "wait_kind", "away_ms"),
)
_TIMES = tuple(name for name in CALL_FIELDS[1:] if name.endswith("_ms"))
TURN_FIELDS = ("offset_ms", "span_ms", "lane", "tokens_used", "kind", "operation", "error_code")


def assemble(evidence: Evidence) -> Timeline:
    spans = evidence.rows["timeline_spans"]
    calls = [row for row in spans if not row["is_turn"]]
    call_count = calls[0]["span_count"] if calls else 0
    is_truncated = call_count > len(calls)
    if is_truncated:
        spans = spans[: spans.index(calls[-1]) + 1]
    start_ms = spans[0]["request_timestamp_ms"] if spans else None
    subagents = list(dict.fromkeys(row["subagent_id"] for row in spans if row["subagent_id"]))
    lanes = {name: lane for lane, name in enumerate([None, *subagents])}

    def placed(row: Row) -> Row:
        times = {name: ms(row[name]) for name in _TIMES}
        offset_ms = row["request_timestamp_ms"] - start_ms
        return {**row, **times, "offset_ms": offset_ms, "lane": lanes[row["subagent_id"]]}

    rows = [placed(row) for row in spans]
    body: Timeline = {
        "state": "real",
        "started_at_ms": start_ms,
        "span_ms": ms(max((row["offset_ms"] + (row["span_ms"] or 0) for row in rows), default=None)),
        "call_count": call_count,
        "is_truncated": is_truncated,
        "subagents": subagents,
        "call_fields": list(CALL_FIELDS),
        "calls": [[row[name] for name in CALL_FIELDS] for row in rows if not row["is_turn"]],
        "turn_fields": list(TURN_FIELDS),
        "turns": [[row[name] for name in TURN_FIELDS] for row in rows if row["is_turn"]],
    }
    return body if rows else lacking(body, no_calls(evidence))


LENS = Lens(
    name="timeline",
    description="One session's calls and model turns, in order, with whose time each was.",
    queries=("timeline_spans",),
    assemble=assemble,
    default_scope="session",
    values=lambda query, window: {"most_spans": query.limit or MAX_LIMIT},
)
