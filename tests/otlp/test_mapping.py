"""Which receipt a span or an event becomes."""

import itertools
import json
import re

import pytest

from acr_api.otlp.attributes import LISTED
from acr_hook.shipping.shipper import flush
from acr_sdk.contracts import ids
from acr_sdk.delivery.connection import Connection
from tests.hook import support as host
from tests.otlp.support import (
    CLIENT,
    SERVER,
    T0,
    TRACE,
    claude_event,
    export,
    logs,
    mcp_span,
    pairs,
    span,
    stored,
    tool_span,
    traces,
)
from tests.support.environment import ROOT


def in_turn(make, cases):
    return [make(case, T0 + index * 1000) for index, case in enumerate(cases)]


def test_a_span_fills_its_receipt(server, agent):
    attributes = {"peer.service": "GitHub-MCP", "network.transport": "pipe", "gen_ai.conversation.id": "c1"}
    one = mcp_span("create_issue", attributes, duration_ms=250, parentSpanId="EEE19B7EC3C1B174")
    assert export(agent, traces(one, resource={"service.name": "planner", "acr.label": "ci"})) == {}

    expected = {
        "target_system_id": "mcp:github",
        "operation": "create_issue",
        "request_timestamp_ms": T0,
        "response_timestamp_ms": T0 + 250,
        "duration_ms": 250,
        "source": "otlp",
        "host": "planner",
        "label": "ci",
        "transport_type": "stdio",
        "session_id": ids.session_id("c1"),
        "chain_id": TRACE.lower(),
    }
    assert stored(server, agent, *expected) == [tuple(expected.values())]


def test_an_mcp_server_is_named_but_never_by_an_address_or_a_path(server, agent):
    cases = [
        ({"acr.target": "mcp:gh", "mcp.server.name": "x"}, "mcp:github"),
        ({"mcp.server.name": "My Files", "server.address": "a.example"}, "mcp:my_files"),
        ({"server.address": "mcp.shop.example"}, "mcp:mcp.shop.example"),
        ({"server.address": "10.1.2.80"}, "platform:unnamed-mcp"),
        ({"server.address": "/tmp/my.sock"}, "platform:unnamed-mcp"),
        ({"gen_ai.tool.name": "mcp__slack__post"}, "mcp:slack"),
    ]
    export(agent, traces(*in_turn(lambda case, at: mcp_span("search", case[0], at=at), cases)))
    assert stored(server, agent, "target_system_id") == [target for _, target in cases]


def test_outcomes(server, agent):
    raised = [{"name": "exception", "attributes": pairs({"exception.type": "httpx.ReadTimeout"})}]
    cases = [
        ({}, {"status": {"code": 1}}, ("success", None)),
        ({}, {"events": raised}, ("success", None)),
        ({}, {"status": {"code": 2, "message": "no"}}, ("failure", None)),
        ({}, {"status": {"code": 2}, "events": raised}, ("timeout", "httpx.ReadTimeout")),
        ({"error.type": "tool_error"}, {}, ("failure", "tool_error")),
        ({"error.type": "-32001"}, {}, ("timeout", "-32001")),
        ({"error.type": "CancelledError"}, {}, ("interrupted", None)),
        ({"error.type": "cannot open /home/a/b"}, {}, ("failure", None)),
    ]
    export(agent, traces(*in_turn(lambda case, at: tool_span("t", case[0], at=at, **case[1]), cases)))
    assert stored(server, agent, "status", "error_code") == [case[2] for case in cases]


def test_what_is_not_this_agents_tool_call_is_dropped_and_not_rejected(server, agent):
    others = [
        span({"gen_ai.operation.name": "invoke_agent"}),
        span({"mcp.method.name": "initialize"}, kind=CLIENT),
        mcp_span(kind=SERVER),
        tool_span("mcp__acr__get_friction_report"),
    ]
    assert export(agent, traces(*others)) == {}
    accepted = claude_event("t1", event="tool_decision", decision="accept")
    foreign = {**claude_event("t2"), "body": {}}
    others = [logs(accepted, claude_event("t3", event="user_prompt")), logs(foreign, service="a-program")]
    for body in others:
        assert list(export(agent, body)["partialSuccess"]) == ["errorMessage"]
    assert stored(server, agent, "receipt_id") == []


def test_a_retried_export_adds_nothing_and_numbered_call_ids_merge_nothing(server, agent):
    unique = "call_mszuSIzqtI65i1wAUOE8w5H4"
    call_ids = ["call_0", "call_0", "functions.get_weather:0", "functions.get_weather:0", unique, unique]
    body = traces(*in_turn(lambda one, at: tool_span("t", {"gen_ai.tool.call.id": one}, at=at), call_ids))
    export(agent, body)
    export(agent, body)

    receipt_ids = stored(server, agent, "receipt_id")
    assert len(receipt_ids) == 5
    assert receipt_ids[-1] == ids.receipt_id(unique)


@pytest.mark.parametrize("batches", [[["outer", "inner"]], [["inner"], ["outer"], ["outer"]]])
def test_a_call_traced_by_a_framework_and_by_its_mcp_library_counts_once(server, agent, batches):
    outer = tool_span("search", {"gen_ai.conversation.id": "c1"}, duration_ms=110)
    inner = mcp_span("search", {"peer.service": "linear"}, at=T0 + 5, parentSpanId=outer["spanId"])
    for batch in batches:
        export(agent, traces(*({"outer": outer, "inner": inner}[name] for name in batch)))

    expected = ("mcp:linear", 100, ids.session_id("c1"))
    assert stored(server, agent, "target_system_id", "duration_ms", "session_id") == [expected]
    stranger = server.new_agent()
    export(stranger, traces(outer))
    assert stored(server, stranger, "target_system_id") == ["platform:search"]


