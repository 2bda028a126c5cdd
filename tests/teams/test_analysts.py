"""`acr_warehouse.connect()`, exports and the example notebook."""

import json
import re

import duckdb
import polars as pl
import pytest

import acr_warehouse
from scripts.reference import data_dictionary
from tests.support.environment import ROOT
from tests.support.receipts import DAY, HOUR, SECOND, now, receipt, turn
from tests.teams.support import PRICES, command, member


@pytest.fixture
def agents(server, home):
    """Each has two calls that overlap, for 3 s in all, made by a turn that cost $2."""
    (home / "prices.toml").write_text(PRICES)
    found, at = [server.home_agent(), member(server, "=web")], now() - HOUR
    for agent in found:
        place = {"session_id": agent.id, "model": "big"}
        calls = [receipt(at=at + n * SECOND, duration_ms=2000, **place) for n in (0, 1)]
        agent.send(*calls, turns=[turn(at - SECOND, SECOND, input_tokens=0, output_tokens=200_000, **place)])
    return found


def test_every_table_of_the_dictionary_can_be_read_and_no_secret(server, agents):
    token = command("operator", "issue", "someone").split()[0]
    command("watch", "webhook", "http://127.0.0.1:1/a-webhooks-secret")
    server.run_steps()
    con = acr_warehouse.connect()
    tables = [name for (name,) in con.sql("show tables").fetchall()]
    listed = next(part for part in data_dictionary() if part.startswith("| Table"))
    documented = re.findall(r"(?m)^\| `(\w+)` \| (?!No table|Notifications deleted)", listed)
    assert {*documented, "agents", "notifications", "calls", "turns"} <= set(tables)
    everything = str([con.sql(f"from {name}").fetchall() for name in tables])
    with server.warehouse.catalog.read() as catalog:
        hashes = catalog.exec_driver_sql("select key_hash from api_keys union select token_hash from members")
        secrets = [token, "a-webhooks-secret", agents[1].key, agents[1].key_pair[0], *hashes.scalars()]
    assert "=web" in everything
    assert [secret for secret in secrets if secret in everything] == []
    assert con.sql("select sum(cost_usd) from daily_usage").fetchall() == [(4,)]


def test_a_connection_is_current_at_each_query_and_cannot_write(server, agents):
    con = acr_warehouse.connect()
    query = "select count(*), sum(wall_ms), sum(decision_cost_usd) from calls join agents using (agent_id)"
    assert con.sql(f"{query} where team = '=web'").fetchall() == [(2, 3000, 2)]
    server.run_steps("staged", "receipts")
    agents[0].send(receipt(at=now() - DAY, duration_ms=500))
    assert con.sql(query).pl().row(0) == (5, 6500, 4)
    assert con.sql("select name, team from agents order by team").to_arrow_table().to_pylist() == [
        {"name": None, "team": "=web"},
        {"name": None, "team": None},
    ]
    for statement in ("delete from agents", "create table mine as select 1", "update calls set status = 'x'"):
        with pytest.raises(duckdb.Error):
            con.execute(statement)


@pytest.mark.parametrize(
    ("options", "count"), [((), 1), (("--fleet",), 2), (("--fleet", "--format", "csv"), 2)]
)
def test_an_exports_sums_are_the_reports(agents, tmp_path, options, count):
    command("export", tmp_path, *options)
    read, kind = (pl.read_csv, "csv") if "csv" in options else (pl.read_parquet, "parquet")
    calls, turns = (read(tmp_path / f"{name}.{kind}") for name in ("receipts", "turns"))
    assert (calls["wall_ms"].sum(), calls["tool_ms"].sum()) == (3000 * count, 4000 * count)
    assert turns["cost_usd"].sum() == calls["decision_cost_usd"].sum() == 2 * count
    if options:
        assert set(read(tmp_path / f"agents.{kind}")["team"]) == {None, "'=web" if kind == "csv" else "=web"}


def test_the_example_notebook_goes_from_connecting_to_a_chart(agents):
    notebook, seen = json.loads((ROOT / "examples/where-time-goes.ipynb").read_text("utf-8")), {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), seen)
    (drawn,) = seen["chart"].to_dict()["datasets"].values()
    assert sorted((row["team"], row["minutes"]) for row in drawn) == [("(no team)", 0.05), ("=web", 0.05)]
    assert seen["costs"].rows() == [("big", 4)]
