"""`acr serve --keyless`, for clients that cannot send a key."""

import socket
import subprocess

import pytest

from acr_sdk.delivery.local_server import find_server, stop_server
from tests.sdk.support import calls_of, keyless_server, signed_at
from tests.support.environment import SCRIPTS, acr, wait_until
from tests.support.receipts import now, receipt
from tests.support.server import Client, running_server


def without_key(server, agent_id, **headers):
    """The statuses of a write, a read and a change of composition."""
    requests = [
        ("POST", "/api/v1/receipts", receipt() | {"emitter": {"agent_id": agent_id}}),
        ("GET", f"/api/v1/agent/{agent_id}/friction", None),
        ("POST", "/api/v1/composition/update", {"agent_id": agent_id, "composition": {}}),
    ]
    return [
        server.http.request(method, path, json=body, headers=headers).status_code
        for method, path, body in requests
    ]


@pytest.fixture
def keyless():
    with keyless_server() as server:
        yield server


def test_it_covers_only_agents_that_joined_while_it_was_on_and_only_while_it_is():
    with running_server() as server:
        earlier = server.new_agent()
        assert without_key(server, earlier.id) == [401] * 3
    with keyless_server() as server:
        covered = server.new_agent()
        assert without_key(server, covered.id) == [201, 200, 200]
        assert (
            server.http.post("/api/v1/register", json=signed_at(earlier.key_pair, now())).status_code == 200
        )
        assert without_key(server, earlier.id) == without_key(server, "acr_000000000000") == [401] * 3
    with running_server() as server:
        assert without_key(server, covered.id) == [401] * 3


@pytest.mark.parametrize("origin", ["http://example.com", "null", ""])
def test_a_request_from_a_web_page_is_turned_away(origin, keyless):
    agent = keyless.new_agent()
    assert without_key(keyless, agent.id, Origin=origin) == [403] * 3
    assert calls_of(agent) == 0


def test_a_wrong_key_is_still_wrong(keyless):
    assert without_key(keyless, keyless.new_agent().id, Authorization="Bearer wrong") == [401] * 3


def test_a_batch_holds_one_agents_receipts(keyless):
    agents = [keyless.new_agent(), keyless.new_agent()]
    batch = {"receipts": [receipt() | {"emitter": {"agent_id": agent.id}} for agent in agents]}
    assert keyless.http.post("/api/v1/receipts", json=batch).status_code == 403
    assert keyless.http.post("/api/v1/receipts", json=receipt()).status_code == 401
    assert list(map(calls_of, agents)) == [0, 0]


def test_no_key_is_issued_and_no_agent_deleted_without_a_key(keyless):
    agent = keyless.new_agent()
    assert keyless.http.post(f"/api/v1/agent/{agent.id}/keys/rotate").status_code == 401
    assert keyless.http.delete(f"/api/v1/agent/{agent.id}").status_code == 401
    assert agent.get("")["status"] == "active"


def test_the_command_turns_it_on(home):
    with subprocess.Popen([SCRIPTS / "acr", "serve", "--keyless"], stdout=subprocess.DEVNULL) as process:
        try:
            server = Client(wait_until(lambda: find_server(home)).url)
            assert without_key(server, server.new_agent().id) == [201, 200, 200]
            server.http.close()
        finally:
            stop_server(home) or process.kill()


def test_the_command_refuses_it_off_loopback(home):
    # The port is held, so that even a broken guard would open nothing.
    with socket.create_server(("127.0.0.1", 0)) as held:
        refusal = acr("serve", "--keyless", "--host", "0.0.0.0", "--port", held.getsockname()[1], code=1)
    assert "loopback" in refusal.stderr
    assert not (home / "server.json").exists()
