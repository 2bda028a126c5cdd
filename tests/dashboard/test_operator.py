"""The operator's view of the fleet, under a key of its own."""

import pytest

from acr_warehouse.catalog.agents import agents
from tests.dashboard.support import Visitor, csv_rows, form_token, send_a_session, stat, states, words
from tests.support.receipts import HOUR, now

KEY = "an-operators-long-secret"
ROUTE = "/api/v1/operator/fleet"


@pytest.fixture
def fleet(server, monkeypatch):
    monkeypatch.setenv("ACR_OPERATOR_KEY", KEY)
    return lambda **query: server.http.get(
        ROUTE, params=query, headers={"Authorization": f"Bearer {KEY}"}
    ).json()


def sign_in(server, key):
    return server.http.post(
        "/operator", data={"key": key, "form_token": form_token(server.http.get("/operator").text)}
    )


def fall_silent(server, agent, hours):
    change = (
        agents.update().where(agents.c.agent_id == agent.id).values(last_active_at_ms=now() - hours * HOUR)
    )
    with server.warehouse.catalog.write() as connection:
        connection.execute(change)


@pytest.mark.contract
def test_totals_add_up_over_shards_and_quiet_agents_are_named(server, fleet):
    busy, broken, gone = (server.new_agent(name=name) for name in ("busy", "broken", "gone"))
    send_a_session(busy)
    send_a_session(busy, days_ago=3, session_id="second")
    send_a_session(broken, days_ago=3, host="codex")
    send_a_session(gone, days_ago=20)
    fall_silent(server, broken, 72)
    fall_silent(server, gone, 480)
    before = fleet()
    assert before["rows_awaiting_pipeline"] == 28

    server.run_steps()
    body = fleet()

    assert (
        body["totals"]
        == before["totals"]
        == {
            "agent_count": 2,
            "interaction_count": 18,
            "failure_count": 3,
            "failure_rate": 0.2,
            "total_duration_ms": 69_000,
            "is_upper_bound": False,
        }
    )
    assert [(row["host"], row["interaction_count"]) for row in body["hosts"]] == [
        ("claude-code", 12),
        ("codex", 6),
    ]
    sinks = [
        (row["target_system_id"], row["agent_count"], row["total_duration_ms"]) for row in body["top_targets"]
    ]
    assert sinks == [("mcp:github", 2, 60_000), ("platform:bash", 2, 9_000)]
    assert sum(day["interaction_count"] for day in body["days"]) == 18
    assert body["agents"] == {
        "registered": 3,
        "reporting": 1,
        "quiet": 2,
        "by_provider_class": {"anthropic": 3},
    }
    assert [row["name"] for row in body["quiet_agents"]] == ["broken", "gone"]
    assert [row["name"] for row in fleet(quiet_hours=100)["quiet_agents"]] == ["gone"]
    assert fleet(quiet_hours=0)["error"]["code"] == "INVALID_INPUT"

    sign_in(server, KEY)
    page = server.http.get("/operator").text
    assert [stat(page, label)[0] for label in ("Gone quiet", "Calls", "Failure rate")] == ["2", "18", "20.0%"]
    assert [row["name"] for row in csv_rows(server.http.get("/operator?csv=quiet").text)] == [
        "broken",
        "gone",
    ]


@pytest.mark.parametrize("key", [None, "", "too-short"])
def test_it_is_off_without_a_long_key(server, monkeypatch, key):
    if key is not None:
        monkeypatch.setenv("ACR_OPERATOR_KEY", key)
    for path in (ROUTE, "/operator"):
        response = server.http.get(path, headers={"X-Api-Key": key or ""})
        assert (response.status_code, "ACR_OPERATOR_KEY" in response.text) == (404, True)


def test_only_the_operators_key_opens_it_and_it_opens_nothing_else(server, fleet, monkeypatch):
    agent = server.new_agent(name="private-name")
    fall_silent(server, agent, 48)
    assert server.http.get(ROUTE).status_code == agent.request("GET", ROUTE).status_code == 401
    assert sign_in(server, agent.key).status_code == 403
    ((name, cookie),) = Visitor(server, agent).http.cookies.items()
    assert "private-name" not in server.http.get("/operator", headers={"Cookie": f"{name}={cookie}"}).text

    assert KEY not in sign_in(server, KEY).headers["set-cookie"]
    page = server.http.get("/operator").text
    assert ("private-name" in words(page), states(page)) == (True, ["insufficient"])
    as_operator = {"Authorization": f"Bearer {KEY}", "Cookie": f"{name}={server.http.cookies[name]}"}
    for path in (f"/api/v1/agent/{agent.id}/friction", f"/dashboard/{agent.id}/overview"):
        assert server.http.get(path, headers=as_operator).status_code == 401

    monkeypatch.setenv("ACR_OPERATOR_KEY", f"{KEY}-changed")
    assert "private-name" not in server.http.get("/operator").text
