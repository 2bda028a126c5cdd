"""The hosts' own telemetry, alone and with their transcripts and hooks. Records follow the hosts' source."""

import itertools
import json

import pytest

from acr_cli import checkup
from acr_hook.hosts.codex import events as codex_hooks
from acr_hook.hosts.gemini_cli import events as gemini_hooks
from acr_hook.hosts.host import host_named
from acr_hook.shipping.shipper import flush
from acr_sdk.contracts import hosts, ids
from acr_sdk.delivery.connection import Connection
from tests.hook import support as host
from tests.hook.support import SECRET, stamp
from tests.otlp.support import T0, claude_event, export, logs, pairs, span, stored, tool_span, traces

CALL = ("target_system_id", "operation", "status", "error_code", "duration_ms", "wait_kind", "wait_ms")
TURN = ("turn_kind", "model", "input_tokens", "cache_read_tokens", "output_tokens", "model_ms")
PERSON = {"user.email": f"{SECRET}@example.com", "prompt": SECRET, "response_text": SECRET}
FIRST, SECOND, THIRD = (f"call_{letter}szuSIzqtI65i1wAUOE8w5H4" for letter in "abc")


def record(name, at, **attributes):
    usual = {"event.name": name, "event.timestamp": stamp(T0 + at), **PERSON}
    return {"body": {"stringValue": SECRET}, "attributes": pairs(usual | attributes)}


def codex(event, at, **attributes):
    return record(f"codex.{event}", at, **{"conversation.id": "s1", "model": "gpt-5", **attributes})


def codex_result(call_id, at, ms, output, tool="exec_command", success="true", **more):
    given = {
        "arguments": json.dumps({"cmd": SECRET}),
        "output": f"{output}{SECRET}",
        "mcp_server": "",
        **more,
    }
    return codex(
        "tool_result", at, call_id=call_id, tool_name=tool, duration_ms=str(ms), success=success, **given
    )


def codex_request(start, end, prompt, cached, output):
    counts = {
        "input_token_count": str(prompt),
        "output_token_count": str(output),
        "cached_token_count": cached,
    }
    return [
        codex("api_request", start + 300, duration_ms="300", **{"http.response.status_code": 200}),
        codex("sse_event", end, duration_ms="5", **{"event.kind": "response.completed"}),
        codex("sse_event", end, **{"event.kind": "response.completed"}, **counts),
    ]


def exited(code, seconds):
    return f"Chunk ID: 1\nWall time: {seconds} seconds\nProcess exited with code {code}\nOutput:\n"


def gemini(event, at, **attributes):
    return record(f"gemini_cli.{event}", at, **{"session.id": "s1", **attributes})


def gemini_call(tool, at, ms, success=True, **more):
    more = {"function_args": SECRET, "decision": "accept", **more}
    return gemini("tool_call", at, function_name=tool, duration_ms=ms, success=success, **more)


def gemini_span(tool, call_id, at, ms):
    given = {"gen_ai.operation.name": "tool_call", "gen_ai.tool.name": tool, "gen_ai.tool.call_id": call_id}
    return span(
        given | {"gen_ai.conversation.id": "s1", "gen_ai.input.messages": SECRET}, at=T0 + at, duration_ms=ms
    )


def test_hooks_and_telemetry_name_tools_alike():
    assert codex_hooks._COMMON_NAMES == hosts.CODEX_TOOLS
    assert gemini_hooks._COMMON_NAMES == hosts.GEMINI_TOOLS
    assert (gemini_hooks._BUILT_IN_AGENTS, gemini_hooks._DENIALS) == (
        hosts.GEMINI_AGENTS,
        hosts.GEMINI_DENIALS,
    )


