"""Thresholds that an agent sets, and patterns that the pipeline notices."""

import pytest

from tests.network.support import calls, inbox
from tests.support.environment import acr
from tests.support.receipts import DAY, HOUR, now
from tests.support.skills import publish_skill

WATCH = {"lens": "friction", "target_system_id": "mcp:github", "metric": "failure_rate", "threshold": 0.2}
PATTERN_STEPS = ("staged", "receipts", "daily_summaries", "patterns")


@pytest.mark.contract
def test_a_watch_matches_strictly_and_at_most_once_a_day(server, agent):
    agent.send(*calls("mcp:github", 20, failed=5), *calls("mcp:github", 9, ago=9 * DAY))
    watch = agent.post("watches", {**WATCH, "threshold": 0.25})
    server.run_steps("watches")
    assert (inbox(agent), agent.get("watches")["watches"][0]["last_value"]) == ([], 0.25)

    assert agent.post("watches", WATCH)["id"] == watch["id"]
    for hours, count in ((0, 1), (23, 1), (25, 2)):
        agent.post("watches", WATCH)
        server.run_steps("watches", now=now() + hours * HOUR)
        assert len(inbox(agent)) == count
    told = inbox(agent)[0]
    assert (told["notification_type"], told["severity"]) == ("watch_match", "info")
    assert told["message"] == (
        "mcp:github: the visible failure rate over 7 days is 25.0%, above your threshold of 20.0%."
    )

    assert server.new_agent().request("DELETE", f"watches/{watch['id']}").status_code == 404
    assert agent.request("DELETE", f"watches/{watch['id']}").is_success
    server.run_steps("watches", now=now() + 50 * HOUR)
    assert (len(inbox(agent)), agent.get("watches")["watches"]) == (2, [])
    assert [one["enabled"] for one in agent.get("watches", enabled="false")["watches"]] == [False]


def test_every_metric_is_the_lens_own_figure_and_no_calls_is_not_zero(server):
    agent = server.home_agent()
    agent.send(*calls("mcp:github", 20, failed=10), *calls("mcp:github", 20, failed=2, ago=9 * DAY))
    agent.send(*calls("mcp:slack", 60, ago=HOUR))
    agent.post("watches", {**WATCH, "metric": "proportion_of_wait", "condition": "below", "threshold": 0.3})
    agent.post("watches", {**WATCH, "lens": "trend", "metric": "failure_rate_delta"})
    agent.post("watches", {**WATCH, "target_system_id": "mcp:never", "condition": "below"})
    server.run_steps()

    assert [one["last_value"] for one in agent.get("watches")["watches"]] == [0.25, 0.4, None]
    assert sum(one["notification_type"] == "watch_match" for one in inbox(agent)) == 2
    assert "below 30.0%" in acr("report", "watches").stdout


def test_a_bad_watch_is_refused_with_its_cause(agent):
    for change, cause in (
        ({"metric": "failure_rate_delta"}, "failure_rate of friction, proportion_of_wait of friction"),
        ({"threshold": 20}, "write 20% as 0.2"),
        ({"threshold": "NaN"}, "from 0 to 1"),
        ({"condition": "near"}, "above, below"),
        ({"target_system_id": "github"}, "such as mcp:github"),
    ):
        reply = agent.request("POST", "watches", json={**WATCH, **change})
        assert reply.status_code == 400
        assert cause in reply.json()["error"]["message"]


def found(agent, **query):
    return {one["pattern_type"]: one["confidence"] for one in agent.get("patterns", **query)["patterns"]}


def test_a_retry_burst_needs_calls_retries_and_a_share(server):
    cases = {(10, 7): 0.92, (10, 5): 0.8, (20, 6): 0.65, (20, 5): None, (9, 9): None, (10, 4): None}
    agents = {case: server.new_agent() for case in cases}
    for (count, retries), agent in agents.items():
        agent.send(*calls("mcp:github", count - 1), *calls("mcp:github", 1, retry_count=retries))
    server.run_steps(*PATTERN_STEPS)
    assert {case: found(agent).get("retry_burst") for case, agent in agents.items()} == cases


def test_an_old_composition_that_lacks_what_is_called_is_stale(server):
    agent = server.home_agent()
    agent.declare(mcps=["github"], api_components=[{"id": "stripe.com"}])
    for target in ("mcp:github", "api:stripe.com", "platform:bash", "mcp:slack", "api:openai.com"):
        agent.send(*calls(target, 3))
    agent.send(*calls("mcp:rare", 2))
    server.run_steps(*PATTERN_STEPS, now=now() + 3 * DAY)
    assert found(agent) == {}

    server.run_steps("patterns", now=now() + 4 * DAY + HOUR)
    assert found(agent) == {"composition_staleness": 0.7}
    assert "lacks 2 targets that you call: api:openai.com, mcp:slack." in acr("report", "patterns").stdout


def test_a_hosts_own_tools_and_spellings_do_not_make_a_composition_stale(server, agent):
    agent.declare(mcps=["docs.internal", "linear"])
    for target in ("mcp:docs_internal", "mcp:plugin_work_linear", "api:web-search", "mcp:slack", "mcp:jira"):
        agent.send(*calls(target, 3))
    server.run_steps(*PATTERN_STEPS, now=now() + 4 * DAY + HOUR)
    (pattern,) = agent.get("patterns")["patterns"]
    assert pattern["metadata"]["undeclared_targets"] == ["mcp:jira", "mcp:slack"]


@pytest.mark.contract
def test_a_pattern_ends_with_its_cause_and_a_dismissal_is_for_good(server):
    old = publish_skill(server, "pdf", "First text.")
    upgrader, dismisser = (server.new_agent(composition={"skill_hashes": [old.hash]}) for _ in range(2))
    server.run_steps("patterns")
    assert found(upgrader) == {}

    new = publish_skill(server, "pdf", "Second text.")
    server.run_steps("patterns")
    (before,) = dismisser.get("patterns")["patterns"]
    assert (before["pattern_type"], before["message"]) == ("skill_version_drift", "Superseded: pdf.")

    upgrader.declare(skill_hashes=[new.hash])
    dismisser.post("patterns/skill_version_drift/dismiss", {"reason": "pinned"})
    server.run_steps("patterns")
    assert found(upgrader, active="false") == found(dismisser) == {}
    (after,) = dismisser.get("patterns", active="false")["patterns"]
    assert after["detected_at"] == before["detected_at"]
    assert after["dismissed_at"] is not None
    assert dismisser.request("POST", "patterns/unknown/dismiss").status_code == 400
