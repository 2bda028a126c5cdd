"""What the network counts once, what it leaves out, and how exact it is."""

import pytest

from acr_warehouse.network.public.rounding import about, about_share
from tests.network.support import calls, compared, fleet, inbox, report_anomalies
from tests.support.receipts import DAY, now, receipt
from tests.support.server import Agent

OPERATOR = "an-operator-key-for-tests"


def systems(server):
    return {row["system_id"]: row for row in server.get("/api/v1/network/status")["systems"]}


@pytest.fixture
def totals(server, monkeypatch):
    monkeypatch.setenv("ACR_OPERATOR_KEY", OPERATOR)
    return lambda: Agent(server.http, None, OPERATOR).get("/api/v1/operator/fleet")["totals"]


def test_one_history_under_two_identities_counts_once(server, totals):
    start = now() - 60_000

    def history(numbers, source, late_ms=0):
        fields = {"session_id": "one", "source": source}
        return [receipt(at=start + n + late_ms, receipt_id=f"toolu_{n}", **fields) for n in numbers]

    for agent in fleet(server, 3):
        agent.send(*calls("mcp:github", 10))
    lost, new = fleet(server, 2)
    lost.send(*history(range(30), "hook"))
    new.send(*history(range(10, 40), "transcript", late_ms=-700))
    for _ in range(2):
        server.run_steps()
        assert systems(server) == {}
        assert (totals()["interaction_count"], totals()["total_duration_ms"]) == (70, 7000)

    fleet(server, 1)[0].send(*calls("mcp:github", 10))
    server.run_steps()
    github = systems(server)["mcp:github"]
    assert (github["agent_count"], github["total_interactions"]) == (5, 80)
    assert compared(lost, "mcp:github")["interaction_count"] == 30

    assert new.request("DELETE", "").is_success
    server.run_steps()
    assert systems(server)["mcp:github"]["total_interactions"] == totals()["interaction_count"] == 70


def test_programs_that_number_their_calls_alike_are_not_copies(server, totals):
    start = now() - 60_000
    for place, agent in enumerate(fleet(server, 5)):
        agent.send(*(receipt(at=start + place, receipt_id=str(n), session_id="main") for n in range(6)))
    agent.send(*calls("mcp:github", 4, source="environmental"))
    server.run_steps()
    assert (systems(server)["mcp:github"]["agent_count"], totals()["interaction_count"]) == (5, 30)


def test_a_catch_all_target_has_no_baseline_and_no_signal(server):
    agents = fleet(server, 5, api_components=[{"id": "other"}])
    report_anomalies(agents, "api:other", [(10, 5)] * 5)
    server.run_steps()
    assert (compared(agents[0], "api:other")["network"], systems(server), inbox(agents[0])) == (None, {}, [])
    assert server.get("/api/v1/baselines/cohort", provider_class="anthropic")["targets"] == []


def test_only_completed_calls_of_the_past_are_timed(server):
    for agent in fleet(server, 5):
        cut_short = [receipt(status=status, duration_ms=9000) for status in ("interrupted", "unknown") * 6]
        agent.send(
            *calls("mcp:github", 6), *cut_short, *calls("mcp:github", 9, duration_ms=9000, is_background=True)
        )
    server.run_steps()
    assert systems(server)["mcp:github"]["median_duration_ms"] == 100
    server.run_steps("agent_recent", "system_health", now=now() - DAY)
    assert systems(server) == {}


def test_a_plugins_server_is_heard_of_by_its_short_name(server):
    target = "mcp:plugin_tracker_linear"
    short, other = (fleet(server, 1, mcps=[name])[0] for name in ("linear", "nonlinear"))
    (both,) = fleet(server, 1, mcps=["linear", "plugin_tracker_linear"])
    report_anomalies(fleet(server, 5), target, [(10, 4)] * 5)
    server.run_steps()
    told = [[one["target_system_id"] for one in inbox(agent)] for agent in (short, both, other)]
    assert told == [[target], [target], []]
    assert short.post("/v1/composition/check", {"composition": {"mcps": ["linear"]}})["summary"][
        "with_signals"
    ]


def test_four_who_subtract_their_own_calls_cannot_tell_the_fifths(server):
    four, (fifth,) = fleet(server, 4, mcps=["a", "b"]), fleet(server, 1)
    for target, count in (("mcp:a", 17), ("mcp:b", 18)):
        report_anomalies(four, target, [(10, 5)] * 4)
        fifth.send(*calls(target, count))
    server.run_steps()
    names = ("total_interactions", "anomaly_signal_count", "anomaly_rate")
    assert [[row[name] for name in names] for row in systems(server).values()] == [[60, 20, 0.35]] * 2
    episodes = server.get("/api/v1/network/status")["recent_escalations"]
    assert [(one["interaction_count"], one["anomaly_rate"]) for one in episodes] == [(60, 0.35)] * 2
    assert [one["metadata"]["total_count"] for one in inbox(four[0])] == [60, 60]
    assert "across about 60 interactions.\nAnomaly rate: about 35%." in inbox(four[0])[0]["message"]


def test_a_cohort_is_not_shown_where_the_whole_less_it_is_under_the_floor(server):
    def shown_with(providers):
        for provider in providers:
            server.new_agent(provider).send(*calls("skill:pdf", 5))
        server.run_steps()
        cohort = server.get("/api/v1/baselines/cohort", provider_class="anthropic")
        by_provider = server.get("/api/v1/network/skills/pdf")["provider_breakdown"]
        return cohort["cohort_size"], len(cohort["targets"]), len(by_provider)

    assert shown_with(["anthropic"] * 5 + ["openai"]) == (None, 0, 0)
    assert shown_with(["openai", "openai", "google", "google"]) == (5, 1, 1)


def test_rounding():
    counts = {0: 0, 1: 5, 7: 5, 8: 10, 14: 10, 15: 20, 96: 100, 234: 230, 1250: 1300, 98765: 99000}
    assert {count: about(count) for count in counts} == counts
    shares = {0: 0, 0.0012: 0.001, 0.057: 0.06, 0.341: 0.35, 0.99: 0.95, 1: 1}
    assert {share: about_share(share) for share in shares} == shares
