"""Who a client is and which server it talks to: the same in both SDKs, over the same files."""

import hashlib
import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import psutil
import pytest

from acr_sdk import __version__
from acr_sdk.delivery import local_server, signing
from acr_sdk.delivery.home import write_record
from acr_sdk.delivery.local_server import LocalServer
from tests.sdk.support import CALL, LANGUAGES, ClientError, calls_of, front_of
from tests.support.environment import acr as run_acr
from tests.support.environment import isolated_environment
from tests.support.server import running_server

NAME = "any-name-of-at-least-32-characters"


def at_once(clients, method, **options):
    for client in clients:
        client.methods()  # Started, and waiting.
    with ThreadPoolExecutor(len(clients)) as pool:
        return list(pool.map(lambda client: getattr(client, method)(**options), clients))


def servers_of(home):
    def is_one(process):
        return process.info["cwd"] == str(home) and "--on-demand" in (process.info["cmdline"] or [])

    return [process.pid for process in psutil.process_iter(["cwd", "cmdline"]) if is_one(process)]


def test_a_name_is_one_agent_in_both_sdks_and_never_leaves_the_machine(start, front, server, home):
    first, second = (start(language, front.url).register(public_key=NAME) for language in LANGUAGES)
    assert first["agent_id"] == second["agent_id"] != server.home_agent().id
    assert (first["reregistered"], second["reregistered"]) == (False, True)
    (path,) = home.glob("agents/*.json")
    private_key = json.loads(path.read_text())["private_key"]
    assert not [r for r in front.requests if NAME.encode() in r.body or private_key.encode() in r.body]
    assert start("python", front.url).register(public_key="another")["agent_id"] != first["agent_id"]


def test_a_key_pair_from_elsewhere_keeps_its_agent(language, start, agent):
    public_key, private_key = agent.key_pair
    acr = start(language)
    assert acr.register(public_key=public_key)["agent_id"] != agent.id, "alone, it is only a name"
    assert acr.register(public_key=public_key, private_key=private_key)["agent_id"] == agent.id
    for wrong in (signing.new_key_pair()[1], "not a key"):
        with pytest.raises(ClientError, match="not one Ed25519 pair"):
            acr.register(public_key=public_key, private_key=wrong)


def test_the_identity_is_the_homes_and_for_its_owner_alone(language, start, server, home):
    agent_id = start(language).get_agent()["agent_id"]
    record = json.loads((home / "identity.json").read_text())
    assert agent_id == f"acr_{hashlib.sha256(record['public_key'].encode()).hexdigest()[:12]}"
    assert stat.S_IMODE((home / "identity.json").stat().st_mode) == 0o600
    assert (server.home_agent().id, server.home_agent().key) == (agent_id, record["api_key"])


def test_clients_that_start_together_make_one_identity_and_one_server(start, home):
    replies = at_once([start(language) for language in LANGUAGES * 2], "get_agent")
    assert {reply["agent_id"] for reply in replies} == {
        json.loads((home / "identity.json").read_text())["agent_id"]
    }
    server = local_server.find_server(home)
    assert servers_of(home) == [server.pid]
    assert run_acr("start").stdout == f"{server.url}\n"


def test_processes_that_sign_at_once_all_get_a_key(start, server):
    clients = [start(language) for language in LANGUAGES * 3]
    for name in range(5):
        replies = at_once(clients, "register", public_key=str(name))
        assert len({reply["agent_id"] for reply in replies}) == 1
        assert [reply["reregistered"] for reply in replies].count(False) == 1


