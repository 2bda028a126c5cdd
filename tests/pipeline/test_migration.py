"""What 0.1.0 stored, in a home or in S3 and Postgres, comes through a migration that is killed half-way."""

import json
import os
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from acr_warehouse.catalog.database import Catalog
from acr_warehouse.catalog.migrate import SCRIPTS
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.settings import Settings
from acr_warehouse.storage.lake import open_lake
from tests.support.environment import ROOT
from tests.support.server import Agent, running_server

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and SIGKILL")
# Archived, in `receipts`, and landed, each of 1 s: see `scripts/fixtures.py`.
CALLS = {"2025-03-01": 1, "2025-06-02": 2, "2025-06-03": 3}


def move_to_fleet(old_home, settings):
    """0.1.0 wrote the same files and rows to a fleet as to a home, under the first revision's schema."""
    lake, catalog = open_lake(settings), Catalog(settings)
    for path in (old_home / "lake").rglob("*.parquet"):
        lake.put(path.relative_to(old_home / "lake").as_posix(), path.read_bytes())
    old, tables = sa.create_engine(f"sqlite:///{old_home}/catalog.db", poolclass=sa.NullPool), sa.MetaData()
    tables.reflect(old)
    with catalog.write() as target, old.connect() as source:
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", SCRIPTS)
        command.upgrade(config, "1")
        for table in tables.sorted_tables:
            if table.name != "alembic_version" and (rows := source.execute(table.select()).mappings().all()):
                target.execute(table.insert(), [*map(dict, rows)])
    catalog.engine.dispose()


@pytest.mark.contract
def test_a_killed_migration_loses_nothing(home, storage, tmp_path):
    old_home = tmp_path if storage else home
    with closing(tarfile.open(ROOT / "tests/release/fixtures/home-0.1.0.tar.gz")) as fixture:
        fixture.extractall(old_home, filter="data")
    if storage:
        move_to_fleet(old_home, Settings.from_environment())

    program = [sys.executable, Path(__file__).with_name("migrator.py")]
    done = subprocess.run(program, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    killed_after = json.loads(done.stdout)
    assert killed_after[0].startswith(("CREATE", "ALTER"))
    assert any("files" in statement for statement in killed_after)

    identity = json.loads((old_home / "identity.json").read_bytes())
    with running_server() as server:
        agent = Agent(server.http, identity["agent_id"], identity["api_key"])
        days = agent.get("activity", scope="all")["days"]
        assert {day["day"]: day["interaction_count"] for day in days if day["interaction_count"]} == CALLS
        summary = agent.get("friction", scope="all")["summary"]
        assert (summary["total_interactions"], summary["total_wait_time_ms"]) == (6, 6000)
        assert "github" in json.dumps(agent.get("compositions"))
        assert server.get("/health")["set_aside_files"] == 0
        assert not server.warehouse.live_files("landing", "staged")
        assert run_sql(server.warehouse, "select count(*) from receipts").item() == 5
        assert run_sql(server.warehouse, "select sum(call_count) from archived_summaries").item() == 1
