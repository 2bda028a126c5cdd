"""Every JSON route has a response schema, and its real answers hold nothing else."""

import re

import pytest
from jsonschema import Draft202012Validator

from acr_warehouse.catalog.telemetry_senders import note_export
from acr_warehouse.lenses.registry import LENSES
from scripts import typescript_answers
from tests.dashboard.support import send_a_session
from tests.network.support import calls, fleet, report_anomalies
from tests.support.receipts import DAY, MINUTE, now, receipt
from tests.support.skills import publish_skill

OPERATOR_KEY = "an-operators-long-secret"
OPERATOR = {"Authorization": f"Bearer {OPERATOR_KEY}"}
# OTLP has its own specification, and the others are not JSON.
NOT_OURS = {
    "/v1/traces",
    "/v1/logs",
    "/metrics",
    "/api/v1/agent/{agent_id}/export",
    "/api/v1/operator/export",
}


class Checker:
    """Holds each successful reply of a client against OpenAPI, with no field allowed beyond the schema's."""

    def __init__(self, server):
        spec = server.get("/openapi.json")
        self.components = spec["components"]
        for name, schema in self.components["schemas"].items():
            if name.startswith("answers."):
                schema["additionalProperties"] = False
        self.routes = {
            (method.upper(), path): operation["responses"]
            for path, methods in spec["paths"].items()
            for method, operation in methods.items()
            if path not in NOT_OURS
        }
        self.seen, self.faults = set(), set()
        server.http.event_hooks["response"].append(self.check)

    def check(self, response):
        method, url = response.request.method, response.request.url.path
        matches = [
            p for m, p in self.routes if m == method and re.fullmatch(re.sub(r"\{\w+}", "[^/]+", p), url)
        ]
        assert response.is_success, (url, response.read())
        route = method, min(matches, key=lambda path: path.count("{"))
        self.seen.add(route)
        (described,) = (reply for status, reply in self.routes[route].items() if status.startswith("2"))
        schema = described["content"]["application/json"]["schema"]
        assert "answers." in str(schema), f"{route} is not in acr_api/responses.py"
        response.read()
        self.note(
            route,
            Draft202012Validator({**schema, "components": self.components}).iter_errors(response.json()),
        )

    def note(self, route, errors):
        for error in errors:
            self.note(route, [e for e in error.context if e.validator_value != "null"])
            if not error.context:
                self.faults.add((route[1], re.sub(r"\d+", "", error.json_path), error.message[-200:]))


@pytest.fixture
def checker(server, monkeypatch):
    monkeypatch.setenv("ACR_OPERATOR_KEY", OPERATOR_KEY)
    return Checker(server)


def read_everything(server, me):
    for name in LENSES:
        for query in ({}, {"scope": "week", "split": "host"}):
            me.get(name, **query)
    for name in ("", "compositions", "whats-new", "notifications", "subscriptions", "watches", "patterns"):
        me.get(name)
    for path in ("health", "lenses", "network/status", "network/skills", "skill-catalog"):
        server.get(f"/api/v1/{path}")
    for path in ("/health", "/v1/health", "/v1/threats/active", "/v1/skill/pdf", f"/v1/agent/{me.id}"):
        server.get(path)
    server.get("/api/v1/baselines/cohort", provider_class="anthropic")
    for name in ("fleet", "report", "advice"):
        server.http.get(f"/api/v1/operator/{name}", headers=OPERATOR)


def test_real_answers_hold_exactly_what_their_schemas_say(server, checker, monkeypatch):
    monkeypatch.setattr("acr_warehouse.network.public.lookups._BATCH_SECONDS", 0)
    me = server.new_agent()
    read_everything(server, me)

    old = publish_skill(server, "pdf", "first", version="1.0", at=now() - DAY)
    publish_skill(server, "pdf", "second", version="2.0")
    me.declare(mcps=["github", "idle"], skills=["pdf"])
    send_a_session(me)
    me.send(
        *calls("mcp:github", 30, duration_ms=100, ago=8 * DAY, operation="search"),
        *calls("mcp:github", 30, duration_ms=400, operation="search"),
        *calls("mcp:slack", 20, failed=10, error_code="429", retry_count=1, operation="post"),
        *calls("skill:pdf", 2),
        receipt("agent:subagent", operation="Explore", activity_class="language", transport_type="stdio"),
        receipt("api:a.com", at=now() - 2 * MINUTE, chain_id="c", chain_position=1),
        receipt(operation="search", chain_id="c", chain_position=2, receipt_id="last"),
    )
    others = fleet(server, 5, skills=["pdf"])
    for other in others:
        other.send(*calls("mcp:github", 20, duration_ms=100, operation="search"))
    report_anomalies(others, "skill:pdf", counts=((14, 5), (14, 5), (13, 4), (5, 0), (4, 0)))
    rule = {"lens": "friction", "target_system_id": "mcp:slack", "metric": "failure_rate", "threshold": 0.2}
    watch = me.post("watches", rule)
    me.post("introduction", {"name": "laptop", "team": "web"})
    me.post("watches/webhook", {"url": None})
    server.run_steps()
    read_everything(server, me)

    assert me.send(receipt("skill:pdf"))["skill_signals"]
    assert me.get("receipts", receipt_id="last")["baseline"]
    for path in ("search?q=pdf", "changes", "sources", "pdf", "pdf/versions"):
        server.http.get(f"/api/v1/skill-catalog/{path}")
    for path in ("/api/v1/network/skills/pdf", "/v1/system/mcp:github/health", f"/v1/skill/{old.hash}"):
        server.get(path)
    server.get("/v1/composition/check", target="mcp:github")
    me.post("/v1/composition/check", {"composition": {"skills": ["pdf"]}})
    shared = me.post("snapshots", {"lens": "friction", "result_text": "text", "query": {"limit": 5}})
    me.get("snapshots")
    server.get(f"/api/v1/snapshots/{shared['short_id']}")
    told = me.get("notifications")["notifications"][0]["id"]
    for path in (
        f"notifications/{told}/read",
        f"notifications/{told}/acknowledge",
        "patterns/retry_burst/dismiss",
    ):
        me.post(path)
    me.post("subscriptions", {"target_system_id": "mcp:jira"})
    me.post("storage/resent", {"epoch": me.get("storage")["epoch"]})
    for path in (f"snapshots/{shared['short_id']}", f"watches/{watch['id']}", "subscriptions/mcp:jira"):
        me.request("DELETE", path)
    mark = me.post("marks", {"name": "allowed edits"})
    me.get("marks")
    me.post("unknown-records", {"hosts": []})
    with server.warehouse.catalog.write() as connection:
        note_export(connection, me.id, "shop", True, None)
    assert me.get("telemetry")["senders"]
    me.request("DELETE", f"marks/{mark['id']}")
    others[0].post("keys/rotate")
    me.request("DELETE", "")
    eviction, token = f"agents/{others[1].id}/eviction", "members/a-team/token"
    for request in (
        f"POST {eviction}",
        f"DELETE {eviction}",
        f"POST {token}",
        "GET members",
        "GET agents",
        f"DELETE {token}",
    ):
        method, path = request.split()
        server.http.request(method, f"/api/v1/operator/{path}", headers=OPERATOR)

    assert sorted(checker.faults) == []
    assert checker.seen == checker.routes.keys()


def test_the_typescript_types_are_current():
    saved = typescript_answers.FILE.read_text(encoding="utf-8")
    assert saved == typescript_answers.generated(), "Run `python -m scripts.typescript_answers`."
