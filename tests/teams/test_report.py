"""The fleet's figures, against hand arithmetic and against its agents' own reports."""

import random

import pytest

from acr_sdk.errors import ACRError
from acr_warehouse.fleet.advice import fleet_advice
from acr_warehouse.fleet.digest import post_digest
from acr_warehouse.fleet.report import fleet_report
from acr_warehouse.storage.step import Run
from tests.support.receipts import DAY, HOUR, MINUTE, SECOND, at_utc, now, receipt, turn
from tests.support.slack import incoming_webhook
from tests.teams.support import PRICES, answer, command, member, own_totals, totals_of

BUILT = ("staged", "receipts", "daily_summaries")


@pytest.fixture(autouse=True)
def prices(home):
    (home / "prices.toml").write_text(PRICES)


def spend(at, dollars, **fields):
    return turn(
        at, SECOND, **{"model": "big", "input_tokens": 0, "output_tokens": dollars * 100_000, **fields}
    )


def test_groups_changes_and_cost_by_hand(server):
    web, data, quiet = member(server, "web"), member(server, "data"), member(server)
    at, before = now() - HOUR, now() - 8 * DAY
    web.send(
        receipt(at=at, duration_ms=3000, project="shop", model="big"),
        receipt(at=at + MINUTE, duration_ms=1000, status="failure", project="shop", model="big"),
        receipt(at=before, duration_ms=2000, project="shop"),
        receipt(at=at, duration_ms=9000, source="environmental", session_id="probe"),
        turns=[spend(at - MINUTE, 3, project="shop"), spend(before - MINUTE, 2, project="shop")],
    )
    data.send(receipt("mcp:jira", at=at, duration_ms=9000), turns=[spend(at - MINUTE, 1, model="unheard-of")])
    quiet.send(receipt(at=at, duration_ms=None))

    rows = [" ".join(line.split()) for line in command("fleet").splitlines()]
    first = rows.index("By team") + 2
    assert [row.removesuffix(" n/a").removesuffix(" 0ms") for row in rows[first : first + 3]] == [
        "data 1 1 9.0s 0.0% n/a",
        "web 1 2 4.0s +100% 50.0% +50.0 pts $3.00 +50%",
        "(no team) 1 1 n/a 0.0% n/a",
    ]
    assert "Cost leaves out what has no price: unheard-of." in " ".join(rows)

    def groups(*options):
        found = answer("fleet", *options)["groups"]
        return [(one["value"], one["interaction_count"], one["cost_usd"]) for one in found]

    assert groups("--by", "target") == [("mcp:jira", 1, None), ("mcp:github", 3, None)]
    assert groups("--by", "model") == [(None, 2, None), ("big", 2, 3), ("unheard-of", 0, None)]
    assert groups("--by", "project", "--team", "web") == [("shop", 2, 3)]
    assert "No call in this window has team=nobody" in command("fleet", "--team", "nobody")
    assert "Unknown scope" in command("fleet", "--scope", "session", code=1)

    web.post("introduction", {"team": "data"})
    command("operator", "evict", quiet.id)
    assert groups() == [("data", 3, 3)]


