import pytest

from tests.lenses.support import BASH, EDIT, READ, T, call, pick, picks
from tests.support.receipts import SECOND, turn


def test_parallel_calls_are_waited_for_once_and_the_parts_add_up(me):
    me.send(
        call(0, BASH, ms=10_000, gap_ms=10_000, operation="pytest"),
        call(5, "mcp:linear", ms=10_000, gap_ms=10_000),
        # Approved after 16 s, then ran for 4.
        call(40, BASH, ms=4000, gap_ms=20_000, operation="git", is_prompted=True),
        call(70, "platform:askuserquestion", ms=None, gap_ms=30_000),
        turns=[turn(T + 15 * SECOND, 20 * SECOND, session_id="s", tokens_used=700)],
    )
    body = me.lens("friction")
    parts = ("total_ms", "tools_ms", "model_ms", "waiting_on_you_ms", "unattributed_ms")
    assert pick(body["time_split"], *parts) == (100_000, 19_000, 20_000, 46_000, 15_000)
    assert pick(body["waiting_on_you"], "questions_ms", "approval_ms") == (30_000, 16_000)
    assert pick(body["summary"], "active_span_ms", "total_tokens_used") == (54_000, 700)
    assert body["summary"]["friction_percentage"] == pytest.approx(100 * 19 / 54, abs=1e-4)
    # The first two calls share the 5 s in which both ran.
    assert [row["wall_ms"] for row in body["top_targets"]] == [11_500, 7500, None]
    assert picks(body["top_targets"], "target_system_id", "total_duration_ms") == [
        (BASH, 14_000),
        ("mcp:linear", 10_000),
        ("platform:askuserquestion", None),
    ]
    assert picks(body["top_targets"][0]["operations"], "operation", "total_duration_ms") == [
        ("pytest", 10_000),
        ("git", 4000),
    ]


def test_idle_time_splits_a_session_and_sessions_add_up(me):
    me.send(
        call(0, ms=1000),
        call(99, ms=1000),
        call(701, ms=20_000),
        call(0, ms=5000, session_id="other"),
    )
    summary = me.lens("friction")["summary"]
    assert pick(summary, "session_count", "total_wait_time_ms") == (2, 27_000)
    assert summary["active_span_ms"] == (100_000 + 20_000) + 5000


def test_only_calls_that_ran_to_an_end_enter_rates_and_latency(me):
    statuses = ("success", "failure", "timeout", "partial", "refused", "interrupted", "unknown")
    me.send(*(call(10 * n, status=status, ms=100 * (n + 1)) for n, status in enumerate(statuses)))
    body = me.lens("friction")
    assert body["summary"]["outcomes"] == dict.fromkeys(statuses, 1)
    assert pick(body["summary"], "total_interactions", "total_failures", "failure_rate") == (7, 3, 0.75)
    (target,) = body["top_targets"]
    # A duration is tool time whatever the outcome, unless the call was refused.
    assert pick(target, "total_duration_ms", "median_duration_ms", "p95_duration_ms") == (2300, 200, 400)


def test_gaps_are_upper_bounds_apart_from_measured_time(me):
    me.send(
        call(0, BASH, ms=50),
        call(10, BASH, ms=None, gap_ms=9000),
        call(30, EDIT, ms=None, gap_ms=32_000, can_prompt=True),
        call(70, BASH, ms=None, gap_ms=500_000, is_background=True),
    )
    body = me.lens("friction")
    figures = ("total_duration_ms", "is_upper_bound", "median_duration_ms", "gap_median_ms")
    assert picks(body["top_targets"], *figures) == [(11_050, True, 50, 9000), (2000, True, None, 2000)]
    assert body["waiting_on_you"]["probable_approval_ms"] == 30_000


