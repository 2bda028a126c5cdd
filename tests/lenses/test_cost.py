"""The cost and context lenses.

A million tokens of Opus 4.5 cost $5 in, $25 out, $6.25 written and $0.50 read.
"""

import pytest

from acr_cli.reporting import render
from acr_sdk.contracts.vocabulary import DELEGATION_TARGET
from acr_warehouse.errors import InvalidQueryError
from tests.lenses.support import BASH, READ, Subject, T, call, pick, picks
from tests.support.receipts import DAY, HOUR, MINUTE, SECOND, now, receipt, turn

OPUS = "claude-opus-4-5"
MIDNIGHT = T - 9 * HOUR


def message(at, *, read=0, written=0, plain=0, output=0, model=OPUS, **fields):
    """One that ends at `at`, as a transcript's reader sends it."""
    tokens = {"input_tokens": plain, "cache_write_tokens": written, "cache_read_tokens": read}
    fields = {"session_id": "s", "reader_version": 2, "output_tokens": output, **tokens, **fields}
    return turn(at - SECOND, SECOND, model=model, **fields)


def result(at, target, tokens, **fields):
    """A call whose result Claude reads as so many tokens: 25, and one for every 2.7 bytes."""
    size = round((tokens - 25) * 2.7)
    return receipt(target, at=at, session_id="s", response_size_bytes=size, model=OPUS, **fields)


def usd(microdollars):
    return pytest.approx(microdollars / 1e6, abs=1e-6)


def test_every_breakdown_adds_up_to_the_cost_and_an_unknown_model_is_in_none(me):
    me.send(
        turns=[
            message(T, plain=1000, output=200, written=4000, read=15_000, project="shop", host="a"),
            message(T - 8 * HOUR, output=1000, model="claude-haiku-4-5", subagent_id="x", project="shop"),
            message(T + MINUTE, plain=70, model="unheard-of", session_id="other", host="b"),
            turn(T, SECOND, turn_kind="api_error", session_id="s"),
        ]
    )
    body = me.lens("cost", tz="America/New_York")
    names = ("request_count", "input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens")
    assert pick(body["totals"], *names, "unpriced_tokens") == (3, 1070, 1200, 4000, 15_000, 70)
    assert picks(body["by_model"], "model", "cost_usd", "cache_hit_rate") == [
        (OPUS, usd(5000 + 5000 + 25_000 + 7500), 0.75),
        ("claude-haiku-4-5", usd(5000), None),
        ("unheard-of", None, 0),
    ]
    for name in ("by_kind", "by_day", "by_project", "by_host", "by_session"):
        assert sum(row["cost_usd"] or 0 for row in body[name]) == body["totals"]["cost_usd"] == usd(47_500)
    assert picks(body["by_day"], "day", "cost_usd") == [
        ("2025-03-11", usd(5000)),
        ("2025-03-12", usd(42_500)),
    ]
    assert pick(body, "subagents_usd", "cache_saved_usd") == (usd(5000), usd(95_000 - 32_500))
    assert body["unpriced_models"] == ["unheard-of"]
    assert me.lens("cost", model=OPUS)["totals"]["cost_usd"] == usd(42_500)


def test_it_says_when_claude_code_logged_many_messages_before_their_output(me):
    def send(first, outputs):
        me.send(
            turns=[
                message(T + n * MINUTE, output=o, host="claude-code") for n, o in enumerate(outputs, first)
            ]
        )

    send(0, [30] * 10 + [31] * 21)
    assert "too low" not in me.lens("cost")["note"]
    send(31, [2])
    assert "Output is probably too low: 11 requests" in render("cost", me.lens("cost"))


def test_cost_and_friction_say_which_runs_and_tokens_they_count(me):
    runs = [call(n, DELEGATION_TARGET, operation="Explore") for n in range(2)]
    me.send(*runs, turns=[message(T, output=400, read=30_000_000, subagent_id="x")])
    cost, friction = (render(*pair) for pair in me.lenses(["cost", "friction"], scope="day").items())
    assert "1 whose own requests were recorded" in cost
    assert "  Cache reads  $15.00  99.9%\n  Output        $0.01   0.1%\n" in cost
    assert "Every run counts here" in friction
    assert "400  (not counting 30,000,000 read from the cache)" in friction


def test_without_tokens_there_is_no_cost(me):
    me.send(call(0))
    for body in me.lenses(["cost", "context"]).values():
        assert body["state"] == "insufficient" and "acr.turn()" in body["action"]


def test_a_failure_costs_its_share_of_the_message_that_made_it(me):
    calls = [call(0, BASH, "failure", operation="make"), call(0, READ), call(10, BASH, operation="make")]
    me.send(*calls, turns=[message(T, output=1000), message(T + 10 * SECOND, output=4000)])
    cost, failures, friction = me.lenses(["cost", "failure-registry", "friction"], scope="day").values()
    (failing,) = failures["failures"]
    assert cost["failed_calls_usd"] == failures["cost_usd"] == usd(12_500)
    assert failing["cost_usd"] == failing["operations"][0]["cost_usd"] == usd(12_500)
    assert friction["retry_overhead"]["cost_usd"] == usd(12_500)


