import csv
import io
import json
import os
import socket

import polars as pl
import pytest

from acr_warehouse.catalog.jobs.heartbeats import Heartbeat, write_heartbeat
from tests.support.environment import acr
from tests.support.receipts import HOUR, at_utc, now, receipt, turn


def test_a_new_user_is_told_what_to_do(server):
    assert "No calls are recorded yet" in acr("init").stdout
    assert "Not enough data. No calls in this window" in acr("report").stdout


def test_the_next_step_reaches_an_old_history(server):
    server.home_agent().send(receipt(at=now() - 40 * 24 * HOUR))
    assert "`acr report advice --scope all`" in acr("init").stdout
    server.home_agent().send(receipt())
    assert "`acr report advice`" in acr("init").stdout


BAD_INPUT = [
    (["report", "fiction"], "friction"),
    (["report", "--scope", "year"], "Valid: session, day"),
    (["report", "--tz", "Mars/Olympus"], "IANA"),
    (["report", "--since", "last week"], "Cannot read since"),
    (["report", "--param", "status"], "NAME=VALUE"),
    (["report", "--since", "2025-01-01", "--scope", "day"], "scope and since each set the window"),
    (["report", "--sort", "calls", "--json"], "--sort alone"),
    (["import", "no-such-folder"], "no such file"),
    (["sql", "from nothing"], "Tables: "),
    (["agent", "delete"], "--yes"),
]


def test_bad_input_names_its_cause(server):
    for arguments, said in BAD_INPUT:
        error = acr(*arguments, code=1, input="").stderr
        assert said in error, arguments
        assert "Traceback" not in error


def test_dates_are_in_the_machines_zone(server):
    server.home_agent().send(receipt(at=at_utc("2026-03-02T03:00")))
    day = ("report", "--json", "--since", "2026-03-01", "--until", "2026-03-01")
    assert (
        json.loads(acr(*day, env={"TZ": "America/Los_Angeles"}).stdout)["summary"]["total_interactions"] == 1
    )
    assert json.loads(acr(*day).stdout)["state"] == "insufficient"


def test_users_text_stays_text(server, tmp_path):
    server.home_agent().send(receipt(operation="\x1b[2Jwipe", label="=1+1"))
    assert "\x1b" not in acr("report", "--split", "label").stdout
    assert acr("sql", "select label from receipts", "--format", "csv").stdout == "label\n'=1+1\n"
    acr("export", tmp_path, "--format", "csv")
    assert next(csv.DictReader(io.StringIO((tmp_path / "receipts.csv").read_text())))["label"] == "'=1+1"


@pytest.mark.parametrize(
    ("kind", "read"), [("parquet", pl.read_parquet), ("csv", pl.read_csv), ("jsonl", pl.read_ndjson)]
)
def test_export_holds_the_agents_own_rows(server, agent, tmp_path, kind, read):
    start = now() - HOUR
    server.home_agent().send(
        receipt("mcp:a", at=start), receipt("mcp:b", at=start + 1), turns=[turn(start, 5)]
    )
    agent.send(receipt("mcp:somebody-elses"))
    acr("export", tmp_path, "--format", kind)
    assert read(tmp_path / f"receipts.{kind}")["target_system_id"].to_list() == ["mcp:a", "mcp:b"]
    assert read(tmp_path / f"turns.{kind}")["response_timestamp_ms"].to_list() == [start + 5]
    assert "--force" in acr("export", tmp_path, "--format", kind, code=1).stderr


def test_export_names_a_missing_file_and_is_not_told_to_wait(server, home, tmp_path):
    own = server.home_agent()
    own.send(receipt())
    next((home / "lake").rglob("*.parquet")).unlink()
    assert "Retry-After" not in own.request("GET", "export").headers
    assert "is missing" in acr("export", tmp_path).stderr


def test_rotating_ends_the_old_key(server):
    before = server.home_agent()
    before.send(receipt())
    acr("agent", "rotate-key")
    assert before.request("GET", "friction").status_code == 401
    assert before.request("POST", "/api/v1/receipts", json=receipt()).status_code == 401
    settings = dict(line.split("=") for line in acr("agent", "env").stdout.split())
    assert settings["ACR_AGENT_ID"] == before.id
    assert json.loads(acr("report", "--json", env=settings).stdout)["summary"]["total_interactions"] == 1


def test_deleting_leaves_nothing_on_a_laptop(server, agent, home):
    own = server.home_agent()
    own.send(receipt("mcp:mine-alone"))
    agent.send(receipt("mcp:theirs"))
    server.run_steps()
    own.send(receipt("mcp:mine-alone"))
    acr("agent", "delete", "--yes")
    stored = "".join(pl.read_parquet(path).write_ndjson() for path in home.rglob("*.parquet"))
    assert "mcp:theirs" in stored
    assert "mine-alone" not in stored
    assert server.home_agent().id != own.id


def broken(env=None):
    found = json.loads(acr("doctor", "--json", code=None, env=env).stdout)
    return {finding["name"]: finding for finding in found if not finding["ok"]}


def test_doctor_finds_a_stale_pipeline_and_its_fix_works(server):
    acr("init")
    assert broken() == {}
    long_ago = now() - 24 * HOUR
    with server.warehouse.catalog.write() as connection:
        write_heartbeat(connection, Heartbeat("receipts", 15, long_ago, long_ago, 0, None))
    assert "`acr pipeline run --due`" in broken()["Pipeline"]["fix"]
    acr("pipeline", "run", "--due")
    acr("doctor")


def test_doctor_finds_a_missing_file(server, home):
    acr("init")
    server.home_agent().send(receipt())
    next((home / "lake").rglob("*.parquet")).unlink()
    assert "is missing" in broken()["Recovery"]["detail"]


def test_doctor_finds_a_taken_port_and_the_server_moves(home):
    acr("init")
    acr("stop")
    port = int(json.loads((home / "server.json").read_text())["url"].rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)):
        assert list(broken()) == ["Port"]
        assert broken() == {}


def test_doctor_finds_a_mix_of_packages_and_an_unreachable_server(tmp_path):
    (tmp_path / "acr_sdk-0.1.0.dist-info").mkdir()
    (tmp_path / "acr_sdk-0.1.0.dist-info" / "METADATA").write_text("Name: acr-sdk\nVersion: 0.1.0\n")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        found = broken({"PYTHONPATH": os.fspath(tmp_path), "ACR_API_URL": url})
    assert "Uninstall acr-sdk" in found["Installation"]["fix"]
    assert "Cannot reach" in found["Server"]["detail"]


def test_sql_gives_intervals_infinities_and_only_real_tables(server):
    query = """select interval 90 second as "a ""b", ['inf'::double, 1] as c"""
    assert acr("sql", query, "--format", "json").stdout.split() == (
        ["[", "{", '"a', '\\"b":', '"00:01:30",', '"c":', "[", "null,", "1.0", "]", "}", "]"]
    )
    names = acr("sql", "show tables;", "--format", "csv").stdout.split()
    assert "receipts" in names and "stored_rows" not in names