def test_codex_alone(server, agent, home):
    body = logs(
        codex(
            "api_request",
            500,
            duration_ms="500",
            **{"http.response.status_code": 429, "error.message": SECRET},
        ),
        *codex_request(1000, 3000, 1000, 800, 50),
        codex("tool_decision", 11_000, call_id=FIRST, decision="approved", source="User"),
        codex_result(FIRST, 12_500, 9500, exited(2, 1.5)),
        codex_result(SECOND, 14_000, 400, "failed ", "mcp__db__query", mcp_server="db"),
        codex_result(THIRD, 15_000, 10, "unsupported call: ", SECRET, "false"),
        codex_result("call_0", 16_000, 100, exited(1, 0.1), arguments='{"cmd": "rg x"}'),
        codex_result("call_0", 19_000, 2000, "exec command rejected by user", success="false"),
        codex_result("call_1", 20_000, 900, "Script completed\nOutput:", "exec"),
        service="codex_cli_rs",
    )
    assert export(agent, body) == export(agent, body) == {}

    assert stored(server, agent, *CALL) == [
        ("platform:bash", None, "failure", "exit_2", 1500, "approval", 8000),
        ("mcp:db", "query", "success", None, None, None, None),
        ("platform:unknown-tool", None, "failure", None, None, None, None),
        ("platform:bash", None, "unknown", None, 100, "overhead", 0),
        ("platform:bash", None, "refused", None, None, "refusal", 2000),
    ]
    assert stored(server, agent, *TURN, is_turn=True) == [
        ("rate_limit", "gpt-5", None, None, None, 500),
        (None, "gpt-5", 200, 800, 50, 2000),
    ]
    assert not host.files_holding(home)


def test_gemini_alone(server, agent, home):
    missing = {"error": f'Tool "{SECRET}" not found.', "error_type": "tool_not_registered"}
    counts = {"input_token_count": 1000, "cached_content_token_count": 600, "output_token_count": 20}
    events = logs(
        gemini(
            "api_response", 2000, model="gemini-2.5-pro", duration_ms=2000, thoughts_token_count=30, **counts
        ),
        gemini_call("run_shell_command", 9000, 7000),
        gemini_call(
            "mcp_my_db_query", 10_000, 500, False, mcp_server_name="my_db", error=SECRET, error_type="x"
        ),
        gemini_call(SECRET, 11_000, 0, False, **missing),
        gemini_call("replace", 15_000, 3000, False, decision="reject"),
        *[gemini_call("read_file", 16_000, 0, False)] * 2,
        gemini("api_error", 18_000, model="gemini-2.5-pro", duration_ms=700, status_code=503, error=SECRET),
        service="gemini-cli",
    )
    spans = [
        gemini_span("run_shell_command", "run_shell_command_1748858402000_0", 8000, 1000),
        gemini_span("mcp_my_db_query", "0", 9520, 470),
    ]
    for body in (traces(*spans, resource={"service.name": "gemini-cli"}), events) * 2:
        assert export(agent, body) == {}

    assert stored(server, agent, *CALL) == [
        ("platform:bash", None, "unknown", None, 1000, "probable_approval", 6000),
        ("mcp:my_db", "query", "failure", "x", 470, "overhead", 30),
        ("platform:unknown-tool", None, "failure", "tool_not_registered", None, None, None),
        ("platform:fs-edit", None, "refused", None, None, "refusal", 3000),
        *[("platform:fs-read", None, "interrupted", None, None, "overhead", 0)] * 2,
    ]
    assert stored(server, agent, *TURN, is_turn=True) == [
        (None, "gemini-2.5-pro", 400, 600, 50, 2000),
        ("api_error", "gemini-2.5-pro", None, None, None, 700),
    ]
    assert not host.files_holding(home)


def claude_session(home):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90}
    said = {"model": "claude-sonnet-4-5-20250929", "id": "msg_1", "usage": usage | {"output_tokens": 3}}
    asking = host.use("toolu_1", T0 + 2000)
    asking["message"] |= said
    lines = [host.line("user", T0, SECRET), asking, host.result("toolu_1", T0 + 9000)]
    counts = {"input_tokens": 10, "cache_read_tokens": 900, "cache_creation_tokens": 90, "output_tokens": 40}
    request = {"model": said["model"], "request_id": "req_1", "session.id": "s1", **counts}
    side = {"model": "claude-haiku-4-5", "input_tokens": 7, "output_tokens": 1, "query_source": "title"}
    events = logs(
        record("claude_code.api_request", 2100, duration_ms=2050, cost_usd=0.5, **request),
        record("claude_code.api_request", 1900, duration_ms=400, **side, **{"session.id": "s1"}),
        claude_event("toolu_1", T0 + 8990, duration_ms="1000"),
    )
    tool = span(
        {"tool_name": "Bash", "tool_use_id": "toolu_1", "session.id": "s1"},
        name="claude_code.tool",
        at=T0 + 2000,
        duration_ms=6990,
    )
    asked = {"decision": "accept", "source": "user_temporary"}
    blocked = span(asked, name="claude_code.tool.blocked_on_user", parentSpanId=tool["spanId"])
    spans = [
        traces(blocked),
        traces(tool, span(request, name="claude_code.llm_request", at=T0 + 50, duration_ms=2050)),
    ]
    calls = [("platform:bash", "pytest", "success", None, 1000, "approval", 6000)]
    return host.transcript(lines), events, spans, calls, [(said["model"], 103), ("claude-haiku-4-5", 8)]


