"""This release opens what every earlier one stored. `scripts/fixtures.py` says what is in the fixtures.

Commands run in this process, so that its clock can be set.
"""

import json
import re
import sqlite3
import tarfile
import time
from contextlib import closing

import pyarrow.parquet
import pytest

from acr_cli.main import main as acr
from acr_hook.ledger import database
from acr_hook.main import main as acr_hook
from acr_hook.percall import files, policy
from acr_mcp.tools import composition
from acr_residue.main import main as acr_residue
from acr_residue.storage import store
from acr_sdk import ACRClient, ACRError
from acr_sdk.delivery import identity, journal, local_server
from acr_warehouse.catalog.migrate import REVISION
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.environment import ROOT
from tests.support.receipts import at_utc, receipt
from tests.support.server import running_server

FIXTURES = ROOT / "tests/release/fixtures"
YEAR_SECONDS = 365 * 86_400
# Archived, in `receipts`, landed, in the ledger, in the spool, and left unsent by an SDK.
CALLS = {"2025-03-01": 1, "2025-06-02": 2, "2025-06-03": 3, "2025-06-04": 4, "2025-06-05": 5, "2025-06-06": 6}


def unpack(archive, folder):
    with tarfile.open(archive) as tar:
        for entry in tar:
            (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.name).write_bytes(tar.extractfile(entry).read())
    return folder


@pytest.fixture(params=sorted(FIXTURES.glob("home-*")), ids=lambda path: path.name)
def old_home(request, home):
    return unpack(request.param, home)


@pytest.fixture(params=sorted(FIXTURES.glob("residue-*")), ids=lambda path: path.name)
def old_store(request, home):
    return unpack(request.param, home / "residue")


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(seconds):
        offset = seconds - time.monotonic()
        monkeypatch.setattr(time, "time", lambda: time.monotonic() + offset)
        monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))

    return set_to


@pytest.fixture
def printed(capsys):
    def run(main, *arguments, code=0):
        assert main(list(arguments)) == code, capsys.readouterr()
        out, err = capsys.readouterr()
        return err if code == 1 else out

    return run


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


def calls_by_day(client):
    days = client.get_activity(scope="all")["days"]
    return {day["day"]: day["interaction_count"] for day in days if day["interaction_count"]}


@pytest.mark.parametrize("age_seconds", [60, 10 * YEAR_SECONDS], ids=["at once", "ten years on"])
def test_an_old_home_opens_with_every_call(old_home, set_clock, printed, age_seconds):
    [(written_ms,)] = execute(old_home / "ledger.db", "select max(stored_ms) from sessions")
    set_clock(written_ms / 1000 + age_seconds)
    agent_id = json.loads((old_home / "identity.json").read_bytes())["agent_id"]
    assert "deploy.sh" in printed(acr_hook, "programs")
    assert "5 tool calls" in printed(acr, "card")
    with running_server() as server, ACRClient() as client:
        printed(acr, "flush")
        assert calls_by_day(client) == CALLS
        assert client.agent_id == agent_id
        assert run_sql(server.warehouse, "select sum(call_count) from archived_summaries").item() == 1
        assert "github" in json.dumps(client.get_compositions())
        for lens in LENSES.keys() - {"target"}:
            assert client.get_lens(None, lens)["state"] in ("real", "insufficient")

        # The archive still knows its ids, and every step can carry on from the old tables.
        at = at_utc("2025-03-01T10:00")
        client.submit_receipt(receipt(at=at, duration_ms=1000, receipt_id=f"at-{at}"))
        server.run_steps(*(step.name for step in STEPS))
        assert calls_by_day(client) == CALLS
        summary = client.get_friction_report(scope="all")["summary"]
        assert (summary["total_interactions"], summary["total_wait_time_ms"]) == (21, 21_000)

        (named,) = (json.loads(path.read_bytes()) for path in (old_home / "agents").glob("*.json"))
        assert (
            client.register(public_key="a-second-agent-of-the-same-home-0")["agent_id"] == named["agent_id"]
        )


