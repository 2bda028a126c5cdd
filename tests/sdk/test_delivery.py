"""Neither SDK loses or doubles a receipt, whatever the server or the process does."""

import json
import os
import time
from email.utils import formatdate

import pytest

from acr_sdk import ACRClient
from acr_sdk.delivery import local_server
from tests.sdk.support import CALL, LOSE_REPLY, ClientError, calls_of, is_batch, refusal, sent, unsent
from tests.support.environment import wait_until
from tests.support.receipts import now, receipt

DOWN = (502, {}, b"Bad gateway")


def test_logging_is_sent_in_the_background_and_in_batches(language, start, front, server, home):
    acr = start(language, front.url)
    ids = [acr.log_interaction(**CALL) for _ in range(50)]
    wait_until(lambda: len(sent(front)) == 50 and not unsent(home))
    assert [item["receipt_id"] for item in sent(front)] == ids
    assert len(set(ids)) == 50 > len(front.batches)
    assert acr.end() == ""


def test_a_read_sees_what_was_just_logged(language, start, server):
    acr = start(language)
    acr.log_interaction(**CALL)
    assert acr.get_friction_report(None, scope="all")["summary"]["total_wait_time_ms"] == 340


def test_the_end_of_the_program_sends_the_rest(language, start, server, home):
    acr = start(language)
    acr.log_interaction(**CALL)
    assert acr.end() == ""
    assert calls_of(server.home_agent()) == 1
    assert not unsent(home)


def test_a_lost_reply_is_sent_again_with_the_same_id_and_counts_once(language, start, front, server):
    front.on_receipts(LOSE_REPLY)
    acr = start(language, front.url)
    receipt_id = acr.log_interaction(**CALL)
    wait_until(lambda: len(front.batches) == 2)
    assert "keeps receipts to send later" in acr.end()
    assert {item["receipt_id"] for item in sent(front)} == {receipt_id}
    assert calls_of(server.home_agent()) == 1


@pytest.mark.parametrize("ending", ["end", "kill"])
def test_the_other_sdk_sends_what_a_process_left(language, ending, start, front, server, home):
    front.fault = lambda request: DOWN
    acr = start(language, front.url)
    for _ in range(3):
        acr.log_interaction(**CALL)
    getattr(acr, ending)()
    front.fault = lambda request: None
    heir = start("python" if language == "typescript" else "typescript", front.url)
    assert heir.flush() is True
    assert unsent(home), "a file this young may still have a writer"
    for path in unsent(home):
        os.utime(path, (time.time() - 61,) * 2)
    assert heir.flush() is True
    assert not unsent(home)
    assert calls_of(server.home_agent()) == 3


def test_a_torn_or_resaved_journal_gives_its_whole_receipts(language, start, front, server, home):
    front.fault = lambda request: DOWN
    acr = start(language, front.url)
    acr.log_interaction(**CALL)
    acr.kill()
    (path,) = unsent(home)
    other = json.dumps(receipt(receipt_id="other")).encode()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip() + b"\r\n\r\n" + other + b'\r\n{"rece\0\0')
    newer = path.with_name("1-a.v3.jsonl")
    newer.write_text(json.dumps(receipt(receipt_id="newer")))
    os.utime(newer, (0, 0))
    front.fault = lambda request: None
    assert start(language, front.url).flush() is True
    assert calls_of(server.home_agent()) == 2
    assert newer.exists()


def test_receipts_wait_for_the_server_and_agent_they_were_meant_for(language, start, front, server):
    front.fault = lambda request: DOWN
    acr = start(language, front.url)
    with pytest.raises(ClientError):
        acr.register(public_key="billing")
    acr.log_interaction(**CALL)
    acr.kill()
    front.fault = lambda request: None

    def calls(url, **registration):
        client = start(language, url)
        client.register(**registration)
        return client.get_friction_report(None, scope="all")["summary"]["total_interactions"]

    assert calls(server.url, public_key="billing") == 0
    assert calls(front.url) == 0
    assert calls(front.url, public_key="billing") == 1


def test_receipts_are_kept_when_the_command_that_starts_the_server_is_gone(home, tmp_path, monkeypatch):
    monkeypatch.setattr(local_server, "_acr_command", lambda: [str(tmp_path / "moved-away")])
    with ACRClient() as acr:
        receipt_id = acr.log_interaction(**CALL)
        assert acr.flush() is False
    (path,) = unsent(home)
    assert json.loads(path.read_bytes())["receipt_id"] == receipt_id