def codex_session(home):
    def line(at, kind, **payload):
        return {"timestamp": stamp(T0 + at), "type": kind, "payload": payload}

    def asked(at, call_id, name, **arguments):
        return line(
            at,
            "response_item",
            type="function_call",
            call_id=call_id,
            name=name,
            arguments=json.dumps(arguments),
        )

    def counted(at, prompt, total):
        usage = {"input_tokens": prompt, "cached_input_tokens": 800, "output_tokens": 50}
        info = {"last_token_usage": usage, "total_token_usage": {"total_tokens": total}}
        return line(at, "event_msg", type="token_count", info=info)

    running = "Wall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\n"
    lines = [
        line(0, "session_meta", id="s1", cwd="/nowhere"),
        line(0, "turn_context", model="gpt-5", approval_policy="never"),
        line(0, "response_item", type="message", role="user"),
        asked(2000, FIRST, "exec_command", cmd="pytest"),
        counted(2000, 1000, 1),
        line(3000, "response_item", type="function_call_output", call_id=FIRST, output=running),
        line(4000, "event_msg", type="exec_command_end", call_id=FIRST, exit_code=2),
        asked(5000, SECOND, "write_stdin", session_id=7),
        counted(5000, 1100, 2),
        line(5500, "response_item", type="function_call_output", call_id=SECOND, output=exited(2, 0.5)),
    ]
    events = logs(
        *codex_request(20, 2010, 1000, 800, 50),
        codex_result(FIRST, 3000, 1000, running),
        *codex_request(3020, 5010, 1100, 800, 50),
        codex_result(SECOND, 5500, 500, exited(2, 0.5), "write_stdin"),
        service="codex_exec",
    )
    calls = [
        ("platform:bash", "pytest", "failure", "exit_2", 1000, "overhead", 0),
        ("platform:bash", "pytest", "unknown", None, 500, "overhead", 0),
    ]
    path = host.write(home.parent / "rollout-1.jsonl", host.jsonl(lines))
    return path, events, [], calls, [("gpt-5", 250), ("gpt-5", 350)]


def gemini_session(home):
    def made(call_id, name, output, **arguments):
        result = [{"functionResponse": {"response": {"output": output}}}]
        return {
            "id": call_id,
            "name": name,
            "args": arguments,
            "result": result,
            "status": "success",
            "timestamp": stamp(T0 + 9010),
        }

    tool_calls = [made("r1", "read_file", "a"), made("r2", "read_file", "b")]
    tool_calls.append(made("c3", "run_shell_command", "Output: x\nExit Code: 3", command="pytest"))
    answer = {
        "model": "gemini-2.5-pro",
        "tokens": {"input": 1000, "cached": 600, "output": 20, "thoughts": 30},
    }
    messages = [
        {"id": "m1", "type": "user", "timestamp": stamp(T0)},
        {"id": "m2", "type": "gemini", "timestamp": stamp(T0 + 2000), "toolCalls": tool_calls, **answer},
    ]
    chat = json.dumps({"sessionId": "s1", "projectHash": "0" * 64, "messages": messages}, indent=2)
    counts = {"input_token_count": 1000, "cached_content_token_count": 600, "output_token_count": 20}
    events = logs(
        gemini(
            "api_response", 1990, model=answer["model"], duration_ms=1900, thoughts_token_count=30, **counts
        ),
        gemini_call("read_file", 2030, 20),
        gemini_call("read_file", 2050, 40),
        gemini_call("run_shell_command", 9000, 6990),
        service="gemini-cli",
    )
    spans = [
        traces(gemini_span("run_shell_command", "c3", 7990, 1000), resource={"service.name": "gemini-cli"})
    ]
    calls = [
        ("platform:bash", "pytest", "failure", "exit_3", 1000, "probable_approval", 6010),
        *[("platform:fs-read", None, "success", None, None, "overhead", 0)] * 2,
    ]
    return (
        host.write(host_named("gemini-cli").folder() / "tmp/p/chats/session-1.json", chat.encode()),
        events,
        spans,
        calls,
        [(answer["model"], 450)],
    )


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["file", "events", "spans"]))[::2], ids="-".join
)
@pytest.mark.parametrize("session", [claude_session, codex_session, gemini_session])
def test_no_call_or_token_counts_twice_in_any_order(server, home, session, order):
    agent = server.home_agent()
    path, events, spans, calls, turns = session(home)
    for name in order:
        if name == "file":
            host.run_import(path)
            flush(Connection())
        for body in {"events": [events], "spans": spans}.get(name, ()):
            export(agent, body)
        if name == order[1]:
            server.run_steps()

    assert sorted(stored(server, agent, *CALL), key=str) == calls
    assert stored(server, agent, "model", "tokens_used", is_turn=True) == turns
    assert agent.get("friction", scope="all")["summary"]["total_interactions"] == len(calls)


