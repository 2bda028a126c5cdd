"""`acr watch`, and a member's own webhook."""

import pytest

from tests.support.receipts import DAY, MINUTE, now, receipt, turn
from tests.support.server import running_server
from tests.support.slack import PATH, incoming_webhook
from tests.teams.support import answer, command


@pytest.fixture
def slack():
    with incoming_webhook() as seen:
        yield seen


def values():
    return [(watch["threshold"], watch["last_value"]) for watch in answer("watch")["watches"]]


def test_watches_are_set_in_their_units_evaluated_and_removed(server):
    me = server.home_agent()
    me.send(
        *(receipt(at=now() - n * MINUTE, duration_ms=3000) for n in (1, 2, 3)),
        receipt("mcp:jira", status="failure"),
    )
    command("watch", "set", "latency", "2s", "mcp:github")
    command("watch", "set", "p95", "500ms", "mcp:jira")
    command("watch", "set", "failures", "20%")
    server.run_steps("watches")
    assert values() == [
        (2000, pytest.approx(3000, rel=0.01)),
        (500, pytest.approx(100, rel=0.01)),
        (0.2, 0.25),
    ]
    assert {one["message"] for one in me.get("notifications")["notifications"]} == {
        "mcp:github: the median latency over 7 days is 3.0s, above your threshold of 2.0s.",
        "All your work: the visible failure rate over 7 days is 25.0%, above your threshold of 20.0%.",
    }
    listed = command("watch", "remove", answer("watch", "list")["watches"][1]["id"])
    assert "Median latency above 2.0s" in listed
    assert "p95" not in listed


def test_a_cost_watch_sees_the_weeks_estimate(server, home):
    (home / "prices.toml").write_text("[own]\ninput = 2\noutput = 10\n")
    me = server.home_agent()
    me.send(turns=[turn(now() - DAY, 10, model="own", input_tokens=2_000_000, output_tokens=200_000)])
    command("watch", "set", "cost", "$5")
    server.run_steps("watches")
    (notice,) = me.get("notifications")["notifications"]
    assert notice["message"].endswith("cost over 7 days is $6.00, above your threshold of $5.00.")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("set", "latency", "2", "mcp:github"), "as 2s or 500ms"),
        (("set", "failures", "0.2"), "as 20%"),
        (("set", "failures", "120%"), "from 0.0% to 100.0%"),
        (("set", "latency", "2s"), "Name a target"),
        (("set", "latency", "2s", "github"), "such as mcp:github"),
        (("set", "cost", "$5", "mcp:github"), "must be `all`"),
        (("remove", "7"), "no watch with that id"),
        (("webhook", "hooks.slack.com"), "must look like"),
    ],
)
def test_bad_input_is_refused_by_name(server, arguments, said):
    assert said in command("watch", *arguments, code=1)
    assert values() == []


def test_a_match_is_posted_once_as_text_and_a_failure_is_its_owners_alone(server, slack):
    me, other = server.home_agent(), server.new_agent()
    me.post("introduction", {"name": "<!channel> & co"})
    for agent in (me, other):
        agent.send(receipt(status="failure"))
        rule = {
            "lens": "friction",
            "target_system_id": "mcp:github",
            "metric": "failure_rate",
            "threshold": 0.5,
        }
        agent.post("watches", rule)
    assert "secret" not in command("watch", "webhook", slack.url) + str(answer("watch"))

    slack.statuses.append(307)
    server.run_steps("watches")
    assert "not delivered: it answered HTTP 307" in command("watch")
    for minutes in (30, 60):
        server.run_steps("watches", now=now() + minutes * MINUTE)
    assert slack.paths == [PATH, PATH]
    assert slack.texts == [
        "ACR: watches of &lt;!channel&gt; &amp; co\n"
        "mcp:github: the visible failure rate over 7 days is 100.0%, above your threshold of 50.0%."
    ]
    assert slack.bodies[-1]["mrkdwn"] is False
    assert "not delivered" not in command("watch")

    command("watch", "webhook", "off")
    server.run_steps("watches", now=now() + DAY + MINUTE)
    assert (me.get("notifications")["unread_count"], len(slack.paths)) == (2, 2)


def test_a_shared_server_takes_only_the_origins_that_its_operator_lists(slack, monkeypatch):
    monkeypatch.setenv("ACR_ALLOWED_HOSTS", "acr.test")
    with running_server() as server, incoming_webhook() as unlisted:
        agent = server.new_agent()

        def status(url):
            return agent.request("POST", "watches/webhook", json={"url": url}).status_code

        assert status(slack.url) == 400
        monkeypatch.setenv("ACR_WEBHOOK_ORIGINS", f"{slack.origin}/")
        assert status(unlisted.url) == 400
        assert status(f"{slack.origin}@{unlisted.url.removeprefix('http://')}") == 400
        assert agent.get("watches")["webhook"] is None
        assert status(slack.url) == 200