def test_an_old_home_names_no_machine(old_home):
    for path in filter(lambda path: path.is_file(), old_home.rglob("*")):
        is_table = path.suffix == ".parquet"
        content = (
            str(pyarrow.parquet.read_table(path).to_pydict()).encode() if is_table else path.read_bytes()
        )
        assert not re.search(rb"/(tmp|var|home|root|work|Users)/|[A-Z]:\\+Users", content), path


@pytest.mark.parametrize("name", ["identity.json", "capture.json"])
def test_a_newer_file_is_refused_untouched(old_home, printed, name):
    (old_home / name).write_text(newer := '{"format": 999}')
    assert "Upgrade ACR" in printed(acr_hook, "init", code=1)
    assert (old_home / name).read_text() == newer


def test_a_newer_ledger_or_catalog_is_refused(old_home, printed):
    execute(old_home / "ledger.db", "pragma user_version = 999")
    assert "Upgrade ACR" in printed(acr, "card", code=1)
    execute(old_home / "catalog.db", "update alembic_version set version_num = '999'")
    with pytest.raises(ACRError, match="Upgrade ACR"):
        Warehouse()


def test_an_old_residue_store_opens_at_any_age(old_store, set_clock, printed):
    headers = [json.loads(path.read_bytes().partition(b"\n")[0]) for path in old_store.glob("records/*.rec")]
    written = max(header["created_at"] for header in headers)
    set_clock(written + 60)
    (session, run) = (line.split() for line in printed(acr_residue, "list").splitlines())
    assert (session[3], run[3]) == ("open", "retained")
    printed(acr_residue, "session", "end", "--session", "unfinished")
    assert "ended" in printed(acr_residue, "list")

    set_clock(written + 10 * YEAR_SECONDS)
    assert printed(acr_residue, "list").split() == run
    report = printed(acr_residue, "show", run[0])
    assert "left.txt" in report
    assert "debug.log" in report

    (old_store / "format.json").write_text('{"version": 999}')
    assert "upgrade acr-residue" in printed(acr_residue, "list", code=1)


def test_the_manual_gives_each_formats_version_and_the_newest_has_a_fixture(tmp_path):
    section = (ROOT / "docs/releasing.md").read_text("utf-8").partition("### Stored formats")[2]
    rows = re.findall(r"^\| (.+?) \| (\d+) \|", section, re.M)
    stated = {name: int(version) for names, version in rows for name in re.findall(r"`(.+?)`", names)}
    assert stated == {
        "identity.json": identity.FORMAT,
        "agents/*.json": identity.FORMAT,
        "capture.json": policy.SETTINGS_FORMAT,
        "mcp.json": composition.SETTINGS_FORMAT,
        "spool/": files.SPOOL_FORMAT,
        "ledger.db": database.FORMAT,
        "unsent/": int(re.search(r"\d+", journal.SUFFIX)[0]),
        "catalog.db": REVISION,
        "server.json": local_server.FORMAT,
        "residue/": store.FORMAT_VERSION,
    }

    def newest(kind):
        archives = FIXTURES.glob(f"{kind}-*")
        return unpack(
            max(archives, key=lambda one: [*map(int, re.findall(r"\d+", one.name))]), tmp_path / kind
        )

    home = newest("home")
    kept = {
        name: json.loads(next(home.glob(name)).read_bytes())["format"]
        for name in ("identity.json", "agents/*.json", "capture.json", "mcp.json")
    }
    kept |= {
        "spool/": json.loads(next(home.glob("spool/*")).read_bytes().strip().splitlines()[0])["v"],
        "ledger.db": execute(home / "ledger.db", "pragma user_version")[0][0],
        "unsent/": int(next(home.glob("unsent/*/*")).suffixes[0].removeprefix(".v")),
        "catalog.db": int(execute(home / "catalog.db", "select * from alembic_version")[0][0]),
        "residue/": json.loads((newest("residue") / "format.json").read_bytes())["version"],
    }
    assert kept.items() <= stated.items(), "A format has changed: run `python -m scripts.fixtures`."
