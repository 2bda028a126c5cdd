"""Advice, the report and `check_target` on a network with an outage, and one agent's slow API."""

import re
from types import SimpleNamespace

import pytest

from acr_cli.showing import render
from tests.mcp_server.support import acr_mcp
from tests.network.support import calls, fleet, quiet_days
from tests.support.environment import isolated_environment
from tests.support.receipts import HOUR, MINUTE, now
from tests.support.server import running_server

GITHUB, SLACK, JIRA, OPENAI = "mcp:github", "mcp:slack", "mcp:jira", "api:openai.com"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """GitHub failed two hours ago, Jira then too and nobody has called since, and Slack fails now."""
    with isolated_environment(tmp_path_factory.mktemp("outage")), running_server() as server:
        me = server.home_agent()
        for agent in (me, *fleet(server, 5)):
            for target in (GITHUB, SLACK, JIRA):
                ago = 10 * MINUTE if target == SLACK else 2 * HOUR
                failed = 16 if target == GITHUB else 40
                agent.send(
                    *quiet_days(target, duration_ms=400 if agent is me else 450),
                    *calls(target, 40, failed=failed, ago=ago, duration_ms=5000, error_code="503"),
                )
            agent.send(*calls(GITHUB, 10, duration_ms=400))
            agent.send(
                *calls(OPENAI, 100, ago=9 * HOUR, over=HOUR, duration_ms=3000 if agent is me else 1000)
            )
        server.run_steps()
        with acr_mcp() as ask:
            yield SimpleNamespace(me=me, ask=ask)


def test_advice_follows_the_verdict_and_says_whether_it_is_over(world):
    advice = world.me.get("advice")["advice"]
    assert [(item["kind"], item["target"], item["figures"].get("status")) for item in advice] == [
        ("incident", SLACK, "ongoing"),
        ("your_setup", OPENAI, None),
        ("incident", GITHUB, "recovered"),
        ("incident", JIRA, "unknown"),
    ]
    assert advice[1]["time_saved_ms"] == pytest.approx(100 * 2000, rel=0.02)
    assert "credentials" not in str(advice)


def test_check_target(world):
    def check(target):
        return world.ask("check_target", target=target).data["finding"]

    span = r"(\d+ \w+ )?\d\d:\d\d–(\d+ \w+ )?\d\d:\d\d"
    recovered = (
        rf"Not slow: you 400ms, others 450ms\. It failed for everyone {span} and has recovered\. Retry\."
    )
    assert re.fullmatch(recovered, check(GITHUB))
    assert "is failing for everyone" in check(SLACK) and check(SLACK).endswith("Wait, or use another way.")
    assert check(JIRA).endswith("no recovery has been seen yet. Try one call first.")
    assert check(OPENAI) == "Slow for you alone: you 3.0s, others 1.0s."
    assert check("mcp:other") == "You have not called it in this window."


def test_no_report_says_only_that_it_is_in_line_just_after_an_outage(world):
    """Its 16 failures are 3% of the week's calls, so the week alone looks well."""
    friction = world.me.get("friction", scope="week")
    (github,) = (row["network"] for row in friction["top_targets"] if row["target_system_id"] == GITHUB)
    assert (github["verdict"], github["verdict_text"]) == (
        "consistent",
        "in line with the network; recent outage",
    )
    for text in (
        render("friction", friction),
        render("target", world.me.get("target", target=GITHUB)),
        world.ask("get_friction_report").text,
    ):
        assert "and has recovered" in text


def test_recovery_is_seen_within_the_hour_of_the_outage_though_published_times_are_hours(server):
    """Both failed in an hour's first quarter. Only GitHub was called after the whole of its second."""
    hour = now() // HOUR * HOUR - 2 * HOUR
    agents = fleet(server, 5)
    for agent in agents:
        for target, minute in ((GITHUB, 31), (JIRA, 28)):
            agent.send(
                *quiet_days(target),
                *calls(target, 40, failed=40, ago=now() - hour - MINUTE),
                *calls(target, 5, ago=now() - hour - minute * MINUTE, over=MINUTE),
            )
    server.run_steps()

    advice = agents[0].get("advice")["advice"]
    assert {item["target"]: item["figures"]["status"] for item in advice} == {
        GITHUB: "recovered",
        JIRA: "unknown",
    }
    systems = server.http.get("/api/v1/network/status").json()["systems"]
    assert {system["last_seen_at"][13:] for system in systems} == {":00:00.000Z"}
