import pytest

from acr_hook.hosts.host import HookedHost, all_hosts
from acr_hook.hosts.qwen_code.adapter import HOST
from acr_hook.hosts.reading import recognise
from acr_sdk.contracts import ids
from tests.hook.support import CWD, T0, jsonl, stamp, write
from tests.hosts.builders.qwen_code import file, line, reply, result
from tests.hosts.contract import read
from tests.support.environment import samples


def host_of(path):
    host = recognise(path, sorted(all_hosts(), key=lambda host: isinstance(host, HookedHost)))[0]
    return host and host.name


def told(at, name, **facts):
    event = {"event.name": f"qwen-code.{name}", **facts}
    return line(at, "system", subtype="ui_telemetry", systemPayload={"uiEvent": event})


def test_its_files_are_told_from_those_of_the_hosts_that_it_resembles(tmp_path):
    assert host_of(file("s", CWD, [told(T0, "api_error")])) == "qwen-code"
    header = {"sessionId": "s", "projectHash": "a", "startTime": stamp(T0), "messages": []}
    assert host_of(write(HOST.folder() / "tmp/a/chats/session-s.json", header)) == "qwen-code"
    message = {"role": "assistant", "content": [{"type": "tool_use", "input": {"parts": []}}]}
    claudes = {"type": "assistant", "uuid": "u", "sessionId": "s", "timestamp": stamp(T0), "message": message}
    assert host_of(write(tmp_path / "s.jsonl", jsonl([claudes]))) == "claude-code"


@pytest.mark.parametrize(("folder", "name"), [("claude-code", "claude-code"), ("gemini", "gemini-cli")])
def test_the_samples_of_those_hosts_stay_theirs(folder, name):
    assert {host_of(path) for path in (samples() / folder).rglob("*.json*")} - {None} == {name}


def test_a_batch_has_each_calls_own_end_and_answer():
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 30}
    calls = [
        ("a", "read_file", {}),
        ("b", "mcp__docs__find", {}),
        ("c", "run_shell_command", {"command": "make"}),
    ]
    lines = [
        line(T0, "user", {"text": "go"}),
        told(T0 + 500, "api_error", status_code=429, duration_ms=400),
        reply(T0 + 1000, *calls, usageMetadata={**usage, "thoughtsTokenCount": 20, "totalTokenCount": 1030}),
        told(T0 + 9000, "tool_call", function_name="read_file", duration_ms=20, decision="auto_accept"),
        told(T0 + 9000, "tool_call", function_name="mcp__docs__find", duration_ms=7000, decision="accept"),
        result(T0 + 9000, "a", output="Exit Code: 1"),
        result(T0 + 9000, "b", "error", error="no"),
        result(
            T0 + 9000, "c", "cancelled", error="[Operation Cancelled] Reason: User did not allow tool call"
        ),
    ]
    reading = read(HOST, file("s", CWD, lines))
    assert [
        (call.tool.target, call.status, call.end - call.start, call.is_prompted) for call in reading.calls
    ] == [
        ("platform:fs-read", "success", 20, False),
        ("mcp:docs", "failure", 7000, True),
        ("platform:bash", "refused", 8000, True),
    ]
    assert [(turn.kind, turn.end - turn.start, turn.tokens_used) for turn in reading.turns] == [
        ("rate_limit", 400, None),
        (None, 500, 100 + 30),
    ]


def test_a_subagents_file_is_found_and_is_in_its_parents_session():
    lines = [
        line(T0, "user", {"text": "go"}),
        *(reply(T0 + n, (f"k{n}", "glob", {}), usageMetadata=None) for n in (1, 2)),
    ]
    path = file("s", CWD, [{**one, "agentId": "x"} for one in lines], "subagents/s/agent-x.jsonl")
    reading = read(HOST, path)
    assert HOST.transcript_folders() == [str(path)] and (len(reading.calls), len(reading.turns)) == (2, 1)
    assert {(call.origin.session, call.origin.subagent) for call in reading.calls} == {
        (ids.session_id("s"), ids.subagent_id("x"))
    }
