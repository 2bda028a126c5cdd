import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from urllib.parse import urlsplit

import pyarrow as pa
import pytest

from acr_api.errors import ApiError
from acr_api.guards import RateLimit, guards_for
from acr_api.serve import Listening
from acr_sdk.delivery import signing
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError
from acr_warehouse.catalog.targets import note_targets
from acr_warehouse.receipts.target_cap import TargetCap
from acr_warehouse.settings import Settings
from tests.api.support import RECEIPTS, begin_post, error_of, finish, stored
from tests.support.environment import SCRIPTS, acr, wait_until
from tests.support.fleet import Process, free_port
from tests.support.receipts import at_utc, receipt
from tests.support.server import Client, Server, running_server

NOON = at_utc("2025-03-04T12:00")
# No interface has this address, so nothing could listen on it even if a refusal were missing.
ELSEWHERE = "192.0.2.1"


def register(server, key_pair=None, token=None):
    body = {**signing.signed_registration(*key_pair or signing.new_key_pair()), "provider_class": "custom"}
    return server.http.post(
        "/api/v1/register", json=body, headers={"X-Enrolment-Token": token} if token else {}
    )


@contextmanager
def keyless_server():
    guards = guards_for("127.0.0.1", keyless=True)
    listening = Listening(Settings.from_environment(), "127.0.0.1", None, False, guards)
    thread = threading.Thread(target=listening.run)
    thread.start()
    try:
        yield Server(listening.url, listening.server.warehouse)
    finally:
        listening.stop()
        thread.join()


def test_an_address_beyond_loopback_is_refused_without_a_token():
    refusal = acr("serve", "--host", ELSEWHERE, code=1).stderr
    assert "ACR_ENROLMENT_TOKEN" in refusal and "--open-network" in refusal
    assert "loopback" in acr("serve", "--host", ELSEWHERE, "--keyless", "--open-network", code=1).stderr
    for everywhere in ("0.0.0.0", "::", ""):
        with pytest.raises(ACRError, match="could register"):
            guards_for(everywhere)


def test_limits_are_on_by_default_only_for_a_shared_server(monkeypatch):
    def limits(host, **flags):
        guards = guards_for(host, **flags)
        return guards.requests_per_minute, guards.registrations_per_minute, guards.enrolment_token

    assert limits("127.0.0.1") == (0, 0, None)
    assert limits(ELSEWHERE, open_network=True) == (6000, 300, None)
    monkeypatch.setenv("ACR_ENROLMENT_TOKEN", "secret\n")
    assert limits(ELSEWHERE) == limits("127.0.0.1") == (6000, 300, "secret")
    assert limits("127.0.0.1", on_demand=True) == (0, 0, None)


def test_an_enrolment_token_keeps_out_strangers_but_not_a_member_who_lost_its_key(monkeypatch):
    monkeypatch.setenv("ACR_ENROLMENT_TOKEN", "secret")
    with running_server() as server:
        pair = signing.new_key_pair()
        assert "needs an enrolment token" in error_of(register(server, pair), 403)["message"]
        assert "is wrong" in error_of(register(server, pair, b"s\xe9cret"), 403)["message"]
        first = register(server, pair, "secret")
        again = register(server, pair)
        assert (first.status_code, again.status_code) == (201, 200)
        assert first.json()["api_key"] != again.json()["api_key"]


def test_keyless_covers_only_agents_that_registered_meanwhile_and_only_meanwhile():
    def statuses(server, agent, **headers):
        named = {**receipt(), "emitter": {"agent_id": agent.id}}
        declared = {"agent_id": agent.id, "composition": {"skills": ["pdf"]}}
        return [
            server.http.post(RECEIPTS, json=named, headers=headers).status_code,
            server.http.post(RECEIPTS, json={"receipts": [named]}, headers=headers).status_code,
            server.http.post("/api/v1/composition/update", json=declared, headers=headers).status_code,
            server.http.get(f"/api/v1/agent/{agent.id}/friction", headers=headers).status_code,
        ]

    with running_server() as server:
        keyed = server.new_agent()
    with keyless_server() as server:
        keyless = server.new_agent()
        assert register(server, keyed.key_pair).status_code == 200
        assert statuses(server, keyless) == [201, 201, 200, 200]
        assert statuses(server, keyed) == [401] * 4
        assert statuses(server, keyless, Authorization="Bearer wrong") == [401] * 4
        assert statuses(server, keyless, Origin="http://site.test") == [403] * 4
        mixed = [{**receipt(), "emitter": {"agent_id": each.id}} for each in (keyless, keyed)]
        error_of(server.http.post(RECEIPTS, json={"receipts": mixed}), 403)
        for nameless in (json.dumps(receipt()), "{", '{"agent_id": 1}', '{"agent_id": "\\u0000"}'):
            error_of(server.http.post(RECEIPTS, content=nameless), 401)
        assert stored(server, "agent_id") == [{"agent_id": keyless.id}] * 2
    with running_server() as server:
        assert statuses(server, keyless) == [401] * 4


def test_an_allowance_refills_evenly_and_says_when():
    time = 0
    limit = RateLimit(6, "requests", lambda: time)

    def waits(count, caller="a"):
        found = []
        for _ in range(count):
            try:
                found.append(limit.spend(caller))
            except ApiError as error:
                found.append(error.headers["Retry-After"])
        return found

    assert waits(8) == [None] * 6 + ["10", "10"]
    assert waits(1, "b") == [None]
    time = 25
    assert waits(3) == [None, None, "5"]
    time = 1000
    assert waits(7) == [None] * 6 + ["10"]


