"""The causes with which a report opens, and sessions that call no tool."""

import pytest

from acr_cli.showing import render
from acr_warehouse.lenses.registry import LENSES
from tests.lenses.support import BASH, EDIT, T, call, pick, picks
from tests.support.receipts import SECOND, turn


def at(second, seconds, **fields):
    return turn(T + second * SECOND, seconds * SECOND, **{"session_id": "s", **fields})


@pytest.fixture
def slow_session(me):
    """Nothing overlaps, but for three edits behind one prompt of 88 s."""
    me.send(
        call(0, BASH, ms=120_000, operation="pytest"),
        *(call(120, EDIT, ms=2000, gap_ms=90_000, is_prompted=True) for _ in range(3)),
        call(210, BASH, ms=100, operation="ls"),
        turns=[
            at(211, 40, model="own", input_tokens=10, output_tokens=10, reported_cost_usd=2),
            at(251, 30, turn_kind="api_error", error_code="529"),
            at(281, 35, turn_kind="api_error", error_code="529"),
            at(316, 100, turn_kind="compaction"),
            at(416, 20, turn_kind="hook", operation="Stop"),
            at(436, 4, turn_kind="rate_limit", error_code="429"),
        ],
    )
    return me


def test_causes_come_largest_first_and_no_delay_is_left_out(slow_session):
    body = slow_session.lens("friction", session="s")
    assert picks(body["why"]["by_time"], "title", "time_ms", "detail") == [
        ("`pytest`", 120_000, "1 call"),
        ("Compaction", 100_000, "1 time"),
        ("Approval prompts", 88_000, "100% for platform:fs-edit"),
        ("Back-off after API errors", 65_000, "2 failed attempts (529)"),
        ("The model", 40_000, "1 message"),
        ("Your Stop hooks", 20_000, "1 run"),
        ("Rate limits", 4000, "1 failed attempt (429)"),
    ]
    assert body["time_split"]["total_ms"] == 440_000
    assert picks(body["why"]["by_cost"], "kind", "cost_usd", "share") == [("model", 2, 1)]
    assert render("friction", body).splitlines()[2] == "Why it took so long, largest first"
    assert slow_session.lens("friction", scope="week")["why"] == body["why"] | {"longest_waits": []}


def test_a_prompt_for_a_batch_is_one_of_the_five_longest_waits(slow_session):
    waits = slow_session.lens("friction", scope="session")["why"]["longest_waits"]
    assert [(wait["kind"], round(wait["duration_ms"])) for wait in waits] == [
        *(("tool", 120_000), ("compaction", 100_000), ("approval", 88_000)),
        *(("model", 40_000), ("backoff", 35_000)),
    ]
    assert pick(waits[2], "started_at", "target") == ("2025-03-12T09:02:00.000Z", EDIT)


def test_the_timeline_shows_turns_among_the_calls(slow_session):
    text = render("timeline", slow_session.lens("timeline"))
    places = [text.index(word) for word in ("pytest", "The model", "Back-off", "Compaction", "Your hooks")]
    assert places == sorted(places)


def test_a_session_that_died_on_rate_limits_says_so_in_every_lens(me):
    errors = [at(10 * n, 10, turn_kind="rate_limit", error_code="429") for n in range(9)]
    last = at(90, 0, turn_kind="rate_limit", error_code="429", operation="gave_up")
    me.send(call(-5000, session_id="earlier"), turns=[*errors, last])
    (cause,) = me.lens("friction", scope="session")["why"]["by_time"]
    assert pick(cause, "kind", "time_ms", "count") == ("rate_limit", 90_000, 10)
    assert cause["detail"] == "9 failed attempts and 1 request given up (429)"
    listed = me.lens("sessions")["sessions"]
    assert picks(listed, "interaction_count", "failed_request_count", "model_ms") == [
        (0, 10, 90_000),
        (1, 0, None),
    ]
    assert me.lens("friction")["summary"]["session_count"] == 2
    for name in LENSES.keys() - {"sessions"}:
        text = render(name, me.lens(name, session="s"))
        assert "429" in text and "Not enough data" not in text, name


def test_a_failed_request_whose_sequel_was_not_seen_has_no_time_and_is_no_retry(me):
    me.send(call(0, BASH, ms=5000), turns=[at(5, 0, turn_kind="api_error")])
    body = me.lens("friction", session="s")
    assert picks(body["why"]["by_time"], "kind", "time_ms", "share", "detail")[1:] == [
        ("api_error", None, None, "1 failed attempt")
    ]
    assert "The host did not say how long it took." in render("friction", body)


def test_unattributed_time_is_said_to_hold_calls_only_if_there_are_untimed_ones(me):
    me.send(call(0, ms=None), call(30, ms=None), turns=[at(n, 5, session_id="talk") for n in (100, 130)])
    untimed, talk = (render("friction", me.lens("friction", session=name)) for name in ("s", "talk"))
    assert "Unattributed time holds the untimed calls" in untimed
    assert "Unattributed time lies between calls" in talk
