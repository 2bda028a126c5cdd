"""Whatever file a home loses, its calls come back, and count once."""

import json
import shutil
import sys

import pytest

from acr_hook.hosts.host import host_named
from acr_sdk.delivery.local_server import stop_server
from tests.hook.support import T0, call, hook_saw, hooked_call, stamp, transcript, write
from tests.support.environment import acr, run
from tests.support.receipts import DAY, now


def counted():
    return json.loads(acr("report", "--scope", "all", "--json").stdout)["summary"]["total_interactions"]


def lose(home, *patterns):
    stop_server(home)
    for path in [path for pattern in patterns for path in home.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_calls_come_back_after_each_loss(home, tmp_path):
    transcript(call("a", T0) + call("b", T0 + 5000))
    acr("init")
    agent = json.loads((home / "identity.json").read_text())["agent_id"]
    stop_server(home)
    shutil.copytree(home, tmp_path / "backup")
    hooked_call(home, "only-in-the-ledger", now() - 1000, 10, session="s2")
    assert counted() == 3
    for patterns in (["identity.json"], ["catalog.db*"], ["catalog.db*", "lake"]):
        lose(home, *patterns)
        assert counted() == 3, patterns
    lose(home, "catalog.db*", "lake")
    shutil.copytree(tmp_path / "backup/lake", home / "lake")
    for path in tmp_path.glob("backup/catalog.db*"):
        shutil.copy(path, home)
    report = acr("doctor", code=None).stdout
    assert "sent again" in report and f"{agent} has 3 calls" in report


def test_a_lost_ledger_is_read_again_and_doubles_nothing(home, server):
    gemini = host_named("gemini-cli").folder()
    gemini.mkdir()
    acr("init")
    at, tool = now() + 10, {"name": "read_file", "args": {"file_path": "x"}}
    payload = {"session_id": "g", "cwd": "/srv", "tool_name": tool["name"], "tool_input": tool["args"]}
    hook_saw(home, {**payload, "hook_event_name": "BeforeTool"}, at, "gemini-cli")
    hook_saw(home, {**payload, "hook_event_name": "AfterTool", "tool_response": {}}, at + 20, "gemini-cli")
    made = {**tool, "id": "c1", "status": "success", "timestamp": stamp(at + 30)}
    message = {"id": "m", "type": "gemini", "timestamp": stamp(at), "toolCalls": [made]}
    write(
        gemini / "tmp/p/chats/session-g.json", {"sessionId": "g", "projectHash": "0", "messages": [message]}
    )
    acr("import")
    assert counted() == 1
    transcript(call("never-sent", at))
    (home / "ledger.db").unlink()
    assert counted() == 2
    acr("init")
    assert counted() == 2


def test_recovery_imports_no_history_that_was_declined(home):
    transcript(call("declined", T0))
    acr("init", "--no-import")
    hooked_call(home, "a", now() - 1000, 10, session="s2")
    assert counted() == 1
    lose(home, "catalog.db*", "lake")
    assert counted() == 1


def test_a_report_counts_what_a_killed_program_left_unsent(home, server):
    logged = "ACRClient().log_interaction(target_system_id='mcp:db', status='success')"
    run(sys.executable, "-c", f"import os; from acr_sdk import ACRClient; {logged}; os._exit(0)")
    assert counted() == 1


@pytest.mark.parametrize("lead", [120_000, 30 * DAY])
def test_a_fast_clock_loses_no_call(home, server, lead):
    hooked_call(home, "a", now() + lead, 10)
    assert acr("flush").stdout == "Sent 1 receipt.\n"
    stored = server.home_agent().get("receipts", since=now(), until=now() + 2 * lead)
    assert stored["match_count"] == 1