def test_a_stranger_on_the_recorded_port_gets_no_key(start, home):
    with running_server() as ours:
        agent = ours.home_agent()
    with front_of(ours.url) as stranger:
        stranger.fault = lambda request: (200, {"Content-Type": "application/json"}, b'{"proof": "0"}')
        record = LocalServer(stranger.url, os.getpid(), __version__, True, "what-only-we-know")
        # Neither can start a server: the TypeScript SDK finds no command, and ours finds a bad setting.
        for language, cause in (("typescript", "install ACR and run `acr serve`"), ("python", "ACR_SHARDS")):
            write_record(home / "server.json", 1, asdict(record))
            with pytest.raises(ClientError, match=cause):
                start(language, PATH=str(home), ACR_SHARDS="none").get_agent()
        assert {request.path.partition("?")[0] for request in stranger.requests} == {"/api/v1/local/proof"}
        seen = "".join(f"{request.path}{request.headers}{request.body}" for request in stranger.requests)
        assert agent.key not in seen and record.secret not in seen


def test_an_older_on_demand_server_is_replaced_but_not_one_started_by_hand(home):
    def pretend(server, **changes):
        write_record(home / "server.json", 1, asdict(server) | changes)

    old = local_server.ensure_server(home)
    for changes in ({"version": "0.0.9", "is_on_demand": False}, {"version": "0.10.0"}):
        pretend(old, **changes)
        assert local_server.ensure_server(home).pid == old.pid
    pretend(old, version="0.0.9")
    new = local_server.ensure_server(home)
    assert (new.version, new.url) == (__version__, old.url)
    assert new.pid != old.pid


def test_each_server_is_sent_only_its_own_key(language, start, server, home, tmp_path):
    own = server.home_agent()
    with isolated_environment(tmp_path), running_server() as other, front_of(other.url) as front:
        assert start(language, front.url, ACR_HOME=str(home)).get_agent()["agent_id"] == own.id
    assert not [request for request in front.requests if own.key in str(request.headers)]
    assert server.home_agent().key == own.key


def test_a_named_agent_reports_to_the_server_that_its_home_joined(language, start, front):
    start(language, front.url).register()
    agent_id = start(language).register(public_key=NAME)["agent_id"]
    assert [request.path for request in front.requests] == ["/api/v1/register"] * 2
    assert start(language, front.url).register(public_key=NAME)["agent_id"] == agent_id


def test_a_key_that_the_server_forgot_is_replaced(language, start, server, home):
    agent = server.home_agent()
    path = home / "identity.json"
    path.write_text(path.read_text().replace(agent.key, "acr_forgotten"))
    acr = start(language)
    acr.log_interaction(**CALL)
    assert acr.flush() is True
    assert calls_of(agent) == 1
    assert "acr_forgotten" not in path.read_text()


def test_a_given_key_is_used_as_it_is(language, start, agent, home):
    acr = start(language, ACR_AGENT_ID=agent.id, ACR_API_KEY=f"{agent.key}\r\n")
    assert acr.get_agent()["agent_id"] == agent.id
    with pytest.raises(ClientError, match="registered already"):
        acr.register()
    with pytest.raises(ClientError) as raised:
        start(language, ACR_AGENT_ID=agent.id, ACR_API_KEY="wrong").get_agent()
    assert (raised.value.name, raised.value.status, raised.value.code) == ("APIError", 401, "UNAUTHORIZED")
    assert not (home / "identity.json").exists()


def test_a_newer_or_damaged_identity_is_refused_and_left_alone(language, start, server, home):
    agent = server.home_agent()
    path, acr = home / "identity.json", start(language)
    good = path.read_text()
    for text, cause in [
        (good.replace('"format": 1', '"format": 2'), "has format 2"),
        (good.replace('"format": 1', '"format": "1"'), "not a whole number"),
        (good[:40], "Repair it"),
        ("[]", "not a JSON object"),
        ('{"agent_id": "acr_1"}', "lacks agent_id, public_key or private_key"),
    ]:
        path.write_text(text)
        with pytest.raises(ClientError, match=cause):
            acr.get_agent()
        assert path.read_text() == text
    path.write_bytes(b"\xef\xbb\xbf\r\n" + good.replace("\n", "\r\n").encode())
    assert acr.get_agent()["agent_id"] == agent.id


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "ftp://127.0.0.1", "http://127.0.0.1:port"])
def test_a_bad_url_is_named(language, url, start):
    with pytest.raises(ClientError, match="URL must look like"):
        start(language, url).get_health()
