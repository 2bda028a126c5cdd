import re

import pytest

from acr_warehouse.lenses.registry import LENSES
from tests.support.receipts import receipt


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"scope": "year"}, "Valid: session, day, yesterday, week, month, all."),
        ({"tz": "Mars/Olympus"}, "Valid: IANA names"),
        ({"tz": "America"}, "Valid: IANA names"),
        ({"since": "last week"}, "Valid: a date"),
        ({"until": "2025-02-30"}, "Valid: a date"),
        ({"since": "2025-03-02", "until": "2025-03-01"}, "since must be before until"),
        ({"split": "colour"}, "Valid: host, label, project, model."),
        ({"source": "rumour"}, "Valid: all, "),
        ({"limit": "0"}, "from 1 to 10000"),
        ({"limit": "ten"}, "from 1 to 10000"),
    ],
)
def test_every_lens_names_what_is_valid(me, query, said):
    for name in LENSES:
        response = me.agent.request("GET", name, params=query)
        assert (response.status_code, response.json()["error"]["code"]) == (400, "INVALID_INPUT")
        assert said in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("frictoin", 404, "friction, advice, "),
        ("receipts?cursor=2", 400, "Valid: the next_cursor"),
        ("receipts?status=bad", 400, "Valid: success, failure"),
        ("compensation?window=year", 400, "Valid: day, week."),
        ("composition-diff?window_days=31", 400, "from 1 to 30"),
        # Ignoring it would pass off the whole as the part.
        ("friction?target=mcp:github", 400, "friction takes no target. These do: receipts, target."),
    ],
)
def test_so_does_each_for_what_only_it_takes(me, path, status, said):
    response = me.agent.request("GET", path)
    assert response.status_code == status
    assert said in response.json()["error"]["message"]


def test_a_filters_text_is_only_text(me):
    label = "o'brien\"; $zone %s"
    me.send(receipt(label=label), receipt())
    assert me.agent.get("activity", label=label)["total_interactions"] == 1


def test_another_agents_key_is_refused_on_every_route(server, agent):
    stranger = server.new_agent()
    agent.send(receipt())
    before = agent.get("")
    # The routes that name their agent in the body, and those that name none and act for the key's own.
    bodies = {
        "/api/v1/receipts": {"receipts": [{**receipt(), "emitter": {"agent_id": agent.id}}]},
        "/api/v1/composition/update": {"agent_id": agent.id, "composition": {"mcps": ["github"]}},
    }
    for_the_key = {"/v1/traces", "/v1/logs"}
    refused = set()
    for path, methods in server.get("/openapi.json")["paths"].items():
        for method, operation in methods.items():
            if path.startswith("/api/v1/operator/"):
                continue
            if path.startswith("/api/v1/agent/") or ("security" in operation and path not in for_the_key):
                for name in (agent.id, before["name"]):
                    url = re.sub(r"\{\w+\}", "1", path.replace("{agent_id}", name))
                    body = bodies.get(path, {}) if "requestBody" in operation else None
                    response = stranger.request(method, url, json=body)
                    assert response.status_code == 403, (method, path)
                    assert server.http.request(method, url, json=body).status_code == 401, (method, path)
                refused.add(path)
    assert refused > {*bodies, *(f"/api/v1/agent/{{agent_id}}/{name}" for name in LENSES)}
    assert agent.get("") == before