def test_it_is_the_sum_of_own_reports_wherever_the_rows_are(server):
    dice, agents, start = random.Random(5), [member(server, team) for team in ("a", "a", "b")], now()

    def send(agent, *days_ago):
        for first in (start - round(days * DAY) for days in days_ago):
            place = {"session_id": f"s{first}", "host": "claude-code", "model": "big"}
            moments = [first + dice.randrange(3 * HOUR) // 1000 * 1000 - 2 * HOUR for _ in range(6)]
            calls = [
                receipt(
                    at=at + n * 500,
                    status=dice.choice(["success", "failure", "refused"]),
                    duration_ms=dice.choice([None, 2000]),
                    gap_ms=dice.randrange(2000, 90_000),
                    can_prompt=True,
                    **place,
                )
                for at in moments
                for n in range(2)
            ]
            agent.send(*calls, turns=[spend(at - 2 * SECOND, 1, **place) for at in moments])

    def check(**window):
        body = fleet_report(server.warehouse, window, now())
        assert totals_of(body["totals"]) == own_totals(agents, **window)
        assert totals_of(body["groups"][0]) == own_totals(agents[:2], **window)
        by_target = fleet_report(server.warehouse, {**window, "by": "target"}, now())
        assert totals_of(by_target["totals"]) == pytest.approx(totals_of(body["totals"]))
        assert sum(day["interaction_count"] for day in body["days"]) == body["totals"]["interaction_count"]
        return body

    for agent in agents:
        send(agent, 0.2, 3, 7, 9, 14, 100)
    check(scope="week")
    server.run_steps("staged", "receipts")
    check(scope="week")
    server.run_steps(*BUILT)
    body = check(scope="week", tz="Asia/Kolkata")
    assert totals_of(body["previous"]) == own_totals(
        agents, since=body["previous_start"], until=body["period_start"]
    )
    check(since=str(start - 7 * DAY + 7 * MINUTE + 1), until=str(start - 3 * DAY))
    send(agents[0], 0.2)
    send(agents[2], 7)
    check(scope="week")
    server.run_steps(*BUILT)
    server.run_steps("archival", now=now() + 8 * DAY)
    assert server.warehouse.live_files("archived_summaries")
    check(scope="all")


def test_one_history_under_two_identities_counts_once_with_its_cost(server):
    at = now() - HOUR
    for agent in (member(server, "a"), member(server, "a")):
        agent.send(receipt(at=at, receipt_id="same"), turns=[spend(at - MINUTE, 2, turn_id="same-turn")])
        agent.send(
            receipt(at=at + MINUTE, receipt_id=agent.id),
            turns=[spend(at + 2 * MINUTE, 1, turn_id=f"t{agent.id}")],
        )
    server.run_steps(*BUILT, "copied_calls")
    body = fleet_report(server.warehouse, {}, now())
    assert (body["totals"]["interaction_count"], body["totals"]["cost_usd"], body["has_copies"]) == (
        3,
        4,
        True,
    )


def approved(operation, count, status="success", day=1):
    fields = {
        "operation": operation,
        "host": "claude-code",
        "session_id": f"{operation}{status}",
        "is_prompted": True,
    }
    starts = (now() - day * DAY - n * MINUTE for n in range(count))
    return [
        receipt("platform:bash", at=at, status=status, duration_ms=1000, gap_ms=31_000, **fields)
        for at in starts
    ]


def test_advice_needs_two_agents_and_proposes_only_safe_rules(server):
    agents = [member(server, "a") for _ in range(4)]
    for agent in agents[:2]:
        agent.send(*approved("git status", 4), *approved("go test", 3), *approved("mkdir", 3))
        agent.send(*approved("mkdir", 3, "refused"))
        agent.send(
            *(
                receipt("mcp:jira", at=now() - n * HOUR, status="failure", duration_ms=6000)
                for n in range(1, 6)
            )
        )
        for digest in ("old", "new"):
            agent.declare(mcps=["jira"], skill_components=[{"id": "pdf", "hash": digest}])
    agents[2].send(*approved("ls", 9))
    for agent in agents[2:]:
        agent.declare(mcps=["idle"], skill_components=[{"id": "pdf", "hash": "old"}])
        agent.send(*(receipt("platform:fs-read", at=now() - n * 2 * HOUR) for n in range(1, 51)))

    body = fleet_advice(server.warehouse, {}, now())
    assert [item["title"] for item in body["advice"]] == [
        "Allow `git status` in Claude Code: 2 agents, 4m 00s a week",
        "`go test` prompts in Claude Code: 2 agents, 3m 00s a week",
        "Fix mcp:jira: 2 agents, 1m 00s a week",
        "Remove mcp:idle: 2 agents",
        "Remove skill:pdf: 2 agents",
        "Update skill:pdf: 2 agents",
    ]
    assert [(one["file"], one["rules"]) for one in body["snippets"]] == [
        ("managed-settings.json", ["Bash(git status *)"])
    ]
    keys = ("target", "installed_count", "agent_count", "failure_rate", "outdated_count")
    assert [tuple(one[key] for key in keys) for one in body["components"]] == [
        ("skill:pdf", 4, 0, None, 2),
        ("mcp:jira", 2, 2, 1, None),
        ("mcp:idle", 2, 0, None, None),
    ]
    server.run_steps(*BUILT)
    assert fleet_advice(server.warehouse, {}, now())["advice"] == body["advice"]
    assert '"Bash(git status *)"' in command("fleet", "advice")


def test_the_digest_is_posted_once_a_week_as_text_and_only_if_asked_for(server, monkeypatch):
    agent, monday = member(server, "<!here>"), at_utc("2026-03-09")
    agent.send(receipt(at=monday - DAY, duration_ms=3000), receipt(at=monday - 8 * DAY, duration_ms=2000))
    agent.send(receipt(at=monday + MINUTE), turns=[spend(monday - 2 * DAY, 4)])
    with incoming_webhook() as slack:
        post_digest(Run(server.warehouse, monday + HOUR))
        monkeypatch.setenv("ACR_DIGEST_URL", slack.url)
        slack.statuses.append(404)
        with pytest.raises(
            ACRError, match=r"^The digest was not delivered to ACR_DIGEST_URL: it answered HTTP 404\.$"
        ):
            post_digest(Run(server.warehouse, monday + HOUR))
        for day in (1, 6, 7):
            post_digest(Run(server.warehouse, monday + day * DAY))
    assert [text.splitlines()[0] for text in slack.texts] == [
        "ACR: your fleet from 2 Mar to 8 Mar 2026 (UTC)",
        "ACR: your fleet from 9 Mar to 15 Mar 2026 (UTC)",
    ]
    assert slack.texts[0].splitlines()[2] == (
        "&lt;!here&gt;: 1 agent, 1 call, tool time 3.0s (+50%), failure rate 0.0% (+0.0 pts), cost $4.00"
    )
