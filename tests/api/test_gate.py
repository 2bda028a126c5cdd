import base64
import gzip
import json

import pytest

from acr_api.access import gate
from tests.api.support import RECEIPTS, begin_post, error_of, finish, post_bytes, stored
from tests.support.environment import wait_until
from tests.support.receipts import receipt
from tests.support.server import running_server

LIMIT = 16 * 1024 * 1024


def padded(size):
    return json.dumps(receipt()).encode().ljust(size)


def test_an_oversized_body_is_refused_before_it_is_sent(server, agent):
    status, body = finish(begin_post(server.url, {**agent.headers, "Content-Length": LIMIT + 1}))
    assert (status, body["error"]["code"]) == (413, "PAYLOAD_TOO_LARGE")


def test_the_size_limit_holds_without_a_length_and_after_unzipping(server, agent):
    assert "16 MiB" in error_of(post_bytes(agent, iter([padded(LIMIT), b" "])), 413)["message"]
    error_of(post_bytes(agent, gzip.compress(padded(LIMIT + 1), 1), content_encoding="gzip"), 413)
    assert stored(server) == []
    assert post_bytes(agent, gzip.compress(padded(LIMIT), 1), content_encoding="gzip").status_code == 201


def test_a_broken_or_unknown_encoding_is_named(agent):
    for content in (padded(0), gzip.compress(padded(0))[:-4]):
        assert "gzip" in error_of(post_bytes(agent, content, content_encoding="gzip"), 400)["message"]
    error_of(post_bytes(agent, padded(0), content_encoding="br"), 415)


def test_bodies_in_progress_share_one_allowance(server, agent, monkeypatch):
    monkeypatch.setattr(gate, "_MOST_BYTES_HELD", 10_000)
    content = padded(9_000)
    slow = begin_post(server.url, {**agent.headers, "Content-Length": len(content)})
    slow.send(content[:-1])
    refused = wait_until(lambda: (r := post_bytes(agent, b" " * 2_000)).status_code != 400 and r)
    assert (error_of(refused, 503)["code"], refused.headers["Retry-After"]) == ("OVERLOADED", "1")
    slow.close()
    wait_until(lambda: post_bytes(agent, content).status_code == 201)


def test_a_body_that_never_ends_is_given_up(server, agent, monkeypatch):
    monkeypatch.setattr(gate, "_BODY_SECONDS", 0.01)
    assert finish(begin_post(server.url, {**agent.headers, "Content-Length": 10}))[0] == 408


def test_only_known_host_names_are_answered(server):
    def status(host):
        return server.http.get("/api/v1/lenses", headers={"Host": host}).status_code

    assert [status(host) for host in ("localhost:1", "LOCALHOST", "127.0.0.1:80", "[::1]:80")] == [200] * 4
    assert [status(host) for host in ("site.test", "localhost.site.test", "")] == [403] * 3


def test_an_operator_can_add_a_host_name(monkeypatch):
    monkeypatch.setenv("ACR_ALLOWED_HOSTS", "ACR.corp.test, other.test")
    with running_server() as server:
        assert server.http.get("/api/v1/lenses", headers={"Host": "acr.corp.test:443"}).status_code == 200
        refused = server.http.get("/api/v1/lenses", headers={"Host": "site.test"})
        assert "ACR_ALLOWED_HOSTS" in error_of(refused, 403)["message"]


def test_no_other_origin_is_allowed_and_no_private_answer_is_cached(server, agent):
    origin = {"Origin": "http://site.test"}
    preflight = server.http.options(RECEIPTS, headers={**origin, "Access-Control-Request-Method": "POST"})
    read = server.http.get(f"/api/v1/agent/{agent.id}", headers={**origin, **agent.headers})
    assert (preflight.status_code, read.status_code) == (405, 200)
    assert not [name for name in (*preflight.headers, *read.headers) if name.startswith("access-control")]
    assert read.headers["Cache-Control"] == "no-store"
    assert read.headers["X-Request-Id"] != preflight.headers["X-Request-Id"]


def test_an_unknown_route_or_a_nul_gets_the_envelope(server, agent):
    assert error_of(server.http.get("/api/v1/nothing"), 404)["code"] == "NOT_FOUND"
    for path in ("/v1/agent/a%00b", "friction?project=%00"):
        assert "NUL" in error_of(agent.request("GET", path), 400)["message"]


@pytest.mark.contract
def test_a_key_is_taken_in_three_forms_and_is_always_needed(server, agent):
    def statuses(headers):
        write = server.http.post(RECEIPTS, json=receipt(), headers=headers)
        return write.status_code, server.http.get(f"/api/v1/agent/{agent.id}", headers=headers).status_code

    basic = base64.b64encode(f"anyone:{agent.key}".encode()).decode()
    for headers in (agent.headers, {"X-Api-Key": agent.key}, {"Authorization": f"Basic {basic}"}):
        assert statuses(headers) == (201, 200)
    for headers in (
        {},
        {"Authorization": "Bearer"},
        {"Authorization": f"Bearer {agent.key}0"},
        {"Authorization": "Basic ***"},
        {"Authorization": b"Basic \xe9"},
        {"X-Api-Key": b"\xff"},
    ):
        assert statuses(headers) == (401, 401)
    assert len(stored(server)) == 3


def test_a_key_opens_only_its_own_agent(server, agent):
    other = server.new_agent()
    batch = {"receipts": [{**receipt(), "emitter": {"agent_id": each.id}} for each in (agent, other)]}
    error = error_of(agent.request("POST", RECEIPTS, json=batch), 403)
    assert (error["index"], error["field"]) == (1, "emitter.agent_id")
    assert stored(server) == []
    existing, unknown = (agent.request("GET", f"/api/v1/agent/{id}/friction") for id in (other.id, "acr_0"))
    assert error_of(existing, 403) == error_of(unknown, 403)
