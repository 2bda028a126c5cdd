import json
import sqlite3
from contextlib import closing

import pytest

from acr_hook.history.upgrade import read_again
from acr_hook.hosts.cursor.adapter import HOST
from acr_hook.hosts.reading import Reading
from acr_hook.ledger.collect import collect
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.store import load_session
from acr_hook.percall.policy import Policy, path_key
from acr_sdk.contracts import ids
from tests.hook.support import CWD, T0, event, friction, hook_saw, outcomes, run_import, write
from tests.hosts.builders.cursor import bubble, chat
from tests.hosts.contract import MODEL, new_id, read


def hooked(home, session, key, end, duration):
    payload = event("postToolUse", key, "Shell", session, cursor_version="2.4", duration=duration)
    hook_saw(home, {**payload, "conversation_id": session, "workspace_roots": [CWD]}, end, "cursor")


def test_outcomes_that_hide_in_a_completed_call_and_names():
    tools = [{"serverName": "my docs", "name": "find-page"}]
    bubbles = [
        bubble("a", T0 + 1, result={"rejected": True}),
        bubble(
            "b",
            T0 + 2,
            params={"command": "grep x"},
            result={"exitCode": 1},
            additionalData={"status": "error"},
        ),
        bubble("c", T0 + 3, additionalData={"status": "error"}),
        bubble("d", T0 + 4, T0 + 9000, "edit_file_v2", userDecision="rejected"),
        bubble("e", T0 + 5, name="mcp-my docs-find-page", params={"tools": tools}),
        bubble("f", T0 + 6, name="made_up", status="error"),
        {"bubbleId": "g", "toolFormerData": {"additionalData": {"status": "error"}}},
    ]
    reading = read(HOST, chat("c1", T0, CWD, bubbles))
    assert [(call.tool.target, call.tool.operation, call.status) for call in reading.calls] == [
        ("platform:bash", "pytest", "refused"),
        ("platform:bash", "grep", "success"),
        ("platform:bash", "pytest", "failure"),
        ("platform:fs-edit", None, "success"),
        ("mcp:my_docs", "find-page", "success"),
        ("platform:unknown-tool", None, "failure"),
    ]
    assert {(call.end, call.model) for call in reading.calls} == {(None, MODEL)}
    assert not reading.unknown_records


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_history_and_hooks_count_a_call_once_whatever_its_ids(home, server, is_forgotten):
    same, at = new_id(), T0 + 3_600_000
    bubbles = [
        bubble(new_id(), T0, T0 + 1000),  # Before the hooks.
        bubble(same, at, at + 4000),
        bubble(new_id(), at + 10_000, at + 15_000),
        bubble(new_id(), at + 20_000),
        bubble(new_id(), at + 60_000, result={"rejected": True}),
    ]
    for key, end in ((same, 4000), (new_id(), 15_000), (new_id(), 50_000)):
        hooked(home, "c1", key, at + end, 3000)
    assert outcomes(friction()) == {"success": 3}
    if is_forgotten:
        with open_ledger(home) as db:
            db.execute("DELETE FROM sessions")
    chat("c1", T0, CWD, bubbles)
    assert [run_import(again=again).new_calls for again in (False, True)] == [2, 0]
    body = friction()
    assert outcomes(body) == {"success": 4, "refused": 1}
    assert body["time_split"]["tools_ms"] == 1000 + 3 * 3000


def test_an_upgrade_brings_in_no_history_that_was_not_asked_for(home):
    hooked(home, "c1", "t1", T0 + 1000, 1000)
    for key in ("c1", "c2"):
        chat(key, T0, CWD, [bubble(new_id(), T0, T0 + 1000)])
    with open_ledger(home) as db:
        collect(home, db)
        read_again(home, db)
        assert [len(load_session(db, ids.session_id(key)).calls) for key in ("c1", "c2")] == [1, 0]


def test_an_older_chat_and_its_subagent_are_excluded_by_their_workspace():
    for key in ("private", "public", "unplaced"):
        path = chat(key, T0, None, [bubble(new_id(), T0)])
    chat("child", T0, None, [bubble(new_id(), T0)], subagentInfo={"parentComposerId": "private"})
    for key in ("private", "public"):
        storage = path.parent.parent / "workspaceStorage" / key
        write(storage / "workspace.json", {"folder": f"file:///srv/{key}%20work"})
        with closing(sqlite3.connect(storage / "state.vscdb")) as db, db:
            db.execute("CREATE TABLE ItemTable (key, value)")
            listing = json.dumps({"allComposers": [{"composerId": key}]})
            db.execute("INSERT INTO ItemTable VALUES ('composer.composerData', ?)", (listing,))
    policy = Policy("/nonexistent")
    policy.excluded = {path_key("/srv/private work")}
    HOST.read(reading := Reading(path, policy))
    assert [call.origin.session for call in reading.calls] == [ids.session_id("public")]
    assert len(read(HOST, path).calls) == 4
