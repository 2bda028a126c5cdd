"""A skill's adoption and signals are the same whether it is known by name or by hash."""

import pytest

from acr_sdk.contracts.ids import skill_hash
from acr_warehouse.network.public import lookups
from tests.network.support import calls, fleet, inbox, report_anomalies
from tests.support.receipts import DAY, now
from tests.support.skills import publish_skill

OLD, NEW = skill_hash("old text"), skill_hash("new text")


def active(agents):
    for agent in agents:
        agent.send(*calls("platform:bash", 5))
    return agents


def figures(server, key):
    skill = server.get(f"/api/v1/network/skills/{key}")
    return skill["agent_count"], skill["interaction_count"], skill["anomaly_signal_count"], skill["severity"]


@pytest.mark.contract
def test_each_version_has_its_own_figures_and_the_name_has_them_all(server, monkeypatch):
    monkeypatch.setattr(lookups, "_BATCH_SECONDS", 0)
    old = active(fleet(server, 5, skill_components=[{"id": "pdf", "hash": OLD}]))
    new = active(fleet(server, 6, "openai", skill_components=[{"id": "pdf", "hash": NEW}]))
    report_anomalies(old, "skill:pdf")
    new[0].send(*calls("skill:pdf", 59))
    server.run_steps()

    assert figures(server, OLD) == (5, 40, 10, "high")
    assert figures(server, NEW) == (6, 60, 0, None)
    assert figures(server, "pdf") == (11, 100, 10, "medium")
    (listed,) = server.get("/api/v1/network/skills")["skills"]
    assert (listed["skill_name"], listed["skill_hash"]) == ("pdf", NEW)
    assert server.get("/api/v1/network/status")["threats"] == [listed]
    breakdown = server.get("/api/v1/network/skills/pdf")["provider_breakdown"]
    assert [tuple(row.values()) for row in breakdown] == [("anthropic", 5, 10), ("openai", 6, 0)]
    (in_reply,) = new[0].send(*calls("skill:pdf", 1))["skill_signals"]
    assert (in_reply["target"], in_reply["anomaly_signal_count"]) == ("skill:pdf", 10)


def test_a_signal_under_either_name_reaches_those_who_know_the_other(server):
    published = publish_skill(server, "pdf")
    by_published_hash = server.new_agent(composition={"skill_hashes": [published.hash]})
    by_declared_hash = server.new_agent(composition={"skill_hashes": [OLD]})
    by_name = server.new_agent(composition={"skills": ["pdf"]})
    of_another = server.new_agent(composition={"skill_hashes": [NEW]})
    reporters = fleet(server, 3, skill_components=[{"id": "pdf", "hash": OLD}])
    report_anomalies(reporters[:2], "skill:pdf")
    report_anomalies(reporters[2:], f"skill:{OLD}", [(13, 4)])
    server.run_steps()

    subscribers = (by_published_hash, by_declared_hash, by_name, of_another)
    told = [[(one["skill_hash"], one["metadata"]["total_count"]) for one in inbox(a)] for a in subscribers]
    assert told == [[(published.hash, 41)], [(OLD, 41)], [(None, 41)], []]


def test_a_name_or_a_hash_that_few_agents_know_stays_private(server):
    active(fleet(server, 4, skill_hashes=[OLD], skills=["common"]))
    active(fleet(server, 1, skill_components=[{"id": "secret", "hash": OLD}, {"id": "common", "hash": NEW}]))
    server.run_steps()

    listed = server.get("/api/v1/network/skills")["skills"]
    assert {(skill["skill_name"], skill["skill_hash"]) for skill in listed} == {(None, OLD), ("common", None)}


def test_a_published_hash_is_answered_by_its_name_and_few_flags_are_no_threat(server):
    published = publish_skill(server, "pdf")
    agents = active(fleet(server, 5, skills=["pdf"]))
    report_anomalies(agents, "skill:pdf", [(1, 1)] * 4)
    server.run_steps()

    assert figures(server, published.hash) == (5, 5, 5, None)
    assert server.get(f"/api/v1/network/skills/{published.hash}")["matched_by"] == "name"
    assert lookups.active_threats(server.warehouse) == []


def test_the_list_sorts_filters_and_pages(server):
    agents = fleet(server, 5)
    for name, count, flagged in (("a", 5, 0), ("b", 6, 2), ("c", 7, 1)):
        report_anomalies(agents, f"skill:{name}", [(count, flagged)] * 5)
    server.run_steps()

    def page(**query):
        body = server.get("/api/v1/network/skills", **query)
        return [skill["skill_name"] for skill in body["skills"]], body["next_cursor"]

    names, cursor = page(limit=2)
    assert (names, page(limit=2, cursor=cursor)) == (["b", "c"], (["a"], None))
    assert page(sort="interaction_count", min_anomaly_signals=1) == (["c", "b"], None)


def test_the_first_sighting_outlives_the_window(server):
    agents, steps = (
        fleet(server, 5),
        ("staged", "receipts", "agent_baselines", "agent_recent", "skill_signals"),
    )
    report_anomalies(agents, "skill:pdf", [(5, 0)] * 5, ago=20 * DAY)
    server.run_steps(*steps, now=now() - 19 * DAY)
    first_seen = server.get("/api/v1/network/skills/pdf")["first_seen"]
    report_anomalies(agents, "skill:pdf", [(5, 0)] * 5)
    server.run_steps(*steps)
    assert server.get("/api/v1/network/skills/pdf")["first_seen"] == first_seen
