"""Trend, and advice on failures, approvals and changes."""

from tests.lenses.support import BASH, EDIT, NOW, READ, T, call, days_of_work, pick, picks
from tests.support.receipts import DAY, HOUR

LAST_WEEK = T - 8 * DAY


def kinds_not_checked(body):
    return [note["kind"] for note in body["not_checked"]]


def test_trend(me):
    me.send(
        *days_of_work(5, "mcp:github", 4, LAST_WEEK, duration_ms=100, operation="search"),
        *days_of_work(5, "mcp:github", 6, duration_ms=250, operation="search"),
        *days_of_work(1, READ, 4, LAST_WEEK),
        *days_of_work(1, READ, 40),
        call(0, READ, "failure"),
        *days_of_work(1, "mcp:rare", 4),
        call(-15 * 86_400),
    )
    body = me.lens("trend")
    assert body["comparison_period"] == {
        "start": "2025-02-26T12:00:00.000Z",
        "end": "2025-03-05T12:00:00.000Z",
    }
    assert picks([body["summary"]["previous"], body["summary"]["current"]], "receipt_count") == [(24,), (75,)]
    github, read = body["per_target"]
    assert pick(github, "latency_change_ratio", "failure_rate_delta", "is_changed") == (1.5, 0, True)
    assert github["operations"][0]["latency_change"] == "slower"
    assert pick(read, "previous", "latency_change_ratio", "is_changed") == (None, None, False)
    assert picks(body["changes"], "operation", "verdict", "before", "after", "estimate", "basis") == [
        ("search", "slower", 100, 250, 2.5, "sessions")
    ]
    assert me.lens("advice")["advice"] == [], "30 calls lost 150 ms each, which is under a minute."


def test_a_slowdown_of_over_a_minute_is_advice(me):
    me.send(
        *days_of_work(5, "mcp:github", 4, LAST_WEEK, duration_ms=1000, operation="search"),
        *days_of_work(5, "mcp:github", 6, duration_ms=3500, operation="search"),
    )
    (item,) = me.lens("advice")["advice"]
    assert pick(item, "title", "time_saved_ms") == ("mcp:github search got slower", 2500 * 30)


def test_today_is_held_against_all_of_yesterday_in_the_callers_zone(me):
    me.send(call(0), call(-86_400))
    period = me.lens("trend", scope="day", tz="Asia/Tokyo")["comparison_period"]
    assert period == {"start": "2025-03-10T15:00:00.000Z", "end": "2025-03-11T15:00:00.000Z"}


def test_a_trend_needs_calls_in_both_periods(me):
    me.send(*days_of_work(3))
    body = me.lens("trend")
    assert body["state"] == "insufficient" and "period before" in body["action"]


def test_gaps_never_support_a_slowdown(me):
    me.send(
        *days_of_work(5, BASH, 20, LAST_WEEK, duration_ms=None, gap_ms=100, operation="git"),
        *days_of_work(5, BASH, 20, duration_ms=None, gap_ms=60_000, operation="git"),
    )
    body = me.lens("advice")
    assert (body["advice"], me.lens("trend")["changes"]) == ([], [])
    assert "slower" in kinds_not_checked(body)


def test_a_transcript_that_timed_only_the_slow_calls_supports_none_either(me):
    me.send(
        *days_of_work(5, BASH, 20, LAST_WEEK, duration_ms=100, operation="git"),
        *days_of_work(5, BASH, 17, duration_ms=None, gap_ms=100, operation="git"),
        *days_of_work(5, BASH, 3, duration_ms=4000, operation="git"),
    )
    assert me.lens("trend")["changes"] == []


def test_doing_more_of_a_slow_thing_is_no_slowdown(me):
    for last, tests, listings in ((LAST_WEEK, 3, 30), (T, 30, 3)):
        me.send(
            *days_of_work(5, BASH, tests, last, duration_ms=9000, operation="pytest"),
            *days_of_work(5, BASH, listings, last, duration_ms=10, operation="ls"),
        )
    (bash,) = me.lens("trend")["per_target"]
    assert pick(bash, "latency_change_ratio", "is_changed") == (899, False)


def test_one_prompt_that_holds_up_a_batch_is_one_prompt(me):
    me.send(*(call(0, EDIT, ms=None, gap_ms=300_000, host="claude-code") for _ in range(5)))
    assert me.lens("advice")["advice"] == []


def test_no_advice_on_approvals_where_prompts_were_off(me):
    me.send(*(call(100 * n, BASH, gap_ms=30_000, operation="ls", can_prompt=False) for n in range(5)))
    assert me.lens("advice")["advice"] == []


def test_no_advice_on_failures_that_are_rare(me):
    me.send(*(call(100 * n, status="failure" if n < 3 else "success", ms=50_000) for n in range(40)))
    assert me.lens("advice")["advice"] == []


def test_reported_retries_are_failed_tries(me):
    me.send(*(call(100 * n, ms=30_000, retry_count=3) for n in range(3)))
    (item,) = me.lens("advice")["advice"]
    # The earlier tries left no receipt, so only the last ones' time is in the report to be saved.
    assert pick(item, "kind", "time_saved_ms") == ("failing_operation", 90_000)


def test_a_prompt_that_you_often_refuse_is_kept(me):
    me.send(
        *(call(100 * n, BASH, gap_ms=40_100, operation="ls", is_prompted=True) for n in range(3)),
        call(400, BASH, "refused", None, operation="ls"),
    )
    assert me.lens("advice")["advice"] == []


def composition_change(me, ms_after):
    changed = T - 3 * DAY - HOUR
    me.declare(origin="claude-code:a", mcps=["github"])
    me.declare(changed, origin="claude-code:a", mcps=["github", "proxy"])
    # Another project notices the same change later, and a third is opened for the first time.
    me.declare(origin="claude-code:b", mcps=["github"])
    me.declare(NOW - HOUR, origin="claude-code:b", mcps=["github", "proxy"])
    me.declare(NOW - HOUR, origin="claude-code:c", mcps=["github"])
    me.send(
        *days_of_work(4, "mcp:github", 5, T - 4 * DAY, duration_ms=100),
        *days_of_work(4, "mcp:github", 5, duration_ms=ms_after),
    )
    return [item for item in me.lens("advice")["advice"] if item["kind"] == "composition_change"]


def test_before_against_after_a_composition_change(me):
    (item,) = composition_change(me, 4100)
    assert item["title"] == "After adding mcp:proxy on 2025-03-09 (UTC), mcp:github got slower"
    assert item["time_saved_ms"] == 4000 * 20


def test_a_composition_change_without_effect_is_no_advice(me):
    assert composition_change(me, 100) == []


def test_a_composition_change_with_too_few_calls_is_not_judged(me):
    me.declare(mcps=["a"])
    me.declare(T, mcps=["b"])
    me.send(*days_of_work(2, "mcp:b", 9))
    body = me.lens("advice")
    assert body["advice"] == [] and "composition_change" in kinds_not_checked(body)
