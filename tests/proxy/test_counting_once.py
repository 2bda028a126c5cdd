"""A call that the hook and the proxy both see is one receipt, with what each of them knows."""

import json

import pytest

from acr_sdk.contracts import ids
from tests.proxy.support import puppet, stored_calls
from tests.support.environment import run

COLUMNS = ("target_system_id", "status", "error_code", "duration_source", "session_id", "host")
SESSION = ids.session_id("s1")
REJECTED = {"error": {"code": -32603, "message": "no"}}


def hook(host, event, **payload):
    payload = {"hook_event_name": event, "session_id": "s1", **payload}
    run("acr-hook", "event", host, input=json.dumps(payload))


def both_saw(host):
    return [
        ("mcp:github", "success", None, "mcp-proxy", SESSION, host),
        ("mcp:github", "failure", "jsonrpc_-32603", "mcp-proxy", SESSION, host),
    ]


@pytest.mark.parametrize(
    ("host", "client_name", "key"),
    [
        ("claude-code", "claude-code", "claudecode/toolUseId"),
        ("codex", "codex-mcp-client", "callId"),
        ("codex", "codex-mcp-client", "nothing-known"),
    ],
)
def test_claude_code_and_codex(server, host, client_name, key):
    with puppet(client_name) as client:
        for call_id, reply in (("call_1", {"result": {}}), ("call_2", REJECTED)):
            call = {"tool_name": "mcp__github__search", "tool_use_id": call_id}
            hook(host, "PreToolUse", **call)
            client.call(meta={key: call_id}, reply=reply)
            hook(host, "PostToolUse", **call)
    assert stored_calls(server, *COLUMNS) == both_saw(host)
    assert stored_calls(server, "receipt_id") == [(ids.receipt_id(f"call_{n}"),) for n in (1, 2)]


def test_the_hosts_id_is_used_though_no_hook_ran(server):
    with puppet("claude-code") as client:
        client.call(meta={"claudecode/toolUseId": "toolu_1"})
    assert stored_calls(server, "receipt_id") == [(ids.receipt_id("toolu_1"),)]


def test_gemini_gives_no_id_and_calls_in_parallel(server):
    call = {"tool_name": "mcp_github_search", "mcp_context": {"server_name": "github", "tool_name": "search"}}
    with puppet("gemini-cli-mcp-client") as client:
        for page in (1, 2):
            hook("gemini-cli", "BeforeTool", tool_input={"page": page}, **call)
        client.call()
        client.call(reply=REJECTED)
        for page in (1, 2):
            hook("gemini-cli", "AfterTool", tool_input={"page": page}, **call)
    assert sorted(stored_calls(server, *COLUMNS), reverse=True) == both_saw("gemini-cli")


def test_cursors_hook_comes_after_the_call_and_lacks_the_servers_name(server):
    with puppet("cursor-vscode") as client:
        for call_id, reply in (("call_1", {"result": {}}), ("call_2", REJECTED)):
            client.call(reply=reply)
            hook("cursor", "postToolUse", tool_name="MCP:search", tool_use_id=call_id, cursor_version="3")
    assert stored_calls(server, *COLUMNS) == both_saw("cursor")


def test_a_call_without_id_or_hook_is_not_lost(server):
    with puppet("gemini-cli-mcp-client") as client:
        client.call()
        client.call()
    assert stored_calls(server, "host") == [("gemini-cli",)] * 2


def test_cursor_without_hooks_has_no_other_record(server):
    with puppet("cursor-vscode") as client:
        client.call()
    assert stored_calls(server, "host", "source") == [("cursor", "mcp-proxy")]


def test_another_clients_calls_are_its_own(server):
    hook("claude-code", "PreToolUse", tool_name="mcp__github__search", tool_use_id="toolu_1")
    with puppet("Some Editor") as client:
        for _ in range(2):
            client.call(meta={"callId": "1"})
    assert stored_calls(server, "host") == [("claude-code",), ("some-editor",), ("some-editor",)]
