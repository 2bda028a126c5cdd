import io

import polars as pl
import pytest

from tests.recovery.support import OLD, RECENT, Lake, archive, calls, lacking, resend, sweep, total
from tests.support.environment import acr
from tests.support.fleet import S3, shared
from tests.support.receipts import DAY, now
from tests.support.server import running_server

ACCIDENTS = {
    "truncated": lambda content: content[: len(content) // 2],
    "one bit": lambda content: content[:60] + bytes([content[60] ^ 1]) + content[61:],
    "gone": lambda _: None,
}
# Powers of two, so that a total says which of them it counts.
HISTORY = {
    "archived": calls("old", 8, OLD),
    "receipts": calls("stored", 4, RECENT),
    "staged": calls("staged", 2, RECENT + DAY),
    "landing": calls("landed", 1, RECENT + 2 * DAY),
}


@pytest.fixture
def server(home, monkeypatch):
    """With one shard, so that all agents share every file."""
    monkeypatch.setenv("ACR_SHARDS", "1")
    with running_server() as running:
        yield running


@pytest.fixture
def lake(server, agent, home):
    """One file in each dataset, and no replaced file left to recover from."""
    agent.send(*HISTORY["archived"], *HISTORY["receipts"])
    archive(server)
    agent.send(*HISTORY["staged"])
    server.run_steps("staged")
    agent.send(*HISTORY["landing"])
    sweep(server)
    return Lake(home)


@pytest.mark.parametrize(
    ("dataset", "accident", "way_back"),
    [
        ("landing", "truncated", "resend"),
        ("landing", "gone", "backup"),
        ("staged", "one bit", "resend"),
        ("receipts", "truncated", "backup"),
        ("receipts", "gone", "resend"),
        ("archived_summaries", "one bit", "resend"),
        ("archived_sessions", "truncated", "backup"),
        ("archived_ids", "gone", "both"),
    ],
)
def test_the_rest_goes_on_and_the_notice_stays_until_a_refill(
    server, agent, lake, dataset, accident, way_back
):
    lost = HISTORY[dataset.partition("_")[0]]
    epoch, (name,) = agent.get("storage")["epoch"], lake.names(f"{dataset}/")
    whole = lake.get(name)
    lake.put(name, damaged := ACCIDENTS[accident](whole))

    assert agent.get("storage")["epoch"] != epoch
    for _ in range(2):
        assert total(agent) == 15 - len(lost)
        assert lacking(agent)["files"] == [name]
        assert lacking(agent)["call_count"] == (None if dataset in ("landing", "staged") else len(lost))
        server.run_steps("staged", "receipts", "daily_summaries")
        sweep(server)
    assert lacking(agent, since="2025-06-01", until="2025-06-02") is None
    assert server.get("/health")["set_aside_files"] == 1
    assert damaged is None or lake.get(name) == damaged

    if way_back != "backup":
        resend(agent, *(call for part in HISTORY.values() for call in part))
        assert (total(agent), lacking(agent)) == (15, None)
        server.run_steps("staged", "receipts")
    if way_back != "resend":
        lake.put(name, whole)
        assert (total(agent), lacking(agent)) == (15, None)
    archive(server)
    sweep(server)
    assert (total(agent), lacking(agent), server.get("/health")["set_aside_files"]) == (15, None, 0)


@pytest.mark.contract
def test_a_report_and_a_run_each_get_past_a_file_that_they_are_first_to_meet(server, agent, lake):
    (landed,) = lake.names("landing/")
    backup = {landed: lake.get(landed)}
    lake.put(landed, ACCIDENTS["one bit"](backup[landed]))
    acr("pipeline", "run")
    # The run may have written the day anew, and what it replaced would make up for the loss.
    sweep(server)
    stored = min(lake.names("receipts/"))
    backup[stored] = lake.get(stored)
    lake.put(stored, None)
    # The log reads single calls. Other lenses have the day's facts, and on S3 would not look for the file.
    assert agent.get("receipts")["missing"]
    assert total(agent) == 10
    assert lacking(agent)["files"] == [landed, stored]
    assert stored in acr("sql", "select count(*) from receipts").stderr
    for name, content in backup.items():
        lake.put(name, content)
    server.run_steps("staged")
    assert (total(agent), lacking(agent)) == (15, None)


def test_new_calls_and_half_a_refill_do_not_end_the_notice(server, home):
    agent, neighbour = server.new_agent(), server.new_agent()
    start = max(now() - 1000, now() // DAY * DAY)
    agent.send(*(sent := calls("a", 4, start)))
    server.run_steps("staged", "receipts", "daily_summaries")
    sweep(server)
    lake = Lake(home)
    lake.put(*lake.names("receipts/"), b"")
    assert agent.get("storage")["missing"]["call_count"] == 4
    agent.send(*calls("later", 9, now() - 9))
    resend(agent, *sent[:3])
    assert agent.get("storage")["missing"]["call_count"] == 1
    assert neighbour.get("storage")["missing"] is None


def test_a_file_whose_inputs_are_not_yet_swept_is_made_up_from_them(server, agent, home):
    agent.send(*HISTORY["receipts"])
    server.run_steps("staged", "receipts")
    lake = Lake(home)
    lake.put(*lake.names("receipts/"), b"PAR1")
    sweep(server)
    assert (total(agent), lacking(agent)) == (4, None)


@pytest.mark.parametrize("accident", ["truncated", "gone"])
def test_every_derived_table_is_built_again(server, agent, lake, accident):
    server.run_steps()
    sweep(server)
    derived = [name for name in lake.names() if not name.startswith(("receipts/", "archived_"))]
    for name in derived:
        lake.put(name, ACCIDENTS[accident](lake.get(name)))
    assert (total(agent), lacking(agent)) == (15, None)
    server.run_steps()
    rebuilt = {name.partition("/")[0] for name in set(lake.names()) - set(derived)}
    assert rebuilt >= {name.partition("/")[0] for name in derived} >= {"daily_sessions", "system_health"}


@pytest.mark.parametrize("storage", ["fleet"], indirect=True)
def test_neither_an_outage_nor_a_bad_local_copy_is_damage(server, agent, lake, home):
    epoch = agent.get("storage")["epoch"]
    for copy in home.glob("lake-cache/*/copies/*"):
        copy.write_bytes(b"PAR1")
    assert total(agent) == 15
    for copy in home.glob("lake-cache/*/copies/*"):
        copy.unlink()
    shared(S3).kill()
    try:
        assert agent.request("GET", "friction", params={"scope": "all"}).status_code == 503
    finally:
        shared(S3).start()
    state = agent.get("storage")
    assert (state["epoch"], state["missing"], server.get("/health")["set_aside_files"]) == (epoch, None, 0)


def test_deleting_an_agent_gets_past_damage_and_leaves_nothing(server, home):
    leaving, staying, lake = server.home_agent(), server.new_agent(), Lake(home)
    for agent in (leaving, staying):
        agent.send(*HISTORY["archived"], *HISTORY["receipts"], *HISTORY["staged"])
    archive(server)
    sweep(server)
    backup = {name: lake.get(name) for name in (lake.names("receipts/")[0], *lake.names("archived_ids/"))}
    for name, content in backup.items():
        lake.put(name, content[:-9])

    acr("agent", "delete", "--yes")
    assert not (home / "identity.json").exists()
    assert leaving.id not in _everything_in(lake)
    assert (total(staying), lacking(staying)["call_count"]) == (2, 12)

    for name, content in backup.items():
        lake.put(name, content)
    server.run_steps("staged", "erasures")
    sweep(server)
    assert (total(staying), lacking(staying)) == (14, None)
    assert leaving.id not in _everything_in(lake)


def _everything_in(lake):
    """Fails on a damaged file, from which rows could still be dug."""
    return "".join(pl.read_parquet(io.BytesIO(lake.get(name))).write_ndjson() for name in lake.names())
