"""The resolver and the catalog's signals, over one small network that went through the pipeline."""

from types import SimpleNamespace

import pytest

from tests.support.environment import ROOT, isolated_environment
from tests.support.receipts import receipt
from tests.support.server import running_server
from tests.support.skills import publish_skill

PRIVATE_HASH = "ab" * 32


def calls(target, count, flagged=0):
    return [receipt(target, anomaly_flagged=index < flagged) for index in range(count)]


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """Five agents have the old text of pdf-forms. Four of them also use things that stay private."""
    with isolated_environment(tmp_path_factory.mktemp("network")), running_server() as server:
        old = publish_skill(server, "pdf-forms", "One.", version="1.0.0")
        new = publish_skill(server, "pdf-forms", "Two.", version="1.1.0")
        quiet, rare = publish_skill(server, "pdf-merge"), publish_skill(server, "pdf-rare")
        publish_skill(server, "pdf")
        agents = [server.new_agent(name=f"agent-{index}") for index in range(5)]
        for index, agent in enumerate(agents):
            is_one_of_four = index < 4
            agent.declare(skill_hashes=[old.hash, quiet.hash, *[rare.hash, PRIVATE_HASH] * is_one_of_four])
            agent.send(
                *calls("skill:pdf-forms", 4, flagged=2 * (index < 3)),
                *calls("mcp:github", 5, flagged=index < 3),
                *calls("mcp:slack", 5, flagged=4 * (index == 0)),
                *calls("skill:in-house", 1),
            )
            if is_one_of_four:
                agent.send(
                    *calls("mcp:private", 9, 9), *calls("skill:pdf-rare", 9, 9), *calls("skill:private", 9, 9)
                )
        for _ in range(3):
            server.new_agent().send(receipt("mcp:private"))
        server.run_steps()
        yield SimpleNamespace(server=server, agents=agents, old=old, new=new, quiet=quiet, rare=rare)


def picked(body, expected):
    return {name: body[name] for name in expected}


def test_a_hash_has_the_signals_that_were_reported_by_name(network):
    expected = {
        "found": True,
        "skill_name": "pdf-forms",
        "version": "1.0.0",
        "is_current_version": False,
        "current_hash": network.new.hash,
        "versions_behind": 1,
        "agent_count": 5,
        "interaction_count": 20,
        "anomaly_signal_count": 5,
        "anomaly_signal_rate": 0.3,
        "severity": "high",
        "signals_matched_by": "hash",
    }
    assert picked(network.server.get(f"/v1/skill/{network.old.hash.upper()}"), expected) == expected

    expected = {"skill_hash": network.new.hash, "anomaly_signal_count": 5, "signals_matched_by": "name"}
    for reference in (network.new.hash, "pdf-forms", "skill:PDF-Forms"):
        assert picked(network.server.get(f"/v1/skill/{reference}"), expected) == expected


def test_a_skill_that_five_agents_use_needs_no_catalog_entry(network):
    expected = {"found": True, "skill_name": "in-house", "skill_hash": None, "agent_count": 5}
    assert picked(network.server.get("/v1/skill/in-house"), expected) == expected


def test_under_the_floor_a_thing_looks_like_one_that_nobody_uses(network):
    server = network.server
    for reference in (PRIVATE_HASH, "private", "never-heard-of"):
        assert server.get(f"/v1/skill/{reference}") == {"found": False, "skill_hash": reference}
    rare = server.get(f"/v1/skill/{network.rare.hash}")
    assert (rare["found"], rare["agent_count"], rare["anomaly_signal_count"]) == (True, None, None)

    used, unused = (server.http.get(f"/v1/system/{name}/health") for name in ("mcp:private", "mcp:unused"))
    assert (used.status_code, used.content) == (404, unused.content)
    assert [threat["skill_name"] for threat in server.get("/v1/threats/active")] == ["pdf-forms"]


def test_a_systems_health_by_any_spelling(network):
    expected = {
        "found": True,
        "system_id": "mcp:github",
        "distinct_agents": 5,
        "total_interactions": 30,
        "anomaly_rate": 0.1,
    }
    for spelling in ("mcp:github", "mcp%3AGitHub-Server"):
        assert picked(network.server.get(f"/v1/system/{spelling}/health"), expected) == expected
    assert (
        "a target is one of" in network.server.http.get("/v1/system/github/health").json()["error"]["message"]
    )


