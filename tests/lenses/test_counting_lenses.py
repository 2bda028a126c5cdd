"""Activity, failure registry, stable corridors, coverage, profile, sessions, timeline and target."""

from acr_sdk.contracts import ids
from tests.lenses.support import BASH, EDIT, NOW, READ, T, call, days_of_work, pick, picks
from tests.support.receipts import DAY, SECOND, at_utc, receipt, turn


def test_activity_follows_the_callers_days_through_a_clock_change(me):
    # Los Angeles moved from UTC-8 to UTC-7 on 9 March, so that day had 23 hours.
    times = ("2025-03-09T07:59:59", "2025-03-09T08:00:00", "2025-03-10T06:59:59", "2025-03-10T07:00:00")
    me.send(
        *(receipt(at=at_utc(time), status="failure" if n == 1 else "success") for n, time in enumerate(times))
    )
    days = me.lens("activity", tz="America/Los_Angeles")["days"]
    assert picks(days, "day", "interaction_count", "failure_rate", "total_duration_ms") == [
        ("2025-03-08", 1, 0, 100),
        ("2025-03-09", 2, 0.5, 200),
        ("2025-03-10", 1, 0, 100),
    ]
    yesterday = me.lens(
        "activity", at_utc("2025-03-10T20:00:00"), scope="yesterday", tz="America/Los_Angeles"
    )
    assert yesterday["total_interactions"] == 2


def test_failure_registry(me):
    me.send(
        call(0, BASH, "failure", 100, operation="go", error_code="exit_1"),
        call(1, BASH, "failure", 300, operation="go", error_code="exit_1"),
        call(2, BASH, "timeout", None, gap_ms=5000, operation="git"),
        call(3, BASH, operation="go", is_piped=True),
        call(4, BASH, "refused"),
        call(5, status="partial"),
        call(6, READ),
    )
    body = me.lens("failure-registry")
    assert pick(body, "total_interactions", "total_failures", "failure_rate") == (7, 4, 0.666667)
    assert pick(body, "distinct_failing_targets", "hidden_status_count") == (2, 1)
    bash, github = body["failures"]
    assert pick(bash, "total_count", "failure_rate", "statuses", "error_codes", "last_failed_at") == (
        *(3, 0.75, {"failure": 2, "timeout": 1}, {"exit_1": 2}, "2025-03-12T09:00:02.000Z"),
    )
    times = ("median_duration_when_failed_ms", "gap_median_when_failed_ms", "total_duration_on_failures_ms")
    assert pick(bash, *times, "is_upper_bound") == (100, 5000, 5400, True)
    assert picks(bash["operations"], "operation", "total_count", "interaction_count") == [
        ("go", 2, 3),
        ("git", 1, 1),
    ]
    assert pick(github, "target", "statuses", "is_upper_bound") == ("mcp:github", {"partial": 1}, False)


def test_stable_corridors(me):
    steady = [100] * 5 + [120] * 5
    me.send(
        *(call(n, "mcp:steady", ms=ms) for n, ms in enumerate(steady)),
        *(call(n, "mcp:few", ms=100) for n in range(9)),
        *(call(n, "mcp:gaps", ms=None, gap_ms=100) for n in range(10)),
        *(call(n, "mcp:failed", "success" if n else "failure") for n in range(10)),
        *(call(n, "mcp:odd", anomaly_flagged=n == 0) for n in range(10)),
        *(call(n, BASH, ms=10, operation="ls") for n in range(10)),
        call(20, BASH, ms=9000, operation="pytest"),
    )
    body = me.lens("stable-corridors")
    # Ten values, each 10 from their mean: the root of 1000 / 9.
    figures = ("target", "median_duration_ms", "stddev_duration_ms", "coefficient_of_variation")
    assert picks(body["matches"], *figures) == [("mcp:steady", 100, 10.541, 0.105409)]
    assert picks(body["stable_operations"], "target", "operation") == [(BASH, "ls")]
    assert [row["target"] for row in body["unstable_targets"]] == [BASH, "mcp:failed", "mcp:odd"]


def test_gaps_alone_make_no_corridor(me):
    me.send(*(call(n, ms=None, gap_ms=100) for n in range(20)))
    body = me.lens("stable-corridors")
    assert body["state"] == "insufficient" and "measured" in body["action"]


def test_coverage_counts_only_what_was_sent(me):
    me.send(
        *(call(n, BASH, ms=None, gap_ms=5, host="codex", is_time_approximate=n < 4) for n in range(16)),
        *(
            call(n, status="failure", host="claude-code", error_code="500" if n < 2 else None)
            for n in range(5)
        ),
        call(9, host="claude-code", retry_count=0),
        turns=[turn(T, 10, host="codex")],
    )
    body = me.lens("coverage")
    counts = ("total_receipts", "receipts_with_retry_field_set", "receipts_with_nonzero_retry_count")
    assert pick(body["signals"], *counts, "distinct_targets", "chain_coverage") == (22, 1, 0, 2, 0)
    gaps = {rule["signal"]: rule["filled_share"] for rule in body["rules"] if rule["triggered"]}
    assert gaps == {
        "interaction.duration_ms": 0.272727,
        "interaction.request_timestamp_ms": 0.818182,
        "interaction.error_code": 0.4,
        "interaction.category": None,
        **dict.fromkeys(("chain_id", "interaction.queue_wait_ms", "interaction.tokens_used"), 0),
        "categories.activity_class": 0,
    }
    assert picks(body["by_host"], "host", "measured_share", "exact_time_share", "has_model_time") == [
        ("codex", 0, 0.75, True),
        ("claude-code", 1, 1, False),
    ]


