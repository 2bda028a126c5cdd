"""Signals that come from the thresholds, with nobody flagging anything."""

import pytest

from acr_warehouse.network import schemas
from acr_warehouse.network.building import rows_of
from acr_warehouse.steps.network import STEPS
from benchmarks import signals
from tests.network.support import TWO_SHARDS, calls, compared, fleet, inbox, quiet_days
from tests.support.environment import isolated_environment
from tests.support.receipts import DAY, HOUR, MINUTE, now
from tests.support.server import running_server

ALL_TROUBLE = {"failed": 20, "duration_ms": 900}
# For each target: how many of the five agents have the trouble, and what their last 20 calls are like.
TROUBLE = {
    "mcp:down": (5, {"failed": 8, "duration_ms": None, "source": "hook"}),
    "mcp:slow": (5, {"duration_ms": 300}),
    "mcp:three": (3, {"failed": 20}),
    "mcp:two": (2, ALL_TROUBLE),
    "mcp:approvals": (5, {"duration_ms": None, "gap_ms": 30_000}),
    "mcp:quiet": (0, {}),
    "platform:bash": (5, ALL_TROUBLE),
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with isolated_environment(tmp_path_factory.mktemp("team"), TWO_SHARDS), running_server() as server:
        declared = [*TROUBLE, "mcp:always-bad", "mcp:again", "mcp:sparse"]
        agents = fleet(server, 5, tools=declared)
        for number, agent in enumerate(agents):
            for target, (troubled, trouble) in TROUBLE.items():
                agent.send(*quiet_days(target), *calls(target, 20, **(trouble if number < troubled else {})))
            agent.send(*quiet_days("mcp:always-bad", failed=240), *calls("mcp:always-bad", 20, failed=10))
            agent.send(*quiet_days("mcp:again"), *calls("mcp:again", 20, failed=5))
            # In whole hours of the clock, whatever the time of day.
            agent.send(*calls("mcp:again", 200, failed=200, ago=40 * HOUR + now() % HOUR, over=2 * HOUR))
            agent.send(*calls("mcp:sparse", 60, ago=6 * DAY, over=4 * DAY))
            agent.send(*calls("mcp:sparse", 5, failed=5, ago=5 * HOUR, over=5 * HOUR))
        server.run_steps()
        yield server, agents


def about(agent, target):
    return [one for one in inbox(agent) if one["target_system_id"] == target]


def kinds(agent, target):
    return [(one["basis"], one["metadata"]["signal"]) for one in about(agent, target)]


def test_agents_that_never_flag_anything_hear_of_an_outage(team):
    for agent in team[1]:
        (told,) = about(agent, "mcp:down")
        assert told["title"] == "Component in your composition failed more than usual (measured)"
        assert told["message"].startswith(
            "mcp:down: 5 agents saw about 40 visible failures across about 100 interactions.\n"
            "Failure rate: about 40%, usually"
        )
        assert told["severity"] == "high"


def test_a_slowdown_is_measured_against_each_agents_own_norm(team):
    (told,) = about(team[1][0], "mcp:slow")
    assert told["message"].startswith(
        "mcp:slow: 5 agents saw 3.0× the usual duration across about 100 interactions."
    )


def test_three_agents_make_a_signal_and_two_have_only_their_own_data(team):
    troubled, spared = team[1][0], team[1][4]
    assert kinds(troubled, "mcp:three") == kinds(spared, "mcp:three") == [("measured", "failures")]
    assert kinds(troubled, "mcp:two") == [("only your data", "failures"), ("only your data", "latency")]
    assert kinds(spared, "mcp:two") == []


@pytest.mark.parametrize("target", ["mcp:quiet", "mcp:approvals", "mcp:always-bad", "platform:bash"])
def test_what_is_usual_unmeasured_or_local_gives_no_signal(team, target):
    assert about(team[1][0], target) == []


def test_a_past_outage_does_not_become_the_norm(team):
    server, agents = team
    bounds = server.table("anomaly_thresholds").filter(target_system_id="mcp:again").row(0, named=True)
    assert bounds["mean_failure_rate"] == round(200 / 680, 6)
    assert (bounds["failure_rate_bound"], bounds["latency_ratio_bound"]) == pytest.approx(
        (0.08, 1.5), abs=0.001
    )
    assert kinds(agents[0], "mcp:again") == [("measured", "failures")]


def test_a_little_used_target_is_judged_over_more_than_an_hour(team):
    assert kinds(team[1][0], "mcp:sparse") == [("measured", "failures")]


def test_trouble_in_an_incident_is_network_wide_and_trouble_alone_is_not(team):
    def verdict(target):
        return compared(team[1][0], target, since=now() - HOUR)["network"]["verdict"]

    assert [verdict(target) for target in ("mcp:down", "mcp:slow", "mcp:two")] == [
        "network_wide",
        "network_wide",
        "your_setup",
    ]


def test_status_shows_the_networks_episodes_and_no_agents_own(team):
    episodes = team[0].get("/api/v1/network/status")["recent_escalations"]
    assert {one["target"] for one in episodes} == {
        "mcp:down",
        "mcp:slow",
        "mcp:three",
        "mcp:again",
        "mcp:sparse",
    }


def test_running_again_changes_no_table_and_tells_nobody_twice(team):
    server, agents = team
    tables = [table for step in STEPS for table in step.tables if table.columns]
    assert schemas.INCIDENT_CALLS in tables

    def after_a_run(at):
        server.run_steps(*(step.name for step in STEPS), now=at)
        return [rows_of(server.warehouse, table).rows() for table in tables]

    told, at = [inbox(agent) for agent in agents], now()
    assert after_a_run(at) == after_a_run(at)
    after_a_run(at + 20 * MINUTE)
    assert [inbox(agent) for agent in agents] == told


@pytest.mark.contract
def test_a_lone_agent_is_alerted_against_its_own_history(server, agent):
    for target in ("api:stripe.com", "api:muted.com"):
        agent.send(*quiet_days(target), *calls(target, 20, failed=12))
    agent.send(*calls("api:no-history.com", 30, failed=30))
    agent.request("DELETE", "subscriptions/api:muted.com")
    server.run_steps()
    server.run_steps("notifications")

    (told,) = inbox(agent)
    assert told["title"] == "A component you use failed more than usual (only your data)"
    assert told["message"].startswith(
        "api:stripe.com: you saw 12 visible failures across 20 interactions.\nFailure rate: 60.0%. Seen"
    )


def test_a_small_run_of_the_benchmark_finds_what_was_planted(server):
    counts = signals.trial(server.warehouse, seed=1, target_count=12, days=1, most_failures=0.05)
    ours = {key[1:]: count for key, count in counts.items() if key[0] == signals.ACR}
    assert (counts["quiet"], ours["latency", "found"], ours["failures", "found"]) == (6, 2, 2)
    assert not {("quiet", "alarm"), ("one agent", "blamed the network")} & ours.keys()
