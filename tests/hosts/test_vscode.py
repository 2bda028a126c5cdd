from acr_hook.hosts.vscode.adapter import HOST
from tests.hook.support import CWD, T0, jsonl
from tests.hosts.builders.vscode import file, invocation, request, result
from tests.hosts.contract import read


def test_outcomes_names_and_subagents_in_the_older_file():
    source = {"type": "mcp", "label": "github", "serverLabel": "GitHub MCP Server"}
    parts = [
        invocation("a", confirmed=5),
        invocation("b"),
        invocation("c", "mcp_github_mcp_se_get_issue", source=source, resultDetails={"isError": True}),
        invocation("d", "copilot_readFile", isConfirmed=True, subAgentInvocationId="x"),
        invocation("e", "copilot_fetchWebPage"),
        invocation("f", "vscode_fetchWebPage_internal", confirmed=0),
        {"kind": "prepareToolInvocation", "toolName": "copilot_readFile"},
    ]
    reading = read(HOST, file("s.json", CWD, {"creationDate": T0, "requests": [request(T0, response=parts)]}))
    assert [(call.tool.target, call.tool.operation, call.status) for call in reading.calls] == [
        ("platform:bash", "pytest", "refused"),
        ("platform:bash", "pytest", "unknown"),
        ("mcp:github", "get_issue", "failure"),
        ("platform:fs-read", None, "success"),
        ("api:webfetch", None, "refused"),
    ]
    assert [bool(call.origin.subagent) for call in reading.calls] == [False, False, False, True, False]
    assert {(call.end, call.is_time_approximate) for call in reading.calls} == {(None, True)}
    assert reading.turns == [] and not reading.unknown_records


def test_an_approval_is_a_wait_and_an_untimed_call_is_not_the_models_time():
    ran = {"exitCode": 0, "timestamp": T0 + 30_000, "duration": 4000}
    parts = [invocation("a", confirmed=4, state=ran), invocation("b", "runTests")]
    rounds = result((T0 + 1000, "a"), (T0 + 32_000, "b"), (T0 + 90_000,))
    reading = read(HOST, file("s.json", CWD, {"requests": [request(T0, response=parts, result=rounds)]}))
    call = reading.calls[0]
    assert (call.end - call.start, call.duration, call.is_prompted) == (29_000, 4000, True)
    assert [turn.end - turn.start for turn in reading.turns] == [1000, 2000]


def test_a_request_that_was_taken_back_counts_and_a_running_one_waits():
    first, second = (
        request(T0 + at, response=[invocation(f"k{at}")], modelState={"value": 1 - at}) for at in (0, 1)
    )
    lines = [{"kind": 0, "v": {"requests": [first]}}, {"kind": 2, "k": ["requests"], "v": [second], "i": 0}]
    assert [call.start for call in read(HOST, file("s.jsonl", CWD, jsonl(lines))).calls] == [T0]