def conversation(start):
    """A read of 1,025 tokens is written once and read twice, and a command's 525 once less."""
    at = [start + step * MINUTE for step in range(7)]
    calls = [result(at[0], READ, 1025), result(at[1], BASH, 525, operation="make")]
    return calls, [
        message(at[0], written=10_000, is_first=True),
        message(at[1], read=10_000, written=1100),
        message(at[2], read=11_100, written=600),
        message(at[3], read=11_700, written=100),
        turn(at[4], SECOND, turn_kind="compaction", session_id="s"),
        message(at[5], read=9000, written=500),
    ]


@pytest.mark.parametrize("start", [T, T + 58 * MINUTE, MIDNIGHT - 150 * SECOND], ids=["", "hour", "midnight"])
def test_a_result_is_paid_for_until_compaction(me, start):
    calls, turns = conversation(start)
    me.send(*calls, turns=turns)
    body = me.lens("context")
    assert picks(body["targets"], "target", "result_tokens", "carried_tokens", "carry_cost_usd") == [
        (READ, 1025, 3075, usd(1025 * (6.25 + 0.5 + 0.5))),
        (BASH, 525, 1050, usd(525 * (6.25 + 0.5))),
    ]
    assert body["targets"][1]["operations"][0]["operation"] == "make"
    assert pick(body, "median_start_tokens", "expiry_count", "expiry_cost_usd") == (10_000, 0, 0)


def test_stored_and_archived_days_cost_the_same_and_own_prices_hold_for_them(server):
    me = Subject(server)
    calls, turns = conversation(MIDNIGHT - 150 * SECOND)
    me.send(*calls, call(0, BASH, "failure"), turns=[*turns, message(T, written=9600, output=1000)])

    def figures():
        cost, context = me.lenses(["cost", "context"], scope="all").values()
        return cost["totals"], cost["failed_calls_usd"], context["targets"], context["expiry_cost_usd"]

    fresh = figures()
    assert fresh[0]["cost_usd"] == usd(21_900 * 6.25 + 41_800 * 0.5 + 25_000) and all(fresh)
    server.run_steps("staged", "receipts", "daily_summaries")
    assert (figures(), me.lens("cost")["served_from"]) == (fresh, "table")
    server.run_steps("archival", now=now() + 8 * DAY)
    assert not server.warehouse.live_files("receipts")
    assert figures() == fresh
    own = server.warehouse.settings.home / "prices.toml"
    own.write_text('["claude-*"]\nfactor = 2')
    assert figures()[0]["cost_usd"] == pytest.approx(2 * fresh[0]["cost_usd"])
    own.write_text('["claude-*"]\nfacter = 2')
    with pytest.raises(InvalidQueryError, match="'facter', which is none of"):
        figures()


def test_a_result_gets_no_more_than_the_input_grew_by(me):
    turns = [message(T, written=10_000), message(T + MINUTE, read=10_000, written=1500)]
    me.send(result(T, READ, 200_025), turns=turns)
    body = me.lens("context")
    assert (body["totals"]["result_tokens"], body["median_start_tokens"]) == (1500, None)


@pytest.mark.parametrize(
    ("wait", "first", "expiries"),
    [(6 * MINUTE, {}, 1), (MINUTE, {}, 0), (6 * MINUTE, {"cache_write_1h_tokens": 50_000}, 0), (DAY, {}, 1)],
)
def test_a_cache_that_expires_in_a_wait_costs_the_writing_again(me, wait, first, expiries):
    began = message(T - DAY, written=50_000, is_first=True, **first)
    me.send(turns=[began, message(T - DAY + wait, read=10_000, written=40_000)])
    body = me.lens("context")
    assert pick(body, "expiry_count", "expiry_cost_usd") == (expiries, usd(expiries * 40_000 * (6.25 - 0.5)))


@pytest.mark.parametrize(
    "fields", [{"turn_kind": "totals", "session_id": "s"}, {}], ids=["totals", "no session"]
)
def test_tokens_that_are_not_a_sessions_messages_are_tied_to_no_call(me, fields):
    maker = turn(T - SECOND, SECOND, model=OPUS, output_tokens=100, session_id="s")
    helper = turn(T + SECOND, SECOND, model=OPUS, output_tokens=100, session_id="s", subagent_id="a")
    usage = turn(T + 5 * SECOND, 0, model=OPUS, input_tokens=50_000, output_tokens=10, **fields)
    me.send(call(0, status="failure", response_size_bytes=9000), turns=[maker, helper, usage])
    body = me.lens("context")
    assert pick(body, "state", "expiry_cost_usd") == ("insufficient", None)
    assert "only as totals" in body["action"]
    cost = me.lens("cost")
    assert cost["totals"]["cost_usd"] == usd(50_000 * 5 + 210 * 25)
    assert pick(cost, "failed_calls_usd", "subagents_usd") == (None, None)
    assert "only as totals" in render("cost", cost)
    assert "oversized_result" in [one["kind"] for one in me.lens("advice", scope="all")["not_checked"]]


@pytest.mark.parametrize(("host", "requests"), [("copilot-cli", 1), ("goose", 2), (None, 2)])
def test_totals_that_only_add_to_messages_are_no_further_request(me, host, requests):
    fields = {"model": OPUS, "session_id": "s", "host": host}
    totals = turn(T + SECOND, 0, turn_kind="totals", input_tokens=1000, **fields)
    me.send(turns=[turn(T, SECOND, output_tokens=100, **fields), totals])
    assert pick(me.lens("cost")["totals"], "request_count", "cost_usd") == (
        requests,
        usd(1000 * 5 + 100 * 25),
    )
