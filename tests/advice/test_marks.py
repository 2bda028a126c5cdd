"""Marks: made by the user or by a change itself, listed and removed."""

import json
import os
from pathlib import Path

from acr_hook.hosts.host import host_named
from acr_hook.shipping.background import ship
from tests.support.environment import acr
from tests.support.receipts import HOUR, at_utc, now


def names(agent):
    return [(mark["name"], mark["kind"]) for mark in agent.get("marks")["marks"]]


def test_a_mark_is_made_listed_and_removed(server):
    assert "acr report trend --around 'allowed edits'" in acr("mark", "allowed edits").stdout
    acr("mark", "faster/tests", "--at", "2026-03-01T10:00:00Z")
    me = server.home_agent()
    newest, oldest = me.get("marks")["marks"]
    assert abs(newest["at_ms"] - now()) < HOUR
    assert oldest["at_ms"] == at_utc("2026-03-01T10:00:00")
    assert server.new_agent().request("DELETE", f"marks/{newest['id']}").status_code == 404
    acr("mark", "--remove", "Allowed Edits")
    listed = acr("mark").stdout
    assert "faster/tests" in listed
    assert "allowed edits" not in listed
    assert "no mark 'other'" in acr("mark", "--remove", "other", code=1).stderr


def test_a_bad_mark_is_refused_with_its_cause(agent):
    for body, cause in [
        ({"name": " "}, "say what changed"),
        ({"name": "a\nb"}, "name"),
        ({"name": "a" * 129}, "128"),
        ({"name": "a", "at": "soon"}, "Cannot read at"),
        ({"name": "a", "at": str(now() + HOUR)}, "future"),
    ]:
        reply = agent.request("POST", "marks", json=body)
        assert (reply.status_code, cause in reply.text) == (400, True)
    assert names(agent) == []


def test_a_change_of_composition_marks_itself_once_for_all_projects(agent):
    for servers in (["github"], ["github"], ["jira", "slack"]):
        for origin in ("codex:a", "codex:b"):
            agent.post("/api/v1/composition/update", {"composition": {"mcps": servers}, "origin": origin})
    assert names(agent) == [("added mcp:jira and 1 more, removed mcp:github", "composition")]


def test_a_change_of_allow_rules_marks_itself_and_no_rule_is_kept(server, home, tmp_path):
    me, settings = server.home_agent(), Path(os.environ["CLAUDE_CONFIG_DIR"], "settings.json")
    settings.parent.mkdir(exist_ok=True)
    changed_s = (now() - HOUR) // 1000

    def start_session_with(**written):
        settings.write_text(json.dumps(written))
        os.utime(settings, (changed_s, changed_s))
        ship(home, host_named("claude-code"), str(tmp_path))

    start_session_with(permissions={"allow": ["Bash(ls *)"]})
    start_session_with(permissions={"allow": ["Bash(ls *)"]}, model="opus")
    assert names(me) == []
    start_session_with(permissions={"allow": ["Bash(ls *)", "Read(//PRIVATE-TEXT/**)"]})
    assert names(me) == [("Claude Code's allow rules changed", "allow_rules")]
    assert me.get("marks")["marks"][0]["at_ms"] == 1000 * changed_s
    assert not [file for file in home.rglob("*") if file.is_file() and b"PRIVATE-TEXT" in file.read_bytes()]