def test_search_puts_signals_first_and_pages_through_the_rest(network):
    def found(**query):
        body = network.server.get("/api/v1/skill-catalog/search", q="pdf", **query)
        return [skill["skill_name"] for skill in body["skills"]], body["total"]

    assert found() == (["pdf-forms", "pdf-merge", "pdf", "pdf-rare"], 4)
    assert found(limit=2, offset=1) == (["pdf-merge", "pdf"], 4)
    assert found(min_agents=1) == (["pdf-forms", "pdf-merge"], 2)
    assert found(min_anomaly_signals=5) == (["pdf-forms"], 1)
    # There were 6, which a filter must not give away.
    assert found(min_anomaly_signals=6) == found(min_agents=6) == ([], 0)
    versions = network.server.get("/api/v1/skill-catalog/pdf-forms/versions")["versions"]
    assert [version["agent_count"] for version in versions] == [None, 5]


def test_a_composition_check(network):
    server, hashes = network.server, [network.old.hash, network.quiet.hash, PRIVATE_HASH]
    mcps = ["gh", "slack", "private"]
    listed = server.get("/v1/composition/check", skill_hash=hashes, target=[f"mcp:{name}" for name in mcps])
    posted = server.http.post(
        "/v1/composition/check", json={"composition": {"skill_hashes": hashes, "mcps": mcps}}
    )

    for body in (listed, posted.json()):
        assert [
            (r["target"], r["found"], r["has_signals"], r["is_superseded"]) for r in body["components"]
        ] == [
            ("skill:pdf-forms", True, True, True),
            ("skill:pdf-merge", True, False, False),
            (None, False, False, False),
            ("mcp:github", True, True, False),
            ("mcp:slack", True, False, False),
            ("mcp:private", False, False, False),
        ]
        assert body["summary"] == {"components": 6, "found": 4, "with_signals": 2, "superseded": 1}
    assert posted.headers["cache-control"] == "no-store"


def test_an_agent_shows_nothing_private_and_is_not_found_by_name(network):
    agent = network.agents[0]
    assert network.server.get(f"/v1/agent/{agent.id}") == {
        "found": True,
        "registered": True,
        "agent_id": agent.id,
        "status": "active",
        "provider_class": "anthropic",
    }
    for reference in ("agent-0", "acr_000000000000"):
        response = network.server.http.get(f"/v1/agent/{reference}")
        assert (response.status_code, response.json()["error"]["code"]) == (404, "AGENT_NOT_FOUND")
    assert agent.request("GET", "friction").headers["cache-control"] == "no-store"


def public_paths(server):
    paths = server.get("/openapi.json")["paths"].items()
    return [
        path for path, methods in paths if {"resolver", "skills"} & {*methods.get("get", {}).get("tags", ())}
    ]


def test_every_public_answer_can_be_cached_and_revalidated(network):
    http, paths = network.server.http, public_paths(network.server)
    parts = {
        "skill_hash": "pdf",
        "skill_id": "pdf",
        "agent_id": network.agents[0].id,
        "system_id": "mcp:github",
    }
    assert len(paths) == 12
    for path in paths:
        url = f"{path.format(**parts)}?q=pdf&since=2025-01-01"
        first = http.get(url)
        etag, cache_control = first.headers["etag"], first.headers["cache-control"]
        assert (first.status_code, cache_control.startswith("public")) == (200, True), path
        for condition in (etag, f'"other", W/{etag}', "*"):
            again = http.get(url, headers={"If-None-Match": condition})
            assert (again.status_code, again.content) == (304, b""), path
            assert (again.headers["etag"], again.headers["cache-control"]) == (etag, cache_control)
        assert http.get(url, headers={"If-None-Match": '"other"'}).content == first.content


def test_the_manual_names_every_route(network):
    manual = (ROOT / "docs/skills.md").read_text("utf-8")
    assert [path for path in public_paths(network.server) if f"{path}`" not in manual] == []


@pytest.mark.contract
def test_the_etag_changes_with_the_answer(server):
    skill = publish_skill(server, "pdf", "One.")
    before = server.http.get(f"/v1/skill/{skill.hash}")
    publish_skill(server, "pdf", "Two.")

    after = server.http.get(f"/v1/skill/{skill.hash}", headers={"If-None-Match": before.headers["etag"]})
    assert (after.status_code, after.json()["is_current_version"]) == (200, False)


def test_an_unreadable_table_is_an_error_that_no_cache_keeps(server, agent):
    agent.send(*calls("mcp:github", 5))
    server.run_steps()
    with server.warehouse.opened(server.warehouse.live_files("skill_signals")) as paths:
        for path in paths:
            with open(path, "wb") as file:
                file.write(b"damaged")

    response = server.http.get("/v1/threats/active")
    assert (response.status_code, response.headers["cache-control"]) == (503, "no-store")