@pytest.mark.parametrize("status", [429, 503])
def test_a_short_retry_after_is_waited_out(language, status, start, front, server):
    front.on_receipts(refusal(status, "BUSY", Retry_After="1"))
    assert start(language, front.url).submit_receipt(receipt())["accepted"] == 1
    first, second = front.batches
    assert second.at - first.at >= 0.99
    assert first.body == second.body and b"rcpt_" in first.body


def test_a_registration_and_a_read_wait_too(language, start, front):
    def busy_at_first(request):
        is_first = [other.path for other in front.requests].count(request.path) == 1
        if is_first and request.path == "/api/v1/register":
            # A gateway that gave up on the server, which has taken the signature all the same.
            front.http.post(request.path, json=json.loads(request.body)).raise_for_status()
            return refusal(503, "UNAVAILABLE", Retry_After="1")
        return refusal(429, "RATE_LIMITED", Retry_After="1") if is_first else None

    front.fault = busy_at_first
    assert start(language, front.url).get_agent()["status"] == "active"
    assert [request.status for request in front.requests] == [503, 401, 200, 429, 200]
    times = [request.at for request in front.requests]
    assert min(times[1] - times[0], times[4] - times[3]) >= 0.99


def test_a_read_that_cannot_wait_so_long_says_how_long(language, start, front):
    front.fault = lambda request: refusal(503, "UNAVAILABLE", Retry_After="3000")
    with pytest.raises(ClientError) as raised:
        start(language, front.url).get_health()
    assert (raised.value.status, raised.value.details["retry_after"]) == (503, 3000)
    assert len(front.requests) == 1


@pytest.mark.parametrize("is_date", [False, True])
def test_a_long_retry_after_holds_even_a_flush_and_the_exit(language, is_date, start, front, home):
    wait = formatdate(time.time() + 3000, usegmt=True) if is_date else "3000"
    front.on_receipts(refusal(429, "RATE_LIMITED", Retry_After=wait))
    acr = start(language, front.url)
    acr.log_interaction(**CALL)
    assert [acr.flush(), acr.flush()] == [False, False]
    acr.end()
    assert len(front.batches) == len(unsent(home)) == 1


@pytest.mark.parametrize(
    "reply", [(200, {"Content-Type": "text/html"}, b"Sign in"), (302, {"Location": "/health"}, b"")]
)
def test_a_reply_that_is_not_acrs_is_no_acknowledgement(language, reply, start, front, home):
    front.fault = lambda request: reply if is_batch(request) else None
    acr = start(language, front.url)
    acr.log_interaction(**CALL)
    assert acr.flush() is False
    assert unsent(home)
    assert "/health" not in [request.path for request in front.requests]


def test_a_batch_too_large_for_a_proxy_is_halved(language, start, front, server):
    front.fault = lambda request: (413, {}, b"") if request.body.count(b"rcpt_") > 2 else None
    acr = start(language, front.url)
    for _ in range(9):
        acr.log_interaction(**CALL)
    assert acr.flush() is True
    assert calls_of(server.home_agent()) == 9


def test_a_bad_call_never_raises_and_costs_no_other(language, start, front, server):
    acr = start(language, front.url)
    assert acr.log_interaction(**CALL | {"target_system_id": "https://example.com/secret"}) is None
    assert acr.log_interaction(**CALL | {"status": "fine"}) is None
    acr.log_interaction(**CALL, request_timestamp_ms=1_700_000_000)
    acr.log_interaction(**CALL, tokens_used=-1, retry_count=2)
    acr.log_interaction(**CALL, arguments="secret", session_id="secret", preceded_by="/home/secret")
    warnings = acr.end()
    for cause in (
        "a target is one of",
        "must be one of success",
        "from 2020 on",
        "tokens_used",
        "no such field",
    ):
        assert cause in warnings
    report = server.home_agent().get("friction", scope="all")
    assert (report["summary"]["total_interactions"], report["retry_overhead"]["explicit_retries"]) == (2, 2)
    assert "secret" not in warnings + json.dumps(sent(front))