def test_delegation_is_not_added_to_its_own_calls(me):
    me.send(
        call(0, "agent:subagent", ms=60_000, operation="Explore"),
        call(1, READ, ms=300, subagent_id="a"),
        call(70, "agent:subagent", "refused", None, operation="Plan"),
    )
    body = me.lens("friction")
    assert body["summary"]["total_wait_time_ms"] == 300
    assert picks(body["delegation"], "subagent_type", "total_duration_ms") == [("Explore", 60_000)]


def test_retries_chains_tokens_and_codes(me):
    me.send(
        call(0, status="failure", ms=1000, error_code="429", tokens_used=30),
        call(5, ms=200, tokens_used=50),
        call(100, "api:x.com", ms=400, retry_count=2, chain_id="c", chain_position=0, queue_wait_ms=70),
        call(101, "mcp:slack", ms=400, chain_id="c", chain_position=1, queue_wait_ms=30),
    )
    body = me.lens("friction")
    assert body["summary"]["shadow_tax"] == {
        "failed_call_ms": 1000,
        "retry_ms": 800,
        "chain_queue_ms": 100,
        "total_ms": 1900,
        "percentage_of_wait": 0.95,
    }
    assert pick(body["summary"], "total_tokens_used", "wasted_tokens", "queue_wait_ms") == (80, 30, 100)
    retries = ("explicit_retries", "implicit_retries", "total_wasted_ms")
    assert pick(body["retry_overhead"], *retries) == (2, 1, 1800)
    assert picks(body["chain_analysis"]["top_patterns"], "pattern", "avg_overhead_ms") == [
        (["api:x.com", "mcp:slack"], 100)
    ]
    assert picks(body["by_error_code"], "error_code", "count", "top_target") == [("429", 1, "mcp:github")]


@pytest.mark.parametrize(
    ("second", "fields", "retries"),
    [
        (31, {}, 1),
        (31.001, {}, 0),
        (0.5, {}, 0),
        (5, {"operation": "git"}, 0),
        (5, {"session_id": "other"}, 0),
        (5, {"subagent_id": "a"}, 0),
        (5, {"retry_count": 1}, 0),
    ],
)
def test_a_retry_is_inferred_only_for_the_same_operation_soon_after(me, second, fields, retries):
    me.send(
        call(0, BASH, "failure", 1000, operation="go"), call(second, BASH, **{"operation": "go", **fields})
    )
    assert me.lens("friction")["retry_overhead"]["implicit_retries"] == retries


def test_what_no_receipt_carries_is_null_with_a_reason(me):
    me.send(call(0, ms=None))
    body = me.lens("friction")
    unseen = ("total_wait_time_ms", "total_tokens_used", "wasted_tokens", "queue_wait_ms")
    assert pick(body["summary"], *unseen, "friction_percentage") == (None,) * 5
    assert set(body["not_available"]) == {
        *unseen,
        *("model_ms", "waiting_on_you_ms", "explicit_retries", "chain_analysis"),
    }


def test_the_session_scope_takes_the_latest_or_a_named_one(me):
    me.send(call(0, session_id="first"), call(1, session_id="first"), call(500, session_id="second"))
    assert me.lens("friction", scope="session")["summary"]["total_interactions"] == 1
    assert me.lens("friction", session="first")["summary"]["total_interactions"] == 2
    assert me.lens("friction", session="none")["state"] == "insufficient"


def test_environmental_calls_count_only_when_asked_for(me):
    me.send(call(0), call(1, source="environmental"))
    asked = ({}, {"include_env": 1}, {"source": "environmental"})
    assert [me.lens("friction", **q)["summary"]["total_interactions"] for q in asked] == [1, 2, 1]


def test_a_gap_alone_does_not_show_that_nobody_was_waited_for(me):
    me.send(call(0, BASH, ms=None, gap_ms=9000))
    body = me.lens("friction")
    assert body["time_split"]["waiting_on_you_ms"] is body["waiting_on_you"]["approval_ms"] is None
    assert "approval_wait" in [row["kind"] for row in me.lens("advice")["not_checked"]]
