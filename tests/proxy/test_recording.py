"""What the proxy records, and what it leaves out."""

import json
import time

import anyio
import pytest
from mcp import MCPError, types

from acr_hook.proxy.conversation import Conversation
from acr_hook.proxy.tap import Side
from tests.proxy.support import EXAMPLE, proxied, puppet, shippers, stored_calls
from tests.support.environment import run, wait_until
from tests.support.mcp_client import connected


def test_calls_reach_the_friction_lens_by_themselves(server, home, monkeypatch):
    monkeypatch.setenv("ACR_LABEL", "ci")
    agent = server.home_agent()
    with connected(proxied(*EXAMPLE, name="GitHub-MCP")) as client:
        before = time.perf_counter()
        client.call("nap", {"seconds": 0.2, "text": "PRIVATE-TEXT"})
        seen_by_client_ms = (time.perf_counter() - before) * 1000
        client.call("fail")
        with pytest.raises(MCPError, match="timed out"):
            client.call("nap", {"seconds": 600}, read_timeout_seconds=0.05)

    def friction():
        body = agent.get("friction", scope="week", label="ci", transport_type="stdio")
        return body["summary"]["total_interactions"] == 3 and body

    (target,) = wait_until(friction)["top_targets"]
    assert (target["target_system_id"], target["measured_count"]) == ("mcp:github", 3)
    assert target["status_breakdown"] == {"success": 1, "failure": 1, "timeout": 1}
    assert 200 <= stored_calls(server, "duration_ms")[0][0] <= seen_by_client_ms
    wait_until(lambda: not shippers(home))
    assert not [path for path in home.rglob("*") if path.is_file() and b"PRIVATE" in path.read_bytes()]


def test_each_way_of_ending_has_its_outcome(server):
    with puppet() as client:
        client.call("cancelled", reply=None)
        client.send(method="notifications/cancelled", params={"requestId": client.number, "reason": "Esc"})
        client.call("no_code", reply={"error": "PRIVATE-TEXT"})
        client.call("no_result", reply={"result": None})
        client.call("task", reply={"result": {"task": {"taskId": "1"}}})
        client.call("text_id", reply={"id": str(client.number + 1), "result": {"half": "\ud83d"}})
        client.call("rm -rf PRIVATE-TEXT")
        client.request("resources/read", {"uri": "file:///PRIVATE-TEXT"})
        client.call("left_running", reply=None)
    calls = stored_calls(server, "operation", "status", "error_code", "is_background", "host")
    assert {call[0]: call[1:4] for call in calls} == {
        "cancelled": ("interrupted", None, None),
        "no_code": ("failure", "invalid_response", None),
        "no_result": ("failure", "invalid_response", None),
        "task": ("success", None, True),
        "text_id": ("success", None, None),
        None: ("success", None, None),
        "left_running": ("interrupted", None, None),
    }
    assert [call[4] for call in calls] == ["some-editor"] * 7


@pytest.mark.parametrize(("mode", "tool"), [("legacy", "ask"), ("auto", "ask_again")])
def test_a_question_to_the_user_is_one_call_and_not_the_servers_time(server, mode, tool):
    async def think(context, params):
        await anyio.sleep(0.3)
        return types.ElicitResult(action="accept", content={"answer": "yes"})

    with connected(proxied(*EXAMPLE), mode=mode, elicitation_callback=think) as client:
        assert not client.call(tool).is_error
    ((status, start, end, measured),) = stored_calls(
        server, "status", "request_timestamp_ms", "response_timestamp_ms", "duration_ms"
    )
    assert status == "success"
    assert 0 < measured <= end - start - 295


def test_a_question_during_two_calls_leaves_both_unmeasured():
    conversation = Conversation()
    for second, (side, message) in enumerate(
        [
            (Side.CLIENT, [{"id": number, "method": "tools/call"} for number in (1, 2)]),
            (Side.SERVER, {"id": 1, "method": "elicitation/create"}),
            (Side.CLIENT, {"id": 1, "result": {}}),
            (Side.CLIENT, {"id": 3, "method": "tools/call"}),
            (Side.SERVER, [{"id": number, "result": {}} for number in (1, 2, 3)]),
        ]
    ):
        for byte in json.dumps(message).encode() + b"\r\n":
            conversation.read(side, bytes([byte]), second * 1000, second)
    calls = conversation.take_finished()
    assert [(call.end_ms - call.start_ms, call.measured_ms) for call in calls] == [
        (4000, None),
        (4000, None),
        (1000, 1000),
    ]


def test_a_pause_reaches_a_running_proxy(server):
    with puppet() as client:
        client.call("before")
        run("acr-hook", "pause")
        client.call("during")
        run("acr-hook", "resume")
        client.call("after")
    assert stored_calls(server, "operation") == [("before",), ("after",)]


def test_an_excluded_folder_is_not_recorded(server, tmp_path):
    secret = tmp_path / "secret work"
    (secret / "inner").mkdir(parents=True)
    run("acr-hook", "exclude", secret)

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=secret.as_uri())])

    with puppet(cwd=secret / "inner") as client:
        client.call("inside")
    with connected(proxied(*EXAMPLE), cwd=tmp_path, mode="legacy", list_roots_callback=roots) as client:
        assert not client.call("roots").is_error
    with puppet(cwd=tmp_path) as client:
        client.call("outside")
    assert stored_calls(server, "operation") == [("outside",)]


def test_acrs_own_server_is_not_recorded(server):
    with puppet(name="acr") as client:
        client.call("orient_me")
    assert stored_calls(server, "operation") == []


def test_a_tool_that_the_server_does_not_have_is_not_named(server):
    rejected = {"result": {"isError": True}}
    with puppet(name="天气") as client:
        client.call("sk-made-up", reply={"error": {"code": -32602, "message": "Unknown tool"}})
        client.request("tools/list", {"arguments": {"reply": {"result": {"tools": [{"name": "查询"}]}}}})
        client.call("sk-made-up", reply=rejected)
        client.call("sk-made-up")
        client.call("查询", reply=rejected)
    stored = stored_calls(server, "target_system_id", "operation")
    assert sorted(stored, key=str) == [("mcp:天气", "查询"), *[("mcp:天气", None)] * 3]
