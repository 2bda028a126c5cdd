"""A team's server: who may read it, whose vote an agent is, and how one is put out."""

import json
import shutil

import httpx
import pytest

from acr_api.access import auth
from acr_api.routes.own.account import rotate_key
from acr_sdk import ACRClient
from acr_sdk.delivery import signing
from acr_sdk.links import link
from tests.network.support import TWO_SHARDS, calls, inbox, quiet_days, report_anomalies
from tests.support.environment import acr
from tests.support.receipts import HOUR, MINUTE, receipt
from tests.support.server import Agent, running_server

SHARED, OPERATOR = "the-shared-token", "an-operator-key-for-tests"
STATUS = "/api/v1/network/status"
OPEN_TO_ALL = {"/health", "/api/v1/health", "/v1/health", "/api/v1/lenses", "/api/v1/snapshots/{short_id}"}


@pytest.fixture
def team(home, monkeypatch):
    for name, value in {**TWO_SHARDS, "ACR_ENROLMENT_TOKEN": SHARED, "ACR_OPERATOR_KEY": OPERATOR}.items():
        monkeypatch.setenv(name, value)
    with running_server() as server:
        server.operator = Agent(server.http, None, OPERATOR)
        # Commands are then run as on another machine.
        monkeypatch.setenv("ACR_API_URL", server.url)
        monkeypatch.setenv("ACR_HOME", str(home.parent / "laptop"))
        yield server


def register(team, token, key_pair=None, **fields):
    body = {**signing.signed_registration(*key_pair or signing.new_key_pair()), "provider_class": "openai"}
    return team.http.post("/api/v1/register", json=body | fields, headers={"X-Enrolment-Token": token})


def join(team, token, **fields):
    key_pair = signing.new_key_pair()
    reply = register(team, token, key_pair, **fields).raise_for_status().json()
    agent = Agent(team.http, reply["agent_id"], reply["api_key"])
    agent.key_pair = key_pair
    return agent


def token_of(team, member):
    return team.operator.post(f"/api/v1/operator/members/{member}/token")["token"]


def systems(team):
    return {row["system_id"]: row for row in team.operator.get(STATUS)["systems"]}


def test_a_stranger_reads_nothing_of_the_members(team):
    member = join(team, SHARED)
    paths = [path for path, item in team.get("/openapi.json")["paths"].items() if "get" in item]
    assert {path for path in paths if team.http.get(path).status_code != 401} == OPEN_TO_ALL
    assert team.http.post("/v1/composition/check", json={"composition": {}}).status_code == 401
    assert team.get("/health")["last_data_observed_at"] is None
    assert member.get("/health")["last_data_observed_at"]
    assert Agent(team.http, None, SHARED).request("GET", STATUS).status_code == 401

    answer = member.request("GET", "/v1/threats/active")
    assert (answer.status_code, answer.headers["cache-control"]) == (200, "no-store")
    for path in ("/metrics", "/api/v1/operator/agents"):
        assert [one.request("GET", path).status_code for one in (member, team.operator)] == [401, 200]
    assert member.request("POST", "/api/v1/operator/members/me/token").status_code == 401


def test_clients_send_their_key_when_it_is_asked_for(team):
    assert json.loads(acr("report", "network", "--json").stdout)["systems"] == []
    client = ACRClient()
    assert client.check_composition({"mcps": ["github"]})["summary"]["components"] == 1
    assert "acr_agents" in client.get_metrics()
    client.close()


@pytest.mark.contract
@pytest.mark.parametrize("token", ["own", "shared"])
def test_four_agents_of_one_member_lift_nothing_and_alarm_nobody(team, token):
    composition = {"mcps": ["private"], "skills": ["private"]}
    colleague = join(team, token_of(team, "one"), composition=composition)
    token = token_of(team, "two") if token == "own" else SHARED
    four = [join(team, token, composition=composition) for _ in range(4)]
    for target in ("mcp:private", "skill:private"):
        colleague.send(*calls(target, 7))
        report_anomalies(four, target, [(10, 10)] * 4)
    for agent in four:
        agent.send(
            *quiet_days("mcp:private"), *calls("mcp:private", 30, failed=30, ago=HOUR, over=40 * MINUTE)
        )
    team.run_steps()

    assert inbox(colleague) == []
    assert systems(team) == {}
    assert colleague.get("/api/v1/network/skills")["skills"] == []
    assert colleague.get("/api/v1/baselines/cohort", provider_class="openai")["cohort_size"] is None


