"""The operator's webhook, against a server on loopback."""

import pytest

from acr_sdk.errors import ACRError
from tests.network.support import calls, fleet, inbox, quiet_days, report_anomalies
from tests.support.receipts import MINUTE, now
from tests.support.slack import PATH, incoming_webhook

STEPS = ("staged", "receipts", "agent_baselines", "anomaly_thresholds", "agent_recent", "notifications")


@pytest.fixture
def slack(monkeypatch):
    with incoming_webhook() as seen:
        monkeypatch.setenv("ACR_WEBHOOK_URL", seen.url)
        yield seen


def tick(server, minutes=0):
    server.run_steps(*STEPS, "webhook_deliveries", now=now() + minutes * MINUTE)


@pytest.mark.contract
def test_a_network_signal_is_posted_once_after_retries_and_an_agents_own_never(server, slack):
    agents = fleet(server, 3)
    report_anomalies(agents, "mcp:github")
    agents[0].send(*quiet_days("mcp:mine"), *calls("mcp:mine", 20, failed=20))
    slack.statuses += [500, 429]
    tick(server)
    tick(server, 70)

    assert [one["basis"] for one in inbox(agents[0])] == ["only your data"]
    assert slack.paths == [PATH] * 3
    assert slack.texts == [
        "[HIGH] ACR: mcp:github reported anomalies\n"
        "mcp:github: 3 agents reported anomalies across 41 interactions.\nAnomaly rate: 34.1%."
    ]


def test_a_refusal_fails_the_step_without_the_url_and_is_sent_by_a_later_run(server, slack):
    agents = fleet(server, 3, mcps=["github"])
    report_anomalies(agents, "mcp:github")
    slack.statuses.append(404)
    with pytest.raises(ACRError, match="HTTP 404") as refusal:
        tick(server)
    assert "secret" not in str(refusal.value)
    assert (len(slack.paths), len(inbox(agents[0]))) == (1, 1)

    tick(server, 15)
    assert len(slack.texts) == 1


def test_the_cooldown_holds_a_second_message_on_a_target_unless_it_is_worse(server, slack):
    def labels():
        return [text.partition("\n")[0] for text in slack.texts]

    agents = fleet(server, 3)
    for agent in agents:
        agent.send(*quiet_days("mcp:github"), *calls("mcp:github", 20, flagged=1, failed=20))
    tick(server)
    assert labels() == [
        "[LOW] ACR: mcp:github reported anomalies",
        "[CRITICAL] ACR: mcp:github failed more than usual (measured)",
    ]

    agents[0].send(*calls("mcp:github", 100, flagged=100, failed=100))
    tick(server, 59)
    assert len(labels()) == 2
    tick(server, 61)
    assert labels()[2:] == ["[MEDIUM] ACR: mcp:github reported anomalies"]


def test_a_url_that_is_none_is_named_as_the_cause(server, monkeypatch):
    monkeypatch.setenv("ACR_WEBHOOK_URL", "not a url")
    report_anomalies(fleet(server, 3), "mcp:github")
    with pytest.raises(ACRError, match=r"ACR_WEBHOOK_URL .* must look like"):
        tick(server)
