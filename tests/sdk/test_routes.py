"""Every method of every client against a real server, and every route of the spec reached by one."""

import json
import re
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest

from acr_sdk import results
from acr_sdk.contracts import receipts, vocabulary
from acr_warehouse.receipts.fields import FIELDS
from tests.sdk.support import CALL, ClientError, raise_signal, sent
from tests.support.environment import ROOT
from tests.support.receipts import HOUR, now, receipt
from tests.support.skills import publish_skill

OPERATOR_KEY = "an-operator-key-for-tests"
# The same handler as /api/v1/health; and files, which `acr export --fleet` fetches.
ALIASES = {("GET", "/health"), ("GET", "/api/v1/operator/export")}
# How a ledger resends after a loss, and how a sender says whose it is. No method stands for these.
OF_THE_HOOK = {
    ("POST", "/api/v1/agent/{agent_id}/introduction"),
    ("GET", "/api/v1/agent/{agent_id}/storage"),
    ("POST", "/api/v1/agent/{agent_id}/storage/resent"),
    ("POST", "/api/v1/agent/{agent_id}/unknown-records"),
    ("GET", "/api/v1/agent/{agent_id}/telemetry"),
}


def typed(shape, reply):
    """The reply, once it is seen to have the declared shape."""
    msgspec.convert(reply, shape)
    return reply


def join(acr):
    me = typed(results.Registration, acr.register(public_key="tour", provider_class="openai", name="tour"))
    composition = {"mcps": ["github", "slack"]}
    update = typed(results.CompositionUpdate, acr.update_composition(me["agent_id"], composition))
    assert typed(results.Agent, acr.get_agent())["composition_hash"] == update["composition_hash"]
    assert acr.get_compositions("tour")["compositions"][0]["composition"] == composition
    return me["agent_id"]


