"""Baselines, and what a lens says with them."""

from pathlib import Path

import pytest

from tests.network.support import TWO_SHARDS, calls, compared, fleet
from tests.support.environment import isolated_environment
from tests.support.receipts import DAY, MINUTE, now, receipt
from tests.support.server import running_server

OPENAI = "api:openai.com"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Five agents of anthropic and two of openai. The first is the one that asks."""
    with isolated_environment(tmp_path_factory.mktemp("team"), TWO_SHARDS), running_server() as server:
        agents = [*fleet(server, 5), *fleet(server, 2, "openai")]
        for number, (agent, ms) in enumerate(zip(agents, (142, 80, 90, 110, 120, 100, 70), strict=True)):
            is_asker = number == 0
            agent.send(
                *calls(OPENAI, 20, duration_ms=ms),
                *calls(OPENAI, 30, duration_ms=9000, ago=8 * DAY),
                *calls("mcp:github", 30 if is_asker else 3, duration_ms=1000, operation="search"),
                *calls("mcp:github", 3 if is_asker else 30, duration_ms=50, operation="get"),
                *calls(
                    "mcp:jira", 20, duration_ms=5000 if is_asker else 50, operation=f"tool_{number and 1}"
                ),
                *calls("mcp:slack", 20, failed=8 if is_asker else 0),
                *calls("mcp:flaky", 20, failed=10),
                *calls("mcp:notion", 20, duration_ms=None if is_asker else 100, gap_ms=60_000),
                *calls("mcp:linear", 4, duration_ms=900 if is_asker else 100),
                *calls("platform:bash", 20, duration_ms=9000 if is_asker else 100),
            )
            chain = ["api:a.com", "api:b.com", *(["api:c.com"] if number > 4 else [])]
            start = now() - 30 * MINUTE
            agent.send(
                *(receipt(t, at=start + i, chain_id="c", chain_position=i) for i, t in enumerate(chain))
            )
        server.run_steps()
        yield server, agents


def test_an_agent_is_compared_with_the_median_of_agents(team):
    _, agents = team
    row = compared(agents[0], OPENAI)
    network = row["network"]
    assert network["summary"] == "42% slower than the network on api:openai.com"
    assert (network["verdict_text"], network["verdict_metric"]) == ("your set-up", "latency")
    assert (row["vs_baseline"], row["baseline_median_ms"], row["percentile_rank"]) == (1.42, 100, 0)
    assert (row["network_agent_count"], row["network_interaction_count"]) == (7, 140)
    # The seven less the five would give the other two away.
    assert network["cohort"] is None

    fastest = compared(agents[6], OPENAI)["network"]
    assert fastest["summary"] == "30% faster than the network on api:openai.com"
    assert (fastest["verdict"], fastest["cohort"]) == ("better", None)


def test_calling_the_slower_operation_more_is_not_being_slower(team):
    row = compared(team[1][0], "mcp:github")
    assert (row["median_duration_ms"], row["baseline_median_ms"]) == (1000, 50)
    assert row["network"]["summary"] == "as fast as the network on mcp:github"
    assert (row["network"]["compared_by"], row["network"]["verdict"]) == ("operation", "consistent")


@pytest.mark.parametrize("target", ["mcp:jira", "mcp:notion"], ids=["another operation", "gaps"])
def test_unlike_times_are_not_compared(team, target):
    network = compared(team[1][0], target)["network"]
    assert (network["latency_ratio"], network["verdict"]) == (None, "consistent")


def test_failures_are_your_set_up_or_network_wide(team):
    own, everybodys = (compared(team[1][0], target)["network"] for target in ("mcp:slack", "mcp:flaky"))
    assert own["summary"] == "40.0% visible failures on mcp:slack, against the network's 0.0% over 7 days"
    assert (own["verdict_text"], everybodys["verdict_text"]) == ("your set-up", "network-wide")


def test_there_is_no_verdict_on_few_calls_old_calls_or_a_local_target(team):
    asker = team[1][0]
    few = compared(asker, "mcp:linear")["network"]
    assert (few["latency_ratio"], few["verdict"]) == (9, None)
    assert "10 calls" in few["action"]
    old = compared(asker, OPENAI, until=now() - 7 * DAY - MINUTE)["network"]
    assert old["verdict"] is None
    assert compared(asker, "platform:bash")["network"] is None


def test_the_target_lens_shows_how_agents_are_spread(team):
    body = team[1][0].get("target", target=OPENAI)
    assert body["network"]["agent_medians_ms"] == {"p10": 76, "p25": 85, "p50": 100, "p75": 115, "p90": 128.8}
    assert body["network"]["cohorts"] == []
    assert body["summary"]["network"]["verdict"] == "your_setup"


def test_a_receipt_is_shown_beside_its_operation(team):
    asker = team[1][1]
    listed = asker.get("receipts", target="mcp:github", limit=50)["receipts"]
    search = next(one for one in listed if one["operation"] == "search")
    detail = asker.get("receipts", receipt_id=search["receipt_id"])
    assert (detail["baseline"]["median_duration_ms"], detail["baseline"]["latency_ratio"]) == (1000, 1)
    assert detail["network_context"]["total_interactions"] == 230  # 7 × 33, rounded


def test_fleet_counts_of_chains_keep_to_the_floor(team):
    def fleet_count(agent):
        patterns = agent.get("compensation")["patterns"]
        return next(one["fleet_agent_count"] for one in patterns if one["chain_pattern"][0] == "api:a.com")

    assert (fleet_count(team[1][0]), fleet_count(team[1][6])) == (5, None)


def test_status_lists_the_worst_first(team):
    status = team[0].get("/api/v1/network/status")
    worst = [(system["system_id"], system["failure_rate"]) for system in status["systems"][:2]]
    assert worst == [("mcp:flaky", 0.5), ("mcp:slack", 0.06)]  # 8 of 140
    assert (status["state"], status["stale"]) == ("real", False)
    assert (status["totals"]["active_agents"], status["totals"]["interactions_24h"]) == (7, 1100)


def test_a_cohort_has_its_own_baselines(server):
    agents = [*fleet(server, 5), *fleet(server, 5, "openai")]
    for agent, ms in zip(agents, (142, 80, 90, 110, 120, 10, 20, 30, 40, 50), strict=True):
        agent.send(*calls(OPENAI, 20, duration_ms=ms))
    server.run_steps()
    own = compared(agents[0], OPENAI)["network"]
    assert (own["baseline_median_ms"], own["cohort"]["baseline_median_ms"]) == (65, 110)
    cohorts = agents[0].get("target", target=OPENAI)["network"]["cohorts"]
    assert [cohort["provider_class"] for cohort in cohorts] == ["anthropic", "openai"]
    cohort = server.get("/api/v1/baselines/cohort", provider_class="anthropic")
    row = next(row for row in cohort["targets"] if row["target_system_id"] == OPENAI)
    assert (cohort["cohort_size"], row["total_interactions"], row["median_duration_ms"]) == (5, 100, 110)
    unknown = server.http.get("/api/v1/baselines/cohort?provider_class=acme")
    assert unknown.status_code == 400
    assert "anthropic" in unknown.json()["error"]["message"]


def test_one_agent_with_a_hundred_times_the_calls_does_not_move_the_baseline(server):
    def baseline():
        server.run_steps()
        row = server.table("population_baselines").row(0, named=True)
        return (
            row["interaction_count"],
            row["median_duration_ms"],
            row["p95_duration_ms"],
            row["failure_rate"],
        )

    agents = fleet(server, 5)
    for agent, ms in zip(agents, (100, 200, 300, 400, 5000), strict=True):
        agent.send(*calls(OPENAI, 10, duration_ms=ms, failed=1))
    assert baseline() == (50, 300, 300, 0.1)

    agents[4].send(*calls(OPENAI, 3990, duration_ms=60_000, failed=3990))
    assert baseline() == (4040, 300, 300, 0.1)


def test_public_routes_tell_not_built_from_too_few_from_unreadable(server):
    paths = ("network/status", "network/skills", "baselines/cohort?provider_class=anthropic")

    def replies():
        return [server.http.get(f"/api/v1/{path}") for path in paths]

    assert all("has not built this yet" in reply.json()["action"] for reply in replies())
    server.run_steps()
    assert all("5 persistent agents" in reply.json()["action"] for reply in replies())
    assert set(replies()[0].json()["totals"].values()) == {None}

    server.run_steps()
    files = server.warehouse.live_files("skill_signals", "population_baselines")
    with server.warehouse.opened(files) as stored:
        for path in stored:
            Path(path).write_bytes(b"damaged")
    degraded = [reply for reply in replies() if reply.status_code != 200]
    assert {(reply.status_code, reply.json()["error"]["code"]) for reply in degraded} == {
        (503, "LENS_DEGRADED")
    }
    # The damaged files have been set aside by now.
    assert all("has not built this yet" in reply.json()["action"] for reply in replies()[1:])
    assert server.new_agent().id

    server.run_steps()
    assert {reply.status_code for reply in replies()} == {200}
