"""Ten agents in two teams join two replicas, on S3 and Postgres, by the commands that users run."""

import json

import httpx
import polars as pl
import pytest

from acr_sdk.delivery.connection import Connection
from acr_warehouse.storage.warehouse import Warehouse
from tests.fleet.support import Replica, running
from tests.hook.support import line, result, transcript, use
from tests.support.environment import acr, isolated_environment
from tests.support.fleet import fleet_storage
from tests.support.receipts import DAY, MINUTE, now
from tests.support.server import run_steps
from tests.teams.support import added_up, answer, command, totals_of

TOKEN, KEY = "an-enrolment-token", "an-operators-long-secret"
TEAMS = ["web"] * 5 + ["data"] * 4 + [None]


def session(number):
    """Agent n has n + 1 calls of 2 s, of which the first failed, and a message."""
    start, name = now() - (number % 4 + 1) * DAY, f"s{number}"
    usage = {"input_tokens": 1000, "output_tokens": 1000 * (number + 1)}
    lines = [
        line("assistant", start, [], name, {"id": f"m{number}", "model": "claude-sonnet-4-5", "usage": usage})
    ]
    for n in range(number + 1):
        call_id, at = f"c{number}-{n}", start + (n + 1) * MINUTE
        lines += [
            use(call_id, at, "mcp__github__run", session=name),
            result(call_id, at + 2000, is_error=not n, session=name),
        ]
    return lines


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The replicas' URLs; and for each agent its own reports, what `acr agent` shows, and its key."""
    folder, agents = tmp_path_factory.mktemp("fleet"), []
    with fleet_storage() as storage:
        settings = {**storage, "ACR_ENROLMENT_TOKEN": TOKEN, "ACR_OPERATOR_KEY": KEY}
        with isolated_environment(folder / "servers", settings):
            replicas = [Replica(folder / name) for name in ("one", "two")]
            warehouse = Warehouse()
            with running(*replicas):
                urls = [replica.client.url for replica in replicas]
                for number, team in enumerate(TEAMS):
                    if number == 5:
                        run_steps(warehouse, "staged", "receipts", "daily_summaries")
                    with isolated_environment(folder / f"machine-{number}"):
                        transcript(session(number))
                        shared = (
                            ["--name", f"desk-{number}", "--team", team, "--share-project"] if team else []
                        )
                        command("init", "--server", urls[number % 2], "--token", TOKEN, "--history", *shared)
                        reports = [answer("report", lens, "--scope", "week") for lens in ("friction", "cost")]
                        agents.append(
                            {"reports": reports, "shown": command("agent"), "key": Connection().api_key()}
                        )
                yield urls, agents
            warehouse.close()


@pytest.fixture
def as_operator(fleet, monkeypatch):
    monkeypatch.setenv("ACR_API_URL", fleet[0][0])
    monkeypatch.setenv("ACR_OPERATOR_KEY", KEY)


def test_on_either_replica_it_is_the_sum_of_their_own_reports(fleet, as_operator):
    urls, agents = fleet
    for url in urls:
        body = json.loads(acr("fleet", "--by", "team", "--json", env={"ACR_API_URL": url}).stdout)
        assert totals_of(body["totals"]) == added_up(agent["reports"] for agent in agents)
        assert [group["value"] for group in body["groups"]] == ["data", "web", None]
        for group in body["groups"]:
            theirs = (
                agent["reports"] for agent, team in zip(agents, TEAMS, strict=True) if team == group["value"]
            )
            assert totals_of(group) == added_up(theirs)
    # 55 calls of 2 s; 10,000 tokens in at $3 a million, and 55,000 out at $15.
    assert totals_of(body["totals"]) == pytest.approx([55, 10, 110_000, 0, 0.855])
    for by in ("project", "host", "model", "target"):
        assert sum(group["wall_ms"] or 0 for group in answer("fleet", "--by", by)["groups"]) == 110_000


def test_an_agents_key_cannot_read_it(fleet, as_operator, monkeypatch):
    urls, agents = fleet
    for route in ("fleet", "report", "advice", "export"):
        for key in (agents[0]["key"], TOKEN):
            headers = {"Authorization": f"Bearer {key}"}
            assert (
                httpx.get(f"{urls[1]}/api/v1/operator/{route}", headers=headers, trust_env=False).status_code
                == 401
            )
    monkeypatch.setenv("ACR_OPERATOR_KEY", agents[0]["key"])
    assert "ACR_OPERATOR_KEY" in command("fleet", code=1)


def test_an_agent_that_shared_nothing_shows_no_name_team_or_project(fleet, as_operator, tmp_path):
    assert fleet[1][-1]["shown"].count("not shared") == 3
    projects = {
        group["value"]: group["interaction_count"] for group in answer("fleet", "--by", "project")["groups"]
    }
    assert projects == {"shop": 45, None: 10}
    command("export", "--fleet", tmp_path)
    rows = pl.read_parquet(tmp_path / "receipts.parquet").join(
        pl.read_parquet(tmp_path / "agents.parquet"), "agent_id"
    )
    assert (
        rows.filter(pl.col("name").is_null())["name", "team", "project"].rows() == [(None, None, None)] * 10
    )
