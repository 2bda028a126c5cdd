"""A name, a team and projects reach a team's server only while they are asked for."""

import re

import pytest

from tests.hook.support import CWD, event, files_holding, fire, hooked_call, wait_for_shippers
from tests.hook.test_sharing import team as team
from tests.support.receipts import now
from tests.teams.support import command


def known(server):
    agent = server.home_agent().get("")
    return agent["shared_name"], agent["team"]


def project_of_a_new_call(home, server, name):
    filed = f"/home/u/.claude/projects/{re.sub('[/.]', '-', CWD)}/s1.jsonl"
    hooked_call(home, name, now(), 10, f"mcp__{name}__run", transcript_path=filed)
    command("flush")
    (row,) = server.home_agent().get("receipts", scope="all", target=f"mcp:{name}")["receipts"]
    return row["project"]


def test_each_choice_is_off_until_it_is_set_and_can_be_taken_back(home, team, tmp_path):
    command("init", "--name", "only here", "--share-project")
    command("init", "--server", team.url)
    assert (known(team), project_of_a_new_call(home, team, "a")) == ((None, None), None)
    assert len(re.findall(r"(name|team|project) +not shared\n", command("agent"))) == 3
    assert files_holding(tmp_path / "team", "shop") == files_holding(tmp_path / "team", "only here") == []

    command("init", "--name", " Büro 3 ", "--team", "web & <apps>", "--share-project")
    command("init")
    assert (known(team), project_of_a_new_call(home, team, "b")) == (("Büro 3", "web & <apps>"), "shop")
    assert re.search(r"team +web & <apps> +\(by acr init\)\n +project +each call's folder", command("agent"))

    command("init", "--name", "", "--no-share-project")
    assert (known(team), project_of_a_new_call(home, team, "c")) == ((None, "web & <apps>"), None)


def test_managed_settings_hold_in_the_shell_too_until_a_session_starts_without_them(home, team):
    command("init", "--server", team.url, "--team", "mine")
    fire(event("SessionStart"), ACR_NAME="desk-7", ACR_TEAM="data", ACR_SHARE_PROJECT="1")
    wait_for_shippers(home)
    assert known(team) == ("desk-7", "data")
    assert (project_of_a_new_call(home, team, "a"), known(team)) == ("shop", ("desk-7", "data"))
    assert "(by ACR_TEAM in claude-code)" in command("agent")

    fire(event("SessionStart", session="s2"))
    wait_for_shippers(home)
    assert (known(team), project_of_a_new_call(home, team, "b")) == ((None, "mine"), None)


def test_a_variable_can_forbid_projects_and_a_bad_one_loses_no_call(home, team, monkeypatch):
    command("init", "--server", team.url, "--share-project")
    monkeypatch.setenv("ACR_SHARE_PROJECT", "0")
    assert project_of_a_new_call(home, team, "a") is None
    assert "ACR_SHARE_PROJECT is set" in command("init", "--share-project", code=1)
    monkeypatch.setenv("ACR_TEAM", "x" * 65)
    assert project_of_a_new_call(home, team, "b") is None
    assert "ACR_TEAM must be at most 64" in command("agent", code=1)


@pytest.mark.parametrize("name", ["x" * 65, "a\nb", "a\x1b[31m"])
def test_a_bad_name_is_refused_before_anything_changes(home, agent, name):
    assert "--name must be" in command("init", "--name", name, code=1)
    assert not (home / "capture.json").exists()
    assert agent.request("POST", "introduction", json={"team": name}).status_code == 400


def test_deleting_an_agent_deletes_its_name_and_team(server, agent):
    agent.post("introduction", {"name": "desk-7", "team": "data"})
    assert "desk-7" not in str(server.get(f"/v1/agent/{agent.id}"))
    agent.request("DELETE", "")
    with server.warehouse.catalog.read() as connection:
        assert connection.exec_driver_sql("select shared_name, team from agents").all() == [(None, None)]
