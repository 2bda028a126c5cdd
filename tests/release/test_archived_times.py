"""Days that 0.1.0 archived under its own rules of time are read by today's, as far as their sums allow."""

from datetime import date
from math import ceil, log

import polars as pl
import pytest

from acr_warehouse.storage.publish import Draft
from tests.lenses.support import BASH, EDIT, Subject, check_sums, pick
from tests.support.receipts import HOUR, SECOND, at_utc

DAY, START = date(2025, 3, 1), at_utc("2025-03-01T08:00")
HISTOGRAM = pl.List(pl.Struct({"bucket": pl.Int16, "calls": pl.Int64}))


def archive_as_it_was(me, host):
    """One session: pytest for 30 s and with a gap of 8 h, `ls` with 62 s, and an edit of 2 s after 40 s."""
    place = {"agent_id": me.id, "day": DAY, "host": host, "source": "transcript"}

    def kind(target, operation, gaps, waited_ms=None):
        return place | {
            "target_system_id": target,
            "operation": operation,
            "status": "success",
            "time_class": "tool",
            "call_count": len(gaps),
            "gap_count": len(gaps),
            "gap_ms": float(sum(gaps)),
            **dict.fromkeys(("anomaly_count", "piped_count", "measured_count"), 0),
            **dict.fromkeys(("human_ms", "probable_approval_ms"), waited_ms),
            **dict.fromkeys(("first_call_ms", "last_call_ms"), START),
            "category": "code",
            "gap_histogram": [{"bucket": ceil(log(gap, 1.02)), "calls": 1} for gap in gaps],
        }

    summaries = [
        kind(BASH, "pytest", [30 * SECOND, 8 * HOUR]),
        kind(BASH, "ls", [62 * SECOND]),
        kind(EDIT, None, [2 * SECOND], 40_000.0),
    ]
    tools_ms = 8.0 * HOUR + 94 * SECOND
    session = place | {
        "session_id": "ses_0123456789abcdef",
        "call_count": 4,
        "turn_count": 0,
        "model_ms": 0.0,
    }
    session |= {"tools_ms": tools_ms, "waiting_on_you_ms": 40_000.0, "total_ms": tools_ms + 100_000}
    session |= {f"{name}_reach_us": (START + 9 * HOUR) * 1000 for name in ("tools", "calls", "work", "burst")}
    draft = Draft(me.server.warehouse)
    for dataset, frame in {
        "archived_summaries": pl.DataFrame(summaries, schema_overrides={"gap_histogram": HISTOGRAM}),
        "archived_sessions": pl.DataFrame([session]),
        "archived_ids": pl.DataFrame({"agent_id": me.id, "receipt_id": list("abcd")}),
    }.items():
        draft.write(dataset, frame, shard=me.shard, first_day=DAY)
    draft.publish([])


@pytest.mark.parametrize(("host", "on_you_s", "overhead_s"), [("claude-code", 700, 0), ("codex", 0, 700)])
def test_a_night_in_the_archive_is_no_longer_tool_time(server, host, on_you_s, overhead_s):
    archive_as_it_was(me := Subject(server), host)
    body = me.lens("friction", scope="all")
    check_sums(body)
    assert body["summary"]["total_interactions"] == 4
    # Tools: 30 + 2 + 2 s. Waits: 600 + 60 + 40 s. The 60 s between calls stay. Buckets are within 1%.
    parts = ("tools_ms", "waiting_on_you_ms", "host_overhead_ms", "total_ms", "away_ms")
    expected = (34, on_you_s, overhead_s, 34 + 700 + 60, 8 * 3600 - 600)
    assert pick(body["time_split"], *parts) == pytest.approx([s * SECOND for s in expected], rel=0.01)
