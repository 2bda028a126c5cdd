"""Runs under a wrong clock, and runs that are killed."""

import sqlite3
import subprocess
from contextlib import closing, suppress

from acr_warehouse.retention import believed_time
from tests.recovery.support import Lake, calls, total
from tests.support.environment import SCRIPTS, acr, wait_until
from tests.support.receipts import DAY, HOUR, now

_CLOCK = """\
import time
seconds, nanoseconds = time.time, time.time_ns
time.time = lambda: seconds() + {days} * 86400
time.time_ns = lambda: nanoseconds() + {days} * 86400 * 10**9
"""


def ahead(folder, days):
    (folder / str(days)).mkdir()
    (folder / str(days) / "sitecustomize.py").write_text(_CLOCK.format(days=days))
    return {"PYTHONPATH": str(folder / str(days))}


def test_a_clock_a_year_ahead_removes_nothing_and_holds_up_nothing(server, agent, home, tmp_path):
    agent.send(*calls("today", 3, now() - HOUR))
    assert server.get("/health")["status"] == "pending"
    lake = Lake(home)
    landed = lake.names("landing/")
    for days in (365, 366):
        acr("pipeline", "run", "--due", env=ahead(tmp_path, days))
    assert (lake.names("archived_"), lake.names("landing/")) == ([], landed)
    assert (len(agent.get("receipts", scope="all")["receipts"]), agent.get("")["status"]) == (3, "active")
    assert server.get("/health")["status"] == "pending"

    agent.send(*calls("later", 1, now() - HOUR))
    assert "receipts" in acr("pipeline", "run", "--due").stdout
    assert (server.get("/health")["status"], total(agent)) == ("ok", 4)
    server.run_steps("sweep", now=now() + HOUR)
    assert lake.names("landing/") == []


def test_a_leap_is_believed_once_the_clock_has_kept_to_it_for_a_week(server, agent, monkeypatch):
    start = now()

    def believed_day(day):
        monkeypatch.setattr(believed_time, "now_ms", lambda: start + day * DAY)
        return (believed_time.believed_now(server.warehouse) - start) // DAY

    assert [believed_day(day) for day in (0, 9, 365, 365, 700, 10)] == [0, 9, 9, 9, 9, 10]
    assert [believed_day(day) for day in range(100, 109)] == [10] * 7 + [107, 108]


def test_neither_a_killed_run_nor_damaged_records_of_runs_hold_up_the_next(server, agent, home):
    def statuses():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{home}/dagster/history/runs.db?mode=ro", uri=True)) as runs,
        ):
            return [status for (status,) in runs.execute("select status from runs order by id")]

    agent.send(*calls("a", 1, now() - HOUR))
    (home / "dagster/history").mkdir(parents=True)
    (home / "dagster/history/runs.db").write_bytes(b"no database" * 100)
    with subprocess.Popen([SCRIPTS / "acr", "pipeline", "run"]) as run:
        wait_until(lambda: statuses() == ["STARTED"])
        run.kill()
    acr("pipeline", "backfill")
    # Staging is a run of its own, if the kill came before it was done.
    assert statuses() in (["FAILURE", "SUCCESS"], ["FAILURE", "SUCCESS", "SUCCESS"])