def test_profile(me):
    me.declare(mcps=["github"], skill_hashes=["abc"])
    me.declare(origin="claude-code:a", mcps=["github-server", "slack"], skills=["pdf"])
    me.send(*days_of_work(3, each=2), call(0, category="research", chain_id="c"))
    body = me.lens("profile")
    assert body["composition_summary"] == {"skill_count": 2, "mcp_count": 2, "api_count": 0, "tool_count": 0}
    assert body["counts"] == {
        "total_receipts": 7,
        "receipts_last_24h": 3,
        "distinct_targets": 2,
        "distinct_categories": 2,
        "distinct_chains": 1,
        "days_active": 3,
        "first_signal_at": "2025-03-10T09:00:00.000Z",
        "last_signal_at": "2025-03-12T09:30:00.000Z",
    }
    assert pick(body["composition_delta"], "mcp_only", "agent_only") == (["mcp:slack", "skill:pdf"], [])


def test_sessions(me):
    me.send(
        call(0, BASH, "failure", 30_000, operation="pytest", project="shop", tokens_used=5),
        call(10, READ, ms=40_000, subagent_id="a", project="shop"),
        call(119, BASH, ms=1000, operation="pytest", project="shop"),
        call(500, ms=None, session_id="later"),
        turns=[turn(T + 60 * SECOND, 20 * SECOND, session_id="s", tokens_used=100)],
    )
    later, first = me.lens("sessions")["sessions"]
    assert pick(later, "session_id", "tools_ms", "model_ms", "top_sink") == (
        ids.session_id("later"),
        None,
        None,
        None,
    )
    assert pick(first, "project", "interaction_count", "failure_count", "subagent_count") == ("shop", 3, 1, 1)
    assert pick(first, "total_ms", "tools_ms", "model_ms", "tokens_used") == (120_000, 51_000, 20_000, 105)
    assert pick(first, "friction_percentage", "ended_at") == (42.5, "2025-03-12T09:02:00.000Z")
    assert first["top_sink"] == {
        "target": READ,
        "operation": None,
        "total_duration_ms": 40_000,
        "wall_ms": 30_000,
    }


def test_timeline(me):
    me.send(
        call(
            2,
            BASH,
            "failure",
            1000,
            gap_ms=4000,
            operation="go",
            error_code="exit_1",
            receipt_id="a",
            is_prompted=True,
        ),
        call(7, EDIT, ms=None, gap_ms=5000, subagent_id="x", receipt_id="b", can_prompt=True),
        call(-900, session_id="earlier"),
        turns=[
            turn(T, 2 * SECOND, session_id="s", tokens_used=9),
            turn(T + 12 * SECOND, 1000, session_id="s"),
        ],
    )
    body = me.lens("timeline")
    assert pick(body, "started_at_ms", "span_ms", "subagents") == (T, 13_000, [ids.subagent_id("x")])
    assert [row[12:] for row in body["calls"]] == [
        [3000, 1000, 0, 3000, "approval", 0],
        [3000, 2000, 0, 3000, "probable_approval", 0],
    ]
    assert [row[:12] for row in body["calls"]] == [
        [2000, 4000, 1000, 3000, True, "tool", 0, BASH, "go", "failure", "exit_1", ids.receipt_id("a")],
        [7000, 5000, 2000, 3000, False, "tool", 1, EDIT, None, "success", None, ids.receipt_id("b")],
    ]
    assert body["turns"] == [
        [0, 2000, 0, 9, "model", None, None],
        [12_000, 1000, 0, None, "model", None, None],
    ]
    short = me.lens("timeline", limit=1)
    assert (len(short["calls"]), len(short["turns"]), short["call_count"], short["is_truncated"]) == (
        1,
        1,
        2,
        True,
    )


def test_target(me):
    me.send(
        *(call(n, ms=ms, operation="search") for n, ms in enumerate((0.5, 1, 9.9))),
        call(-DAY / SECOND, status="failure", ms=None, gap_ms=10, operation="get", error_code="500"),
        call(5, READ),
    )
    body = me.lens("target", target="MCP:GitHub-Server")
    assert pick(body["summary"], "interaction_count", "median_duration_ms", "gap_median_ms") == (4, 1, 10)
    assert picks(body["distribution"], "from_ms", "to_ms", "measured_count", "gap_count") == [
        *((0, 1, 1, 0), (1, 2, 1, 0), (2, 5, 0, 0), (5, 10, 1, 0), (10, 20, 0, 1)),
    ]
    assert picks(body["days"], "day", "interaction_count", "median_duration_ms", "gap_median_ms") == [
        ("2025-03-11", 1, None, 10),
        ("2025-03-12", 3, 1, None),
    ]
    assert picks(body["operations"], "operation", "interaction_count") == [("search", 3), ("get", 1)]
    assert picks(body["failures"], "operation", "error_code", "count") == [("get", "500", 1)]
    assert me.lens("target")["summary"] == body["summary"]
    assert me.lens("target", target="mcp:github", operation="get")["summary"]["interaction_count"] == 1
    assert me.lens("target", NOW + 30 * DAY, target="mcp:github")["state"] == "insufficient"