def test_claude_code_events(server, agent, home):
    def parameters(tool, **values):
        return {"tool_name": tool, "tool_parameters": json.dumps(values)}

    cases = [
        (parameters("Bash", full_command=host.SECRET), ("platform:bash", None, "success", 100)),
        ({"success": "false", "error": host.SECRET}, ("platform:bash", None, "failure", 100)),
        ({"tool_name": "mcp_tool"}, ("platform:unnamed-mcp", None, "success", 100)),
        (
            parameters("mcp_tool", mcp_server_name="gh", mcp_tool_name="pr"),
            ("mcp:github", "pr", "success", 100),
        ),
        (parameters("Skill", skill_name="docs:pdf"), ("skill:docs:pdf", None, "success", 100)),
        (
            {**parameters("Skill", skill_name=host.SECRET), "success": "false"},
            ("platform:skill", None, "failure", 100),
        ),
        (
            {"tool_name": "Skill", "tool_parameters": '{"skill_name": "cut sh'},
            ("platform:skill", None, "success", 100),
        ),
        ({"tool_name": "AskUserQuestion"}, ("platform:askuserquestion", None, "success", None)),
        ({"success": None, "duration_ms": "undefined"}, ("platform:bash", None, "unknown", None)),
        ({"event": "tool_decision", "decision": "reject"}, ("platform:bash", None, "refused", None)),
    ]
    person = {"user.email": f"{host.SECRET}@example.com", "tool_input": host.SECRET}
    assert (
        export(agent, logs(*in_turn(lambda c, at: claude_event(f"t{at}", at, **c[0], **person), cases))) == {}
    )

    assert stored(server, agent, "target_system_id", "operation", "status", "duration_ms") == [
        c[1] for c in cases
    ]
    assert not host.files_holding(home)


def test_an_events_own_timestamp_is_preferred(server, agent):
    export(agent, logs(claude_event("t1", T0 + 9000, **{"event.timestamp": "2025-06-02T10:00:01.500Z"})))
    assert stored(server, agent, "request_timestamp_ms", "response_timestamp_ms") == [(T0 + 1400, T0 + 1500)]


@pytest.mark.parametrize("order", list(itertools.permutations(["hook", "transcript", "otlp"])), ids="-".join)
def test_a_call_seen_by_hook_transcript_and_otlp_counts_once(server, home, order):
    agent = server.home_agent()
    shell, mcp = "toolu_01A", "toolu_01B"

    def hook():
        host.hooked_call(home, shell, T0 + 10, 900)
        host.hooked_call(home, mcp, T0 + 5010, 300, "mcp__github__create_issue")

    def transcript():
        host.transcript([*host.call(shell, T0), *host.call(mcp, T0 + 5000, tool="mcp__github__create_issue")])
        host.run_import()

    def otlp():
        unnamed = claude_event(mcp, T0 + 5312, tool_name="mcp_tool", duration_ms="302")
        export(agent, logs(claude_event(shell, T0 + 912, duration_ms="902"), unnamed))

    for name in order:
        {"hook": hook, "transcript": transcript, "otlp": otlp}[name]()
        flush(Connection())
        assert len(stored(server, agent, "receipt_id")) == 2

    assert stored(server, agent, "target_system_id", "operation", "duration_ms", "host", "session_id") == [
        ("platform:bash", "pytest", 900, "claude-code", ids.session_id("s1")),
        ("mcp:github", "create_issue", 300, "claude-code", ids.session_id("s1")),
    ]
    server.run_steps()
    assert agent.get("friction", scope="all")["summary"]["total_interactions"] == 2


def test_every_attribute_that_the_manual_names_is_read():
    manual = (ROOT / "docs/opentelemetry.md").read_text("utf-8")
    named = set(re.findall(r"`((?:acr|gen_ai|mcp|service|server|session|peer|error)\.[a-z_.]+)`", manual))
    assert len(named) > 8 and named <= LISTED


def test_a_made_up_tool_and_a_servers_url_are_not_stored(server, agent):
    refusal = {"status": {"code": 2, "message": "Error: No such tool available: SECRET"}}
    spans = [
        mcp_span("SECRET", {"error.type": "-32602", "mcp.server.name": "db"}),
        mcp_span("SECRET", {"error.type": "tool_error", "peer.service": "https://SECRET.x:a#b@c.example/"}),
        tool_span("SECRET", {"error.type": "ToolNotFoundError"}),
        tool_span("mcp__SECRET__x", **refusal),
        tool_span("cat /SECRET", {"error.type": "ValueError"}),
        tool_span("read", {"error.type": "FileNotFoundError"}),
        mcp_span("query", {"error.type": "tool_error", "mcp.server.name": "db"}),
        mcp_span("query", {"mcp.server.name": "db"}),
    ]
    export(agent, traces(*spans))
    export(
        agent, logs(claude_event("t", tool_name="SECRET", success="false", error="No such tool available"))
    )
    assert sorted(stored(server, agent, "target_system_id", "operation"), key=str) == [
        *[("mcp:db", "query")] * 2,
        ("mcp:db", None),
        ("platform:read", None),
        *[("platform:unknown-tool", None)] * 3,
        *[("platform:unnamed-mcp", None)] * 2,
    ]


def test_an_outer_span_names_the_server_from_a_later_request(server, agent):
    outer = tool_span("search", {"acr.target": "mcp:shop"})
    export(agent, traces(mcp_span(parentSpanId=outer["spanId"])))
    export(agent, traces(outer))
    assert stored(server, agent, "target_system_id") == ["mcp:shop"]
