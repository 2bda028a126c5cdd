"""Nothing about a target is public until five persistent agents use it."""

import json

import polars as pl
import pytest

from acr_sdk.contracts.ids import skill_hash
from acr_warehouse.network import population, schemas
from acr_warehouse.network.building import rebuild
from acr_warehouse.network.public import lookups
from acr_warehouse.steps.network import STEPS
from acr_warehouse.storage.columns import schema_of
from acr_warehouse.storage.step import Run
from tests.network.support import calls, compared, fleet, report_anomalies
from tests.support.receipts import DAY, now

SECRETS = ("secret-server", "secret-skill", "secret_tool", skill_hash("secret"))
COMPOSITION = {"mcps": [SECRETS[0]], "skill_components": [{"id": SECRETS[1], "hash": SECRETS[3]}]}
PUBLIC_TABLES = [table for step in STEPS for table in step.tables if table.is_public]


def everything_public(server):
    paths = [
        "/api/v1/network/status",
        "/api/v1/network/skills",
        "/api/v1/baselines/cohort?provider_class=anthropic",
        "/v1/threats/active",
    ]
    tables = [server.table(table.name).write_json() for table in PUBLIC_TABLES]
    briefing = json.dumps(lookups.environment_briefing(server.warehouse))
    return "\n".join([*(server.http.get(path).text for path in paths), *tables, briefing])


def use_secrets(agents):
    for target in ("mcp:secret-server", "skill:secret-skill"):
        report_anomalies(agents, target, [(10, 4)] * len(agents), operation="secret_tool")


@pytest.mark.contract
def test_four_persistent_agents_and_any_number_of_others_show_nothing_and_five_do(server):
    four = fleet(server, 4, **COMPOSITION)
    use_secrets(four)
    for count, passer_by in zip([1] * 8 + [2], fleet(server, 9, **COMPOSITION), strict=True):
        passer_by.send(*calls("mcp:secret-server", count), *calls("skill:secret-skill", count))
    for agent in fleet(server, 5):
        agent.send(*calls("mcp:github", 5))
    server.run_steps()

    public = everything_public(server)
    assert "mcp:github" in public
    assert [secret for secret in SECRETS if secret in public] == []
    for key in (SECRETS[1], SECRETS[3]):
        hidden, unknown = (server.http.get(f"/api/v1/network/skills/{name}") for name in (key, "unheard-of"))
        assert (hidden.status_code, hidden.json()) == (404, unknown.json())
    alone = compared(four[0], "mcp:secret-server")["network"]
    assert (alone["summary"], alone["agent_count"], alone["verdict"]) == ("you are the baseline", None, None)

    use_secrets(fleet(server, 1, **COMPOSITION))
    server.run_steps()

    public = everything_public(server)
    assert [secret for secret in SECRETS if secret not in public] == []
    health = lookups.system_health(server.warehouse, "mcp:secret-server")
    assert (health["agent_count"], health["total_interactions"]) == (5, 50)
    assert compared(four[0], "mcp:secret-server")["network"]["agent_count"] == 5


def test_an_operation_a_cohort_and_a_duration_each_need_five_of_their_own(server):
    for agent in fleet(server, 4):
        agent.send(*calls("mcp:github", 5, operation="rare", duration_ms=777))
    fleet(server, 1, "openai")[0].send(*calls("mcp:github", 5, duration_ms=None, gap_ms=50))
    server.run_steps()

    rows = server.table("population_baselines")
    assert rows.select("operation", "provider_class", "agent_count", "median_duration_ms").rows() == [
        (None, None, 5, None)
    ]
    assert "777.0" not in everything_public(server)
    cohort = server.get("/api/v1/baselines/cohort", provider_class="anthropic")
    assert (cohort["state"], cohort["cohort_size"], cohort["targets"]) == ("insufficient", None, [])


def test_an_operator_can_require_several_active_days(server, monkeypatch):
    monkeypatch.setenv("ACR_PERSISTENT_DAYS", "2")
    agents = fleet(server, 5)
    for agent in agents:
        agent.send(*calls("mcp:github", 5, over=0))
    for agent in agents[:4]:
        agent.send(*calls("platform:bash", 1, ago=2 * DAY))
    server.run_steps()
    assert "mcp:github" not in everything_public(server)

    agents[4].send(*calls("platform:bash", 1, ago=2 * DAY))
    server.run_steps()
    assert [system["system_id"] for system in server.get("/api/v1/network/status")["systems"]] == [
        "mcp:github"
    ]


def test_a_deleted_agent_no_longer_counts(server):
    agents = fleet(server, 5, **COMPOSITION)
    use_secrets(agents)
    server.run_steps()
    assert SECRETS[0] in everything_public(server)

    assert agents[0].request("DELETE", "").is_success
    server.run_steps("population_baselines", "system_health", "skill_signals")

    public = everything_public(server)
    assert [secret for secret in SECRETS if secret in public] == []


@pytest.mark.parametrize("table", PUBLIC_TABLES, ids=lambda table: table.name)
def test_the_check_blocks_a_row_under_the_floor(server, table):
    def publish(**values):
        rows = pl.DataFrame([values], schema_of(table.columns))
        return rebuild(server.warehouse, [table], lambda: (1, [rows]))

    assert schemas.ABOVE_FLOOR in table.checks
    assert not publish(agent_count=5).failed_checks
    blocked = publish(agent_count=4)
    assert blocked.failed_checks == {(table.name, schemas.ABOVE_FLOOR): [{"row": 0, "agent_count": 4}]}
    if "timed_agent_count" in schema_of(table.columns):
        assert publish(agent_count=9, timed_agent_count=4, p95_duration_ms=1.0).failed_checks
    if table is schemas.SKILL_SIGNALS:
        assert publish(agent_count=9, providers=[{"agent_count": 4}]).failed_checks
    assert server.table(table.name)["agent_count"].to_list() == [5]


def test_a_query_that_forgets_the_floor_publishes_nothing(server, monkeypatch):
    server.new_agent().send(*calls("mcp:secret-server", 5))
    server.run_steps()
    monkeypatch.setattr(population, "FLOOR", 1)

    step = next(step for step in STEPS if step.name == "system_health")
    assert ("system_health", schemas.ABOVE_FLOOR) in step.build(Run(server.warehouse, now())).failed_checks
    assert SECRETS[0] not in everything_public(server)