def test_each_agent_and_registration_have_their_own_limit(monkeypatch, home):
    monkeypatch.setenv("ACR_REQUESTS_PER_MINUTE", "1")
    monkeypatch.setenv("ACR_REGISTRATIONS_PER_MINUTE", "2")
    with running_server() as server:
        busy, quiet = server.new_agent(), server.new_agent()
        refusals = [register(server)]
        busy.send(receipt())
        refusals += [busy.request("POST", RECEIPTS, json=receipt()), busy.request("GET", "friction")]
        for refusal in refusals:
            assert error_of(refusal, 429)["code"] == "RATE_LIMITED"
            assert 1 <= int(refusal.headers["Retry-After"]) <= 60
        quiet.send(receipt())
        assert len(stored(server)) == 2
    assert not [path for path in home.glob("catalog.db*") if b"127.0.0.1" in path.read_bytes()]


def test_the_client_waits_out_a_limit(monkeypatch):
    monkeypatch.setenv("ACR_REQUESTS_PER_MINUTE", "60")
    with running_server() as server:
        agent = server.home_agent()
        while agent.request("GET", "").status_code != 429:
            pass
        assert Connection().request("POST", RECEIPTS, body=receipt())["accepted"] == 1


def test_a_server_that_is_behind_says_so_and_acknowledges_nothing_unwritten(monkeypatch):
    monkeypatch.setenv("ACR_MAX_WAITING_RECEIPTS", "10")
    with running_server() as server, ThreadPoolExecutor() as pool:
        agent = server.new_agent()
        is_writing, may_finish, put = threading.Event(), threading.Event(), server.warehouse.lake.put

        def slow_put(name, content):
            is_writing.set()
            may_finish.wait(120)
            put(name, content)

        monkeypatch.setattr(server.warehouse.lake, "put", slow_put)
        sent = [pool.submit(agent.send, receipt())]
        is_writing.wait(120)
        sent.append(pool.submit(agent.send, *[receipt()] * 10))
        # An empty batch never queues: it is a 400 while there is room.
        wait_until(lambda: agent.request("POST", RECEIPTS, json={"receipts": []}).status_code == 503)
        refused = agent.request("POST", RECEIPTS, json=receipt())
        assert (error_of(refused, 503)["code"], refused.headers["Retry-After"]) == ("OVERLOADED", "1")
        assert not any(request.done() for request in sent)
        may_finish.set()
        assert [request.result()["accepted"] for request in sent] == [1, 10]
        assert len(stored(server)) == 11


@pytest.mark.contract
def test_targets_beyond_the_cap_are_pooled_and_no_call_is_lost(monkeypatch):
    monkeypatch.setenv("ACR_MAX_TARGETS", "2")
    times = iter(range(NOON, NOON + 99))

    def send(agent, *targets):
        agent.send(*(receipt(target, at=next(times)) for target in targets))

    with running_server() as server:
        agent, other = server.new_agent(), server.new_agent()
        send(agent, "api:a", "api:b", "api:c", "api:a")
    with running_server() as server:
        agent.http = other.http = server.http
        send(agent, "api:d", "api:b", "mcp:github")
        send(other, "api:d")
        assert [row["target_system_id"] for row in stored(server)] == [
            *("api:a", "api:b", "api:other", "api:a"),
            *("api:other", "api:b", "mcp:github"),
            "api:d",
        ]


@pytest.mark.contract
def test_a_target_unused_for_thirty_days_frees_its_place(server):
    cap = TargetCap(server.warehouse.catalog, 2)

    def kept(day, *targets):
        today = date(2025, 1, 1) + timedelta(day)
        rows = pa.table({"agent_id": ["acr_1"] * len(targets), "target_system_id": targets})
        with cap.applied(rows, today) as (capped, new), server.warehouse.catalog.write() as connection:
            note_targets(connection, new, today)
        return capped["target_system_id"].to_pylist()

    assert kept(0, "api:a", "api:b") == ["api:a", "api:b"]
    assert kept(30, "api:c", "api:b") == ["api:other", "api:b"]
    assert kept(31, "api:c", "api:a", "api:b") == ["api:c", "api:other", "api:b"]


def test_a_large_cap_is_exact_though_the_catalog_is_seldom_asked(server):
    cap, today = TargetCap(server.warehouse.catalog, 100), date(2025, 1, 1)
    kept = []
    for first in range(0, 110, 2):
        targets = [f"api:{first}", f"api:{first + 1}", f"mcp:{first // 4}"]
        rows = pa.table({"agent_id": ["acr_1", "acr_1", "acr_2"], "target_system_id": targets})
        with cap.applied(rows, today) as (capped, new), server.warehouse.catalog.write() as connection:
            note_targets(connection, new, today)
        *of_first, of_second = capped["target_system_id"].to_pylist()
        assert of_second == targets[2]
        kept += of_first
    assert kept == [f"api:{number}" for number in range(100)] + ["api:other"] * 10


def test_a_terminated_server_finishes_what_it_has_begun(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    address = "127.0.0.1", urlsplit(url).port

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    serving = Process([SCRIPTS / "acr", "serve", "--port", address[1]], tmp_path / "log").start()
    try:
        wait_until(is_listening)
        agent, content = Client(url).new_agent(), json.dumps(receipt()).encode()
        begun = begin_post(url, {**agent.headers, "Content-Length": len(content), "Expect": "100-continue"})
        assert begun.sock.recv(100).startswith(b"HTTP/1.1 100")
        serving.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not is_listening())
        begun.send(content)
        assert finish(begun)[0] == 201
        assert serving.process.wait(120) == 0
    finally:
        serving.kill()
    with running_server() as server:
        assert len(stored(server)) == 1
