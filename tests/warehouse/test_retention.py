import io
import random

import polars as pl
import pytest
import sqlalchemy as sa

from acr_sdk.delivery import signing
from acr_warehouse.catalog.migrate import full_metadata
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.steps.erasing import erase_now
from tests.support.receipts import DAY, HOUR, MINUTE, at_utc, now, receipt, turn

OLD = at_utc("2025-03-01T22:00")
CORE = ("staged", "receipts", "daily_summaries")


def history(seed, start):
    """Sessions of 28 hours, so that each crosses two midnights, with parallel calls."""
    chance, calls, turns = random.Random(seed), [], []
    for number in range(900):
        at, session = start + chance.randrange(28 * HOUR), f"s{chance.randrange(2)}"
        length = round(chance.lognormvariate(9, 1.5))
        target = chance.choice(["mcp:a", "platform:bash", "platform:askuserquestion"])
        status = chance.choice(["success"] * 4 + ["failure", "refused"])
        measured = chance.choice([length, None])
        calls.append(
            receipt(
                target,
                at=at,
                status=status,
                duration_ms=measured,
                gap_ms=length,
                session_id=session,
                receipt_id=f"{seed}-{number}",
            )
        )
        turns.append(turn(at - 3000, 3000, session_id=session, turn_id=f"{seed}-{number}", tokens_used=10))
    return calls, turns


def totals(agent):
    body = agent.get("friction", scope="all")
    kept = ("interaction_count", "failure_count", "total_duration_ms", "waiting_on_you_ms")
    targets = {row["target_system_id"]: [row[name] for name in kept] for row in body["top_targets"]}
    return body["summary"], body["time_split"], targets, agent.get("activity", scope="all")["days"]


def archive(server, days_on=8):
    return server.run_steps(*CORE, "archival", now=now() + days_on * DAY)


def receipts_left(server):
    return run_sql(server.warehouse, "select count(*) from receipts").item()


@pytest.mark.contract
def test_totals_never_change_through_archival(server, agent):
    calls, turns = history(1, OLD)
    agent.send(*calls, receipt(), turns=turns)
    before, exact = totals(agent), agent.get("friction", scope="all")["top_targets"]
    archive(server, days_on=6)
    assert receipts_left(server) == 901, "late arrivals stay for seven days"
    archive(server)
    assert receipts_left(server) == 1
    assert totals(agent) == before
    after = agent.get("friction", scope="all")
    assert "900 calls from 2025-03-01 to 2025-03-03 are archived" in after["archive"]["note"]
    for was, row in zip(exact, after["top_targets"], strict=True):
        for name in ("median_duration_ms", "p95_duration_ms", "gap_median_ms"):
            assert row[name] == (was[name] and pytest.approx(was[name], rel=0.01))

    agent.send(*calls, turns=turns)
    assert totals(agent) == before
    archive(server)
    assert totals(agent) == before

    late, late_turns = history(2, OLD)
    agent.send(*late, turns=late_turns)
    with_late = totals(agent)
    assert with_late[0]["total_interactions"] == 1801
    archive(server)
    assert (receipts_left(server), totals(agent)) == (1, with_late)


def test_a_session_that_goes_on_after_the_archived_day(server, agent, monkeypatch):
    calls, turns = history(3, (now() // DAY - 91) * DAY + 22 * HOUR)
    agent.send(*calls, turns=turns)
    before = totals(agent)
    monkeypatch.setattr("acr_warehouse.retention.archive.LATE_ARRIVAL_DAYS", 0)
    for days_on in range(3):
        assert archive(server, days_on).rows_written["archived_ids"]
        assert totals(agent) == before


def test_every_lens_says_what_it_does_with_archived_days(server, agent):
    agent.send(*history(4, OLD)[0][:50])
    archive(server)
    for name in LENSES.keys() - {"timeline"}:
        query = {"since": "2025-01-01", **({"target": "mcp:a"} if name == "target" else {})}
        assert "are archived" in agent.get(name, **query)["archive"]["note"], name
    window = agent.get("friction", since="2025-03-02T10:00:00Z", until="2025-03-02T11:00:00Z")
    assert (window["period_start"], window["period_end"]) == (
        "2025-03-02T00:00:00.000Z",
        "2025-03-03T00:00:00.000Z",
    )
    exported = agent.request("GET", "export", params={"table": "archived_summaries", "format": "csv"})
    assert pl.read_csv(io.BytesIO(exported.content))["call_count"].sum() == 50


@pytest.mark.contract
def test_an_idle_agent_expires_and_its_next_call_wakes_it(server, agent):
    server.run_steps("expiry", now=now() + 89 * DAY)
    assert agent.get("")["status"] == "active"
    server.run_steps("expiry", now=now() + 91 * DAY)
    assert agent.get("")["status"] == "expired"
    agent.send(receipt())
    assert agent.get("")["status"] == "active"


@pytest.mark.contract
def test_a_deleted_agent_leaves_every_table_for_good(server, monkeypatch):
    leaving, staying = server.new_agent(name="leaving"), server.new_agent()
    for agent in (leaving, staying):
        agent.declare(mcps=["github"])
        agent.send(receipt(at=OLD), *(receipt() for _ in range(6)))
    archive(server)
    server.run_steps()
    leaving.send(receipt())
    server.run_steps("staged")
    leaving.send(receipt())

    assert leaving.request("DELETE", "").status_code == 200
    assert leaving.request("GET", "friction").status_code == 401
    again = {**signing.signed_registration(*leaving.key_pair), "provider_class": "custom"}
    assert server.http.post("/api/v1/register", json=again).status_code == 409
    server.run_steps()
    server.run_steps(now=now() + 61 * MINUTE)

    warehouse = server.warehouse
    stored = "".join(warehouse.read([file]).write_ndjson() for file in warehouse.live_files())
    assert staying.id in stored
    assert leaving.id not in stored
    with warehouse.catalog.read() as connection:
        naming = {
            name
            for name, table in full_metadata().tables.items()
            if leaving.id in str(connection.execute(sa.select(table)).all())
        }
    assert naming == {"agents"}
    assert staying.get("friction", scope="all")["summary"]["total_interactions"] == 7
    assert server.new_agent(name="leaving").id != leaving.id


def test_erasing_at_once_also_clears_the_tables_that_name_no_agent(server, agent, home):
    agent.send(*(receipt("mcp:mine-alone", at=now() - 2 * HOUR) for _ in range(20)))
    server.run_steps()
    assert (
        run_sql(server.warehouse, "select target_system_id from anomaly_thresholds").item()
        == "mcp:mine-alone"
    )
    assert agent.request("DELETE", "").status_code == 200
    erase_now(server.warehouse)
    assert "mine-alone" not in "".join(
        pl.read_parquet(path).write_ndjson() for path in home.rglob("*.parquet")
    )
