import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from acr_warehouse.settings import Settings
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.environment import SCRIPTS, acr, wait_until
from tests.support.receipts import DAY, HOUR, MINUTE, now, receipt
from tests.support.server import running_server

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")


def tables(home):
    with closing(Warehouse(Settings(home))) as warehouse:
        found = {}
        for file in warehouse.live_files():
            rows = warehouse.read([file]).with_columns(pl.selectors.float().round(6))
            found.setdefault(file.dataset, []).extend(rows.write_ndjson().splitlines())
    with closing(sqlite3.connect(home / "catalog.db")) as catalog:
        found["notifications"] = catalog.execute(
            "select agent_id, title, message from notifications"
        ).fetchall()
    return {name: sorted(rows) for name, rows in found.items()}


def test_killing_every_step_changes_no_table(home, tmp_path, monkeypatch):
    monkeypatch.setenv("ACR_SHARDS", "2")
    then = now()
    with running_server() as server:
        for number in range(7):
            agent = server.new_agent()
            agent.declare(mcps=["github"])
            calls = [
                receipt(
                    at=then - age - n * MINUTE,
                    duration_ms=50 + n + number,
                    anomaly_flagged=n < 3,
                    receipt_id=f"{number}-{age}-{n}",
                    session_id=f"{number}-{age}",
                )
                for age in (HOUR, 2 * DAY, 100 * DAY, 101 * DAY)
                for n in range(12)
            ]
            agent.send(*calls)
            agent.send(*calls[::2])
        agent.request("DELETE", "")
    with closing(sqlite3.connect(home / "catalog.db")) as catalog:
        catalog.execute("pragma wal_checkpoint(truncate)")
    troubled = shutil.copytree(home, tmp_path / "troubled")
    # Old receipts are folded only once they have been here for a while.
    patient = "import runpy, acr_warehouse.retention.archive as a; a.LATE_ARRIVAL_DAYS = 0; "
    program = f"{patient}runpy.run_path({str(Path(__file__).with_name('killer.py'))!r}, run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", program, home, troubled, str(now())],
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    kills = json.loads(done.stdout)
    assert sum(kills.values()) >= len(kills)
    calm = tables(home)
    assert (len(calm["receipts"]), len(calm["archived_ids"]), len(calm["notifications"])) == (
        6 * 24,
        6 * 24,
        6,
    )
    assert tables(troubled) == calm


def test_a_killed_dagster_run_does_not_stand_in_the_next_ones_way(server, agent):
    agent.send(*(receipt(at=now() - day * DAY) for day in range(1, 21)))
    with subprocess.Popen([SCRIPTS / "acr", "pipeline", "run"], stdout=subprocess.DEVNULL) as run:
        wait_until(lambda: server.warehouse.live_files("receipts"))
        run.kill()
    acr("pipeline", "run")
    assert sum(file.row_count for file in server.warehouse.live_files("receipts")) == 20
    assert server.table("daily_summaries")["call_count"].sum() == 20