def test_model_spans_become_turns_once_though_a_library_and_an_sdk_report_them_too(server, agent):
    used = {"input_tokens": 1000, "cache_read.input_tokens": 700, "output_tokens": 20}
    chat = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "/home/ann/m.gguf"}
    counted = chat | {f"gen_ai.usage.{key}": count for key, count in used.items()}
    outer = span(counted | {"gen_ai.conversation.id": "c"}, duration_ms=900)
    inner = span(counted, duration_ms=900, parentSpanId=outer["spanId"])
    failed = span(chat | {"error.type": "RateLimitError"}, at=T0 + 5000)
    export(agent, traces(outer, inner, failed))
    expected = [(None, "m.gguf", 300, 700, 20), ("rate_limit", "m.gguf", None, None, None)]
    assert stored(server, agent, *TURN[:5], is_turn=True) == expected

    own = {"request_timestamp_ms": T0, "response_timestamp_ms": T0 + 905, "session_id": "mine"}
    own |= {"input_tokens": 300, "cache_read_tokens": 700, "output_tokens": 20}
    later = own | {"request_timestamp_ms": T0 + 60_000, "response_timestamp_ms": T0 + 61_000}
    assert agent.request("POST", "/api/v1/receipts", json={"turns": [own, later]}).status_code == 201
    mine = ids.session_id("mine")
    assert stored(server, agent, "session_id", "tokens_used", is_turn=True) == [
        (mine, 320),
        (None, None),
        (mine, 320),
    ]


def test_doctor_names_a_sender_whose_data_yields_nothing(server):
    agent = server.home_agent()
    silent = traces(span({"http.method": "GET"}), resource={"service.name": "silent"})
    assert "Nothing was stored" in export(agent, silent)["partialSuccess"]["errorMessage"]
    export(agent, logs(claude_event(None)))
    export(agent, traces(tool_span(), resource={"service.name": "works"}))
    assert export(agent, traces(span({}), resource={"service.name": "works"})) == {}

    old, quiet, fine = checkup._telemetry(Connection())
    assert [finding.ok for finding in (old, quiet, fine)] == [False, False, True]
    assert "2.1.119" in old.detail and quiet.detail.startswith("silent exports, but")


def test_a_codex_script_that_stands_for_its_commands_takes_their_events(server, agent):
    script = {"request_timestamp_ms": T0, "response_timestamp_ms": T0 + 3000, "status": "success"}
    read = {"source": "transcript", "host": "codex", "session_id": "s1", "interaction": script}
    agent.request("POST", "/api/v1/receipts", json=read | {"target": {"system_id": "platform:exec"}})
    ends = {FIRST: 1000, SECOND: 2000, THIRD: 9000}
    export(agent, logs(*(codex_result(one, at, 900, exited(0, 0.8)) for one, at in ends.items())))

    assert stored(server, agent, "target_system_id", "source", "duration_ms") == [
        ("platform:exec", "transcript", 800),
        ("platform:bash", "otlp", 800),
    ]
