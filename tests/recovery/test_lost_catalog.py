import tarfile

import polars as pl
import pytest

from acr_sdk.delivery.connection import Connection
from tests.recovery.support import (
    OLD,
    RECENT,
    Lake,
    archive,
    calls,
    dump_catalog,
    lacking,
    register_again,
    replace_catalog,
    sweep,
    total,
)
from tests.support.environment import ROOT, acr, wait_until
from tests.support.receipts import DAY
from tests.support.server import running_server


@pytest.mark.contract
@pytest.mark.parametrize("is_older", [False, True])
def test_the_lake_makes_up_for_a_lost_or_older_catalog(home, tmp_path, monkeypatch, is_older):
    with running_server() as server:
        early, erased = server.new_agent(), server.new_agent()
        for agent in (early, erased):
            agent.send(*calls("old", 1, OLD), *calls("stored", 2, RECENT))
        archive(server)
        early.send(*calls("landed", 4, RECENT))
        epoch = early.get("storage")["epoch"]
    dump_catalog(home, tmp_path / "dump")
    with running_server() as server:
        early, late = register_again(server, early), server.new_agent()
        assert register_again(server, erased).request("DELETE", "").is_success
        for agent in (early, late):
            agent.send(*calls("late for its day", 8, OLD + 100), *calls("new", 16, RECENT + DAY))
        archive(server)
        early.send(*calls("staged", 32, RECENT))
        server.run_steps("staged")
        late.send(*calls("landed", 64, RECENT))
        # An older catalog then lists files that are gone. A new one finds all that were ever replaced.
        if is_older:
            sweep(server)

    replace_catalog(home, tmp_path / "dump" if is_older else None)
    # The lake alone says where an agent's rows are.
    monkeypatch.setenv("ACR_SHARDS", "7")
    with running_server() as server:
        assert register_again(server, erased) == 409
        early, late = register_again(server, early), register_again(server, late)
        assert early.get("storage")["epoch"] != epoch
        for _ in range(2):
            assert [(total(agent), lacking(agent)) for agent in (early, late)] == [(63, None), (88, None)]
            early.send(*calls("old", 1, OLD), *calls("stored", 2, RECENT))
            archive(server)
            server.run_steps("erasures")
            sweep(server)
    lake = Lake(home)
    assert erased.id not in "".join(pl.read_parquet(lake.get(name)).write_ndjson() for name in lake.names())


def test_the_sweep_deletes_no_file_that_it_does_not_know(server, agent, home):
    agent.send(*calls("a", 1, RECENT))
    lake = Lake(home)
    strangers = {"landing/mine.parquet": b"not ACR's", "landing/1700000000000_0123456789ab.parquet": b"PAR1"}
    for name, content in strangers.items():
        lake.put(name, content)
    server.run_steps("staged", "receipts")
    sweep(server)
    assert {name: lake.get(name) for name in lake.names("landing/")} == strangers
    assert total(agent) == 1


def _total(connection):
    return connection.agent_request("GET", "friction", query={"scope": "all"})["summary"][
        "total_interactions"
    ]


def test_a_server_outlives_a_catalog_that_is_deleted_under_it_or_damaged(home):
    connection = Connection()
    connection.request("POST", "/api/v1/receipts", body={"receipts": calls("a", 3, RECENT)})
    replace_catalog(home)
    wait_until(lambda: (home / "catalog.db").exists())
    wait_until(
        lambda: acr("sql", "select count(*) from receipts", "--format", "csv").stdout.split()[-1] == "3"
    )
    assert _total(connection) == 3
    acr("stop")
    (home / "catalog.db").write_bytes((home / "catalog.db").read_bytes()[:5000])
    assert _total(connection) == 3


def test_the_lake_of_the_first_release_is_enough(home, tmp_path, monkeypatch):
    totals = []
    for name in ("whole", "without a catalog"):
        with tarfile.open(ROOT / "tests/release/fixtures/home-0.1.0.tar.gz") as packed:
            packed.extractall(tmp_path / name, filter="data")
        (catalog,) = (tmp_path / name).rglob("catalog.db")
        monkeypatch.setenv("ACR_HOME", str(catalog.parent))
        if totals:
            replace_catalog(catalog.parent)
        with running_server():
            totals.append(_total(Connection()))
    assert totals[0] == totals[1] > 0
