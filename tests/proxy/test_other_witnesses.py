"""The proxy, `track`, a span, a logged call and a transcript, each as it really sends."""

import json
import time
from datetime import UTC, datetime

from acr_sdk import ACRClient
from tests.mcp_server.support import acr_mcp
from tests.otlp.support import export, mcp_span, traces
from tests.proxy.support import puppet, stored_calls
from tests.support.environment import acr
from tests.support.receipts import now


def test_tracked_traced_and_proxied_calls_count_once_each(server):
    spans, sdk = [], ACRClient()
    with puppet() as client:
        for number in range(3):
            began = now()
            with sdk.track("mcp:github", retry_count=number):
                client.call()
            spans.append(mcp_span(at=began, duration_ms=now() - began))
            time.sleep(0.02)
        client.call()
        sdk.log_interaction(target_system_id="mcp:github", status="success", retry_count=3)
    sdk.flush()
    export(server.home_agent(), traces(*spans))
    calls = stored_calls(server, "target_system_id", "operation", "duration_source", "retry_count")
    assert calls == [("mcp:github", "search", "mcp-proxy", number) for number in range(4)]


def test_a_logged_call_adds_to_the_proxys_and_keeps_no_word_of_its_own(server, home):
    with puppet("Some Editor") as client:
        client.call(reply={"result": {"isError": True}})
    words = dict.fromkeys(("error_code", "chain_id", "target_type", "workflow_role"), "sk-PRIVATE")
    with acr_mcp(client_name="Some Editor") as ask:
        ask.log("mcp:github", "failure", anomaly_flagged=True, **words)
        ask.log("api:10.1.2.3", "failure", error_code="ENOENT")
    assert stored_calls(server, "target_system_id", "error_code", "anomaly_flagged", "target_type") == [
        ("mcp:github", "tool_error", True, "other"),
        ("api:unknown", "ENOENT", None, None),
    ]
    assert "PRIVATE" not in str(stored_calls(server, "sightings", "chain_id"))


def test_names_in_any_script_stay_apart_and_a_logged_call_meets_its_transcript(server, tmp_path):
    names = ["mcp__天气__查询", "mcp__地图__查询", "mcp__почта__send", "mcp__карта__send", "搜索", "删除"]
    lines = []
    for number, name in enumerate(names):
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": "ok"}
        for offset, (role, block) in enumerate((("assistant", use), ("user", result))):
            at = datetime.fromtimestamp(time.time() - 60 + number * 2 + offset, UTC).isoformat()
            message = {"id": f"msg_{number}", "role": role, "content": [block]}
            line = {"type": role, "uuid": f"{role}{number}", "sessionId": "s1", "timestamp": at}
            lines.append(json.dumps({**line, "cwd": "/srv/shop", "message": message}) + "\n")
    (tmp_path / "s1.jsonl").write_text("".join(lines))
    with acr_mcp(client_name="claude-code") as ask:
        ask.log("mcp:天气", retry_count=2)
    acr("import", tmp_path / "s1.jsonl")
    others = ("mcp:地图", "mcp:почта", "mcp:карта", "platform:搜索", "platform:删除")
    calls = stored_calls(server, "target_system_id", "retry_count")
    assert calls == [("mcp:天气", 2), *((target, None) for target in others)]
    assert "mcp:почта" in acr("report", "target", "--target", "mcp:Почта", "--scope", "week").stdout