def test_a_member_has_one_vote_in_a_baseline_and_none_once_revoked(team):
    for name, duration_ms in zip("abcd", (100, 200, 300, 400), strict=True):
        join(team, token_of(team, name)).send(*calls("mcp:github", 5, duration_ms=duration_ms))
    token = acr("operator", "issue", "e").stdout.split()[0]
    many = [join(team, token) for _ in range(5)]
    for agent in many:
        agent.send(*calls("mcp:github", 5, duration_ms=9000))
    team.run_steps()
    (target,) = many[0].get("/api/v1/baselines/cohort", provider_class="openai")["targets"]
    assert (target["cohort_size"], target["median_duration_ms"]) == (5, 300)
    assert acr("operator", "members").stdout.splitlines()[-1].split()[:2] == ["e", "5"]

    assert "evicted 5 agents" in acr("operator", "revoke", "e").stdout
    team.run_steps()
    assert systems(team) == {}
    assert many[0].request("GET", STATUS).status_code == 401
    assert register(team, token).status_code == 403
    assert "No member is called f" in acr("operator", "revoke", "f", code=1).stderr


def test_a_known_agent_joins_its_member_by_registering_and_stays_there(team):
    agent = join(team, SHARED)
    for name in ("first", "second"):
        assert register(team, token_of(team, name), agent.key_pair).status_code == 200
    replaced, _ = token_of(team, "first"), token_of(team, "first")
    assert register(team, replaced).status_code == 403
    assert [row["member"] for row in team.operator.get("/api/v1/operator/agents")["agents"]] == ["first"]


@pytest.mark.contract
def test_an_evicted_agent_stays_out_until_it_is_readmitted(team):
    agent = join(team, SHARED, name="noisy")
    agent.send(*calls("mcp:github", 3))
    address = link(team.url, agent.id, agent.key)
    acr("operator", "evict", "noisy")

    assert agent.request("POST", "/api/v1/receipts", json={"receipts": calls("mcp:a", 1)}).status_code == 401
    assert team.http.get(address).status_code == 410
    for token in (SHARED, token_of(team, "other")):
        assert register(team, token, agent.key_pair).json()["error"]["code"] == "EVICTED"
    header, first = (line.split() for line in acr("operator", "agents").stdout.splitlines()[:2])
    row = dict(zip(header, first, strict=True))
    assert (row["agent_id"], row["name"], row["status"]) == (agent.id, "noisy", "evicted")

    acr("operator", "readmit", agent.id)
    back = Agent(team.http, agent.id, register(team, "", agent.key_pair).json()["api_key"])
    assert back.get("friction", scope="week")["summary"]["total_interactions"] == 3


def test_a_write_that_races_a_rotation_does_not_keep_the_old_key_good(team, monkeypatch):
    agent, look_up = join(team, SHARED), auth.key_owner

    def overtaken(request, server):
        monkeypatch.setattr(auth, "key_owner", look_up)
        owner = look_up(request, server)
        rotate_key(owner, server, request)
        return owner

    monkeypatch.setattr(auth, "key_owner", overtaken)
    sent = [agent.request("POST", "/api/v1/receipts", json=receipt()).status_code for _ in range(2)]
    assert sent == [201, 401]


def test_rotation_shuts_out_a_copied_identity_with_its_links_and_cookies(team, home):
    laptop, thief = home.parent / "laptop", home.parent / "thief"
    as_thief = {"ACR_HOME": str(thief)}
    thief.mkdir()
    me = acr("agent", "env").stdout.split()[0].partition("=")[2]
    acr("agent", "rotate-key")
    shutil.copy(laptop / "identity.json", thief)
    acr("agent", "rotate-key", "--keep-copies")
    key = acr("agent", "env", env=as_thief).stdout.split()[1].partition("=")[2]
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        page = browser.get(address := link(team.url, me, key)).raise_for_status().url
        assert "shut out" in acr("agent", "rotate-key").stdout
        assert [browser.get(url).status_code for url in (page, address)] == [401, 410]
    assert "shut out this copy" in acr("agent", "rotate-key", env=as_thief, code=1).stderr

    # A machine that has only a key ends the owner's key, but not the owner's way back in.
    given = dict(line.split("=") for line in acr("agent", "env").stdout.split())
    assert "can still get a key" in acr("agent", "rotate-key", env={**as_thief, **given}).stdout
    assert me in acr("agent").stdout
    acr("agent", env=as_thief, code=1)