def test_a_receipt_from_a_clock_that_runs_ahead_is_kept(language, start, front, server):
    message = "receipts[0].interaction.request_timestamp_ms: is 90 s ahead of the server's clock"
    error = {
        "code": "INVALID_INPUT",
        "message": message,
        "index": 0,
        "field": "interaction.request_timestamp_ms",
    }
    front.on_receipts((400, {"Content-Type": "application/json"}, json.dumps({"error": error}).encode()))
    acr = start(language, front.url)
    acr.log_interaction(**CALL)
    acr.log_interaction(**CALL, request_timestamp_ms=now() + 500 * 86_400_000)
    wait_until(acr.flush)
    assert "dropped a receipt" in acr.end(), "a time ahead of this machine's own clock is a mistake"
    assert calls_of(server.home_agent()) == 1


@pytest.mark.parametrize("lead_s", [120, 30 * 86_400])
def test_a_program_whose_clock_is_fast_registers_and_delivers(language, start, server, tmp_path, lead_s):
    (tmp_path / "sitecustomize.py").write_text(
        f"import time\nreal = time.time\ntime.time = lambda: real() + {lead_s}\n"
        "time.time_ns = lambda: int(time.time() * 1e9)"
    )
    (tmp_path / "fast.cjs").write_text(f"const real = Date.now; Date.now = () => real() + {lead_s}000;")
    acr = start(language, PYTHONPATH=str(tmp_path), NODE_OPTIONS=f"--require {tmp_path / 'fast.cjs'}")
    acr.log_interaction(**CALL)
    assert acr.flush()
    assert acr.end() == ""
    stored = server.home_agent().get("receipts", since=now() - 60_000, until=now() + 2000 * lead_s)
    assert [int(row["request_timestamp_ms"]) > now() + 500 * lead_s for row in stored["receipts"]] == [True]


def test_the_callers_own_id_logged_twice_is_one_call(language, start, server):
    acr = start(language)
    # The first 16 digits of the SHA-256 of "abc".
    assert {acr.log_interaction(**CALL, receipt_id="abc") for _ in range(2)} == {"rcpt_ba7816bf8f01cfea"}
    acr.end()
    assert calls_of(server.home_agent()) == 1


def test_with_a_url_and_a_key_no_writable_home_is_needed(language, start, front, agent, tmp_path):
    (tmp_path / "file").touch()
    front.on_receipts(DOWN)
    given = {"ACR_HOME": str(tmp_path / "file/acr"), "ACR_AGENT_ID": agent.id, "ACR_API_KEY": agent.key}
    acr = start(language, front.url, **given)
    for _ in range(3):
        acr.log_interaction(**CALL)
    wait_until(acr.flush)
    before = len(front.batches)
    acr.end()
    assert calls_of(agent) == 3
    assert len(front.batches) == before


def test_an_outage_cannot_fill_the_disk(language, start, front, home):
    front.fault = lambda request: DOWN
    acr = start(language, front.url)
    acr.log_interaction(**CALL)
    (newest,) = unsent(home)
    # It sorts first, and a failed send ends the round, so this stands for a backlog without being read.
    newest.with_name("1-a.v1.jsonl").write_bytes(newest.read_bytes())
    with newest.with_name("10-a.v1.jsonl").open("wb") as backlog:
        backlog.truncate(256 * 1024 * 1024)
    assert acr.flush() is False
    assert unsent(home) == [newest]
    assert "over 256 MiB" in acr.end()


def test_a_long_retry_after_holds_the_next_process_too(start, front, home):
    front.on_receipts(refusal(429, "RATE_LIMITED", Retry_After="3000"))
    for _ in range(2):
        acr = start("python", front.url)
        acr.log_interaction(**CALL)
        acr.end()
    assert (len(front.batches), len(unsent(home))) == (1, 2)


def test_a_program_shares_its_team_once_and_a_bad_one_loses_no_call(language, start, front, server):
    def log_twice(**environment):
        acr = start(language, front.url, **environment)
        for _ in range(2):
            acr.log_interaction(**CALL)
            assert acr.flush()
        warnings, known = acr.end(), server.home_agent().get("")
        return known["shared_name"], known["team"], warnings

    assert log_twice() == (None, None, "")
    assert log_twice(ACR_NAME="nightly", ACR_TEAM=" web ") == ("nightly", "web", "")
    assert log_twice(ACR_TEAM="data") == ("nightly", "data", "")
    assert sum(request.path.endswith("/introduction") for request in front.requests) == 2
    name, team, warnings = log_twice(ACR_TEAM="x" * 65)
    assert (name, team, warnings.count("at most 64 printable")) == ("nightly", "data", 1)
    assert calls_of(server.home_agent()) == 8
