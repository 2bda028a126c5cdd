"""`POST /api/v1/register` and compositions, over plain HTTP."""

import hashlib
import itertools
import re

import pytest

from acr_sdk.delivery.signing import new_key_pair
from tests.sdk.support import signed_at
from tests.support.receipts import MINUTE, now
from tests.support.server import Agent


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def register(server):
    moments = itertools.count(now())

    def register(key_pair=None, **fields):
        body = signed_at(key_pair or new_key_pair(), next(moments))
        return server.http.post("/api/v1/register", json=body | fields)

    return register


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


def agent_of(server, response):
    return Agent(server.http, response.json()["agent_id"], response.json()["api_key"])


@pytest.mark.parametrize(("provider", "prefix"), [("openai", "openai"), ("unknown", "agent")])
def test_a_default_name_starts_with_the_provider_if_that_is_known(register, provider, prefix):
    key_pair = new_key_pair()
    reply = register(key_pair, provider_class=provider).json()
    assert reply["name"] == f"{prefix}-{sha256(key_pair[0])[:12]}"


def test_a_new_key_pair_gets_an_agent_and_a_key(register, server):
    key_pair = new_key_pair()
    response = register(key_pair, environment={"platform": "linux"}, operational_domain="billing")
    reply = response.json()
    assert (response.status_code, reply["reregistered"]) == (201, False)
    assert reply["agent_id"] == f"acr_{sha256(key_pair[0])[:12]}"
    assert re.fullmatch("acr_[0-9a-f]{48}", reply["api_key"])
    assert reply["composition_hash"] == sha256("")
    briefing = reply["environment_briefing"]
    assert (briefing["connected_systems"], briefing["skill_signals"]) == ([], [])
    stored = agent_of(server, response).get("")
    assert (stored["platform"], stored["operational_domain"]) == ("linux", "billing")


def test_the_credential_is_public_and_opens_nothing(register, server):
    key_pair = new_key_pair()
    reply = register(key_pair).json()
    assert reply["credential"] == f"ed25519:{key_pair[0]}"
    assert Agent(server.http, reply["agent_id"], reply["credential"]).request("GET", "").status_code == 401


@pytest.mark.contract
def test_registering_again_gives_a_further_key_and_takes_what_is_stated(register, server):
    key_pair = new_key_pair()
    first = register(key_pair, provider_class="unknown", composition={"mcps": ["github"]})
    second = register(key_pair, provider_class="openai", name="billing")
    third = register(key_pair, provider_class="unknown")
    assert (third.status_code, third.json()["reregistered"], third.json()["name"]) == (200, True, "billing")
    assert len({response.json()["api_key"] for response in (first, second, third)}) == 3
    for response in (first, second, third):
        stored = agent_of(server, response).get("")
        assert (stored["provider_class"], stored["name"]) == ("openai", "billing")
        assert response.json()["composition_hash"] == sha256(sha256("mcp:github"))


@pytest.mark.contract
def test_a_replayed_registration_earns_no_key(server):
    body = signed_at(new_key_pair(), now())
    first, replay = (server.http.post("/api/v1/register", json=body) for _ in range(2))
    assert first.status_code == 201
    assert error_of(replay) == (401, "UNAUTHORIZED")


def test_only_the_holder_of_the_private_key_can_register(register):
    (public_key, private_key), (_, other) = new_key_pair(), new_key_pair()
    assert error_of(register((public_key, other))) == (401, "UNAUTHORIZED")
    altered = register((public_key, private_key), registration_timestamp_ms=now() - MINUTE)
    assert error_of(altered) == (401, "UNAUTHORIZED")


@pytest.mark.parametrize(("minutes", "status"), [(-6, 400), (-2, 201), (4, 201), (9, 400)])
def test_a_signature_holds_for_five_minutes(minutes, status, server):
    body = signed_at(new_key_pair(), now() + minutes * MINUTE)
    assert server.http.post("/api/v1/register", json=body).status_code == status


def test_bad_fields_are_named(register):
    for field, value in [
        ("public_key", "any-name-of-at-least-32-characters"),
        ("signature", None),
        ("provider_class", "acme"),
        *(("name", name) for name in ("a", "Billing", "-a", "a-", "acr_0123456789ab", "a" * 65, "ab\n")),
        ("operational_domain", "a\0"),
        ("composition", {"skills": "pdf"}),
        ("composition", {"mcp_components": [{"name": "no id"}]}),
    ]:
        response = register(**{field: value})
        assert error_of(response) == (400, "INVALID_INPUT")
        assert response.json()["error"]["message"].startswith(field)


@pytest.mark.contract
def test_a_name_belongs_to_one_agent(register):
    key_pair = new_key_pair()
    assert register(name="billing").json()["name"] == "billing"
    assert error_of(register(key_pair, name="billing")) == (409, "CONFLICT")
    assert register(key_pair, name="shipping").status_code == 201
    assert error_of(register(key_pair, name="billing")) == (409, "CONFLICT")
    assert register(key_pair).json()["name"] == "shipping"


def test_null_is_an_absent_list(register, server):
    response = register(name=None, composition={"skills": None, "skill_hashes": ["b", "a"]})
    assert response.json()["composition_hash"] == sha256("a:b")
    agent = agent_of(server, response)
    assert agent.declare(skills=["pdf"], skill_hashes=None)["composition_hash"] == sha256(sha256("skill:pdf"))
    assert agent.declare(skills=None, skill_hashes=None)["composition_hash"] == sha256("")
    history = agent.get("compositions")["compositions"]
    assert [item["composition"] for item in history] == [
        {},
        {"skills": ["pdf"]},
        {"skill_hashes": ["b", "a"]},
    ]


def test_the_composition_hash_follows_the_wires_rule(register):
    composition = {
        "skill_hashes": ["h", "h"],
        "skills": ["pdf"],
        "mcps": ["github"],
        "tools": ["Bash"],
        "api_components": [{"id": "stripe", "version": "2", "sub_components": [{"id": "charges"}]}],
        "mcp_components": [{"id": "linear"}],
    }
    texts = ["skill:pdf", "mcp:github", "tool:Bash", "api:stripe@2", "api:stripe:charges@", "mcp:linear@"]
    expected = sha256(":".join(sorted(["h", "h", *map(sha256, texts)])))
    assert register(composition=composition).json()["composition_hash"] == expected
