import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from acr_warehouse.catalog.migrate import REVISION, SCRIPTS, full_metadata
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.environment import acr


def test_the_known_revision_is_the_last_script():
    config = Config()
    config.set_main_option("script_location", SCRIPTS)
    assert ScriptDirectory.from_config(config).get_heads() == [str(REVISION)]


@pytest.mark.contract
def test_the_migrations_build_the_declared_tables():
    with closing(Warehouse()) as warehouse, warehouse.catalog.read() as connection:
        missing = produce_migrations(MigrationContext.configure(connection), full_metadata()).upgrade_ops
    assert missing.is_empty(), f"Add a script to migrations/versions with:\n{render_python_code(missing)}"


@pytest.mark.contract
def test_processes_that_start_together_share_one_new_catalog(storage, tmp_path, monkeypatch):
    opening = (
        "from acr_warehouse.storage.warehouse import Warehouse; input(); print(Warehouse().live_files())"
    )
    processes = []
    for number in range(3):
        if storage:
            monkeypatch.setenv("ACR_HOME", str(tmp_path / f"replica-{number}"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        processes.append(subprocess.Popen([sys.executable, "-c", opening], text=True, **pipes))
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.communicate()[0] for process in processes] == ["[]\n"] * 3


def test_a_catalog_of_a_newer_release_is_refused_and_left_alone():
    version = sa.text("select version_num from alembic_version")
    with closing(Warehouse()) as warehouse:
        with warehouse.catalog.write() as connection:
            connection.execute(sa.text(f"update alembic_version set version_num = '{REVISION + 1}'"))
        for command in (["sql", "select 1"], ["report"]):
            assert "written by a newer ACR" in acr(*command, code=1).stderr
        with warehouse.catalog.read() as connection:
            assert connection.scalar(version) == str(REVISION + 1)