def write(acr):
    typed(results.FrictionReport, acr.get_friction_report())
    receipt_id = acr.log_interaction(**CALL, session_id="s")
    assert acr.flush() is True
    assert (
        typed(results.Accepted, acr.submit_receipt(receipt("api:a.example", status="failure")))["accepted"]
        == 1
    )
    assert acr.submit_receipts([receipt("api:b.example")] * 2)["accepted"] == 2
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "weather"}
    span = {
        "traceId": "1" * 32,
        "spanId": "2" * 16,
        "startTimeUnixNano": f"{now() - 2000}000000",
        "endTimeUnixNano": f"{now() - 1000}000000",
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    acr.submit_traces({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    assert acr.submit_logs({"resourceLogs": []}) == {}
    return receipt_id


def read_lenses(acr, me, receipt_id):
    report = typed(results.FrictionReport, acr.get_friction_report(me, scope="week", tz="Asia/Tokyo"))
    assert (report["summary"]["total_interactions"], report["timezone"]) == (5, "Asia/Tokyo")
    assert acr.get_lens(me, "friction", since=now() - HOUR)["summary"]["total_failures"] == 1
    own, methods = {"friction", "receipts", "target"}, acr.methods()
    for lens in {item["name"] for item in acr.get_lenses()["lenses"]} - own:
        reply = acr.get_lens(me, lens, scope="week")
        if (method := f"get_{lens.replace('-', '_')}") in methods:  # A lens needs none of its own.
            assert getattr(acr, method)(me, scope="week").keys() == reply.keys()
        assert (reply["agent_id"], reply["scope"]) == (me, "week")
    assert [row["receipt_id"] for row in acr.get_receipts(me, target="mcp:github")["receipts"]] == [
        receipt_id
    ]
    assert acr.get_target(me, target="api:b.example")["summary"]["interaction_count"] == 2
    assert receipt_id in [
        json.loads(line)["receipt_id"] for line in acr.export(me, format="jsonl").splitlines()
    ]


def hear_the_news(acr, me):
    (notification,) = typed(results.Notifications, acr.get_notifications(me))["notifications"]
    assert (notification["severity"], notification["target_system_id"]) == ("high", "mcp:github")
    assert "5 agents reported anomalies across about 50 interactions" in notification["message"]
    assert acr.get_whats_new(me)["unread_count"] == 1
    acr.mark_notification_read(me, notification["id"])
    assert acr.get_notifications(me)["notifications"] == []
    acr.acknowledge_notification(me, notification["id"], "Looked at it.")
    assert acr.get_notifications(me, read=True)["notifications"][0]["acknowledged"] is True


def manage(acr, me):
    acr.subscribe(me, target_system_id="api:stripe.com")
    typed(results.Success, acr.unsubscribe(me, "mcp:slack"))
    active = {row["target_system_id"] for row in acr.get_subscriptions(me)["subscriptions"] if row["active"]}
    assert active == {"mcp:github", "api:stripe.com"}

    watch = acr.set_watch(
        me, lens="friction", target_system_id="mcp:github", metric="failure_rate", threshold=0.5
    )
    assert [row["threshold"] for row in acr.get_watches(me)["watches"]] == [0.5]
    acr.set_watch_webhook(me, None)
    acr.delete_watch(me, watch["id"])
    assert acr.get_watches(me)["watches"] == []

    assert acr.dismiss_pattern(me, "retry_burst", "Known.")["pattern_type"] == "retry_burst"
    assert acr.get_patterns(me)["patterns"] == []

    mark = acr.add_mark(me, "new cache", at="2025-03-04")
    assert mark in acr.get_marks(me)["marks"]
    acr.delete_mark(me, mark["id"])
    assert mark not in acr.get_marks(me)["marks"]

    short_id = acr.create_snapshot(me, lens="friction", result_text="Größe ≤ 5")["short_id"]
    assert acr.get_snapshot(short_id)["result_text"] == "Größe ≤ 5"
    assert [row["short_id"] for row in acr.get_snapshots(me)["snapshots"]] == [short_id]
    acr.delete_snapshot(me, short_id)
    with pytest.raises(ClientError) as raised:
        acr.get_snapshot(short_id)
    assert (raised.value.status, raised.value.code) == (404, "NOT_FOUND")


def read_the_network(acr, me, skill):
    assert acr.get_health()["database"] == "connected"
    assert acr.get_resolver_health()["status"] == "ok"
    assert "# TYPE " in acr.get_metrics()
    assert "quiet_agents" in acr.get_fleet(OPERATOR_KEY, quiet_hours=5)
    assert {row["system_id"] for row in acr.get_network_status()["systems"]} == {"mcp:github", "skill:pdf"}
    assert acr.get_cohort_baselines("anthropic")["provider_class"] == "anthropic"
    assert acr.get_system_health("mcp:github")["system_id"] == "mcp:github"
    assert acr.check_agent(me)["provider_class"] == "openai"
    assert acr.check_skill(skill.hash)["skill_name"] == "pdf"
    assert [row["skill_name"] for row in acr.get_active_signals()] == ["pdf"]
    assert [row["skill_name"] for row in acr.get_network_skills(limit=5)["skills"]] == ["pdf"]
    assert acr.get_network_skill("pdf")["anomaly_signal_count"] == 20
    assert acr.check_composition({"mcps": ["github"]})["summary"]["found"] == 1
    summary = acr.check_components(skill_hashes=[skill.hash, "0" * 64], targets=["mcp:github"])["summary"]
    assert (summary["components"], summary["found"]) == (3, 2)

    assert typed(results.SkillSearch, acr.search_skills("pdf", limit=5))["total"] == 1
    assert acr.search_skills("zzz&q=pdf#")["total"] == 0
    assert [row["skill_id"] for row in acr.list_skills(source="npm")["skills"]] == [skill.id]
    assert acr.get_skill_catalog(skill.id)["current_hash"] == skill.hash
    assert len(acr.get_skill_versions(skill.id)["versions"]) == 2
    assert acr.get_skill_changes("2020-01-01T00:00:00+02:00")["count"] == 1
    assert "npm" in [row["source_id"] for row in acr.get_crawl_sources()["sources"]]


def operate(acr, other):
    assert acr.get_fleet_report(OPERATOR_KEY, by="host")["by"] == "host"
    assert acr.get_fleet_advice(OPERATOR_KEY, scope="all")["scope"] == "all"
    assert acr.issue_member_token(OPERATOR_KEY, "qa@team")["token"]
    assert acr.revoke_member_token(OPERATOR_KEY, "qa@team")["evicted"] == []
    assert [row["name"] for row in acr.get_members(OPERATOR_KEY)["members"]] == ["qa@team"]
    assert other in [row["agent_id"] for row in acr.get_fleet_agents(OPERATOR_KEY)["agents"]]
    assert acr.evict_agent(OPERATOR_KEY, other)["status"] == "evicted"
    assert acr.readmit_agent(OPERATOR_KEY, other)["status"] == "active"


def leave(acr, me, front):
    key = acr.rotate_key(me)["api_key"]
    acr.get_agent()
    assert front.requests[-1].headers["Authorization"] == f"Bearer {key}"
    assert front.requests[-2].path.endswith("/keys/rotate")
    acr.close()
    assert acr.delete_agent(me)["success"] is True
    with pytest.raises(ClientError, match="deleted"):
        acr.get_agent()


def route_of(request, spec):
    """The spec's route for a request: of the templates that fit, the one with the fewest parameters."""
    path = urlsplit(request.path).path
    fitting = [
        template
        for template, methods in spec["paths"].items()
        if request.method.lower() in methods and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
    ]
    return request.method, min(fitting, key=lambda template: template.count("{"))


@pytest.mark.parametrize("language", ["python", "asyncio", "typescript"])
def test_a_life_from_registration_to_notification_and_deletion_reaches_every_route(
    language, start, front, server, monkeypatch
):
    monkeypatch.setenv("ACR_OPERATOR_KEY", OPERATOR_KEY)
    acr = start(language, front.url)
    me = join(acr)
    receipt_id = write(acr)
    read_lenses(acr, me, receipt_id)
    publish_skill(server, "pdf", "The old way.", at=now() - HOUR)
    skill = publish_skill(server, "pdf")
    raise_signal(server, "mcp:github")
    raise_signal(server, "skill:pdf")
    server.run_steps()
    hear_the_news(acr, me)
    manage(acr, me)
    read_the_network(acr, me, skill)
    operate(acr, server.new_agent().id)
    leave(acr, me, front)

    spec = server.get("/openapi.json")
    routes = {(method.upper(), path) for path, methods in spec["paths"].items() for method in methods}
    assert routes - ALIASES - OF_THE_HOOK == {route_of(request, spec) for request in front.requests}
    assert set(acr.methods()) - acr.called == {"track", "turn", "session"}
    for request in front.requests:
        method, path = route_of(request, spec)
        operation = spec["paths"][path][method.lower()]
        assert ("Authorization" in request.headers) == ("security" in operation or path == "/metrics"), path
        known = {parameter["name"] for parameter in operation.get("parameters", [])}
        assert parse_qs(urlsplit(request.path).query).keys() <= known, path


def test_every_detail_that_can_be_logged_is_stored(language, start, front, server):
    examples = {"category": "code", "transport_type": "stdio", "anomaly_category": "other"}
    examples |= {"preceded_by": "mcp:a", "substitution_of": "mcp:b"}
    types = {field.name: field.dtype.to_python() for field in FIELDS}
    details = {name: examples.get(name, types[name](1)) for name in receipts.Details.__annotations__}
    acr = start(language, front.url)
    acr.log_interaction(**CALL, **details)
    row = json.loads(acr.export(None, format="jsonl"))
    # The first 16 digits of the SHA-256 of "1".
    hashed = {"session_id": "ses_6b86b273ff34fce1", "subagent_id": "sub_6b86b273ff34fce1"}
    assert {name: row[name] for name in details} == details | hashed
    assert sent(front)[0]["session_id"] == hashed["session_id"]
    assert acr.end() == ""


def test_lenses_use_the_machines_zone(language, start, server):
    assert start(language, TZ="Asia/Tokyo").get_friction_report()["timezone"] == "Asia/Tokyo"
    assert start(language, TZ="EST+5").get_friction_report()["state"] == "insufficient"


def test_the_types_of_both_sdks_agree_with_the_vocabulary_and_each_other():
    source = "".join(path.read_text() for path in (ROOT / "sdk/typescript/src").rglob("*.ts"))

    def words(name):
        return tuple(re.findall(r"'(\w+)'", re.search(rf"(?:type|const) {name} =([^;]+);", source)[1]))

    assert receipts.Status.__args__ == vocabulary.OUTCOMES == words("STATUSES")
    assert receipts.Category.__args__ == vocabulary.CATEGORIES == words("Category")
    assert results.Scope.__args__ == vocabulary.SCOPES == words("Scope")
    assert words("ProviderClass") == vocabulary.PROVIDERS
    shapes = {name: shape for name, shape in vars(results).items() if hasattr(shape, "__required_keys__")}
    # TypeScript's answers are generated, and the generator's test holds them to Python's.
    shapes = {name: shape for name, shape in shapes.items() if shape.__module__ == results.__name__}
    for name, shape in {**shapes, "Details": receipts.Details}.items():
        parent, body = re.search(
            rf"interface {name}( extends [^{{]*)? \{{(.*?)\n\}}", source, re.DOTALL
        ).groups()
        members = set(re.findall(r"^  (\w+)\??:", body, re.MULTILINE))
        assert members <= shape.__annotations__.keys(), name
        assert parent or members == shape.__annotations__.keys(), name
