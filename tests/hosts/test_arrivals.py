"""Sessions of hosts without hooks arrive by themselves, and only those that the user would want."""

import json
import sqlite3
from contextlib import closing

import pytest

from acr_hook.history.arrivals import read_arrivals
from acr_hook.history.upgrade import read_again
from acr_hook.hosts.host import host_named
from acr_hook.install.hooks import install, remove
from acr_hook.install.notifiers import notifier_of
from acr_hook.ledger import database
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.settings import edit_settings
from acr_hook.percall.files import SHIPPER_STAMP_NAME, now_ms
from acr_sdk.delivery.connection import Connection
from tests.hook.support import friction, run_import, shell, wait_for_shippers, write
from tests.hosts.contract import VERSION, builder, two_steps
from tests.support.environment import acr, program, wait_until

some_hosts = pytest.mark.parametrize("name", ["opencode", "pi"])


def arrived(home):
    with open_ledger(home) as db:
        read_arrivals(home, db)
        return db.execute("SELECT coalesce(sum(call_count), 0) FROM sessions").fetchone()[0]


@some_hosts
def test_a_declined_history_stays_out_even_of_an_upgrade_until_it_is_imported(home, server, name):
    save = builder(name).save
    save(two_steps())
    assert arrived(home) == 0
    install(home)
    save(two_steps(now_ms()))
    assert arrived(home) == 2
    with open_ledger(home) as db:
        db.execute("UPDATE transcripts SET reader_version = 0")
        read_again(home, db)
    assert arrived(home) == 2
    assert run_import().new_calls == 2


@some_hosts
def test_nothing_arrives_from_a_pause_or_after_removal(home, name):
    save = builder(name).save
    install(home)
    with edit_settings(home) as settings:
        settings.pauses.append((now_ms(), later := now_ms() + 60_000))
    save(two_steps(now_ms()))
    save(two_steps(later))
    assert arrived(home) == 2
    remove(home)
    save(two_steps(later))
    assert arrived(home) == 2


def test_reports_the_card_and_the_doctor_need_no_import(home, server):
    save = builder("opencode").save
    save(two_steps())
    assert "Read 2 tool calls" in acr("init").stdout
    save(two_steps(now_ms()).then())
    assert "3 tool calls" in acr("card").stdout
    save(two_steps().then(is_strange=True))
    assert f"1 tool record of opencode {VERSION} not understood" in acr("report", "coverage").stdout
    assert friction()["summary"]["total_interactions"] == 7
    assert f"1 tool record of OpenCode {VERSION}" in acr("doctor", code=1).stdout


def test_the_next_release_reads_again_what_this_one_did_not_understand(home, monkeypatch):
    from acr_hook.hosts.opencode import calls

    install(home)
    builder("opencode").save(two_steps(now_ms()).then(is_strange=True))
    assert arrived(home) == 2
    with open_ledger(home) as db:
        assert not database.is_upgrade_due(db)
        monkeypatch.setattr(database, "__version__", "99")
        monkeypatch.setattr(calls, "STATUSES", (*calls.STATUSES, "quantum"))
        assert database.is_upgrade_due(db)
        read_again(home, db)
        assert (database.unknown_records(db), database.is_upgrade_due(db)) == ([], False)
    assert arrived(home) == 3


def test_a_damaged_database_stops_no_other_host(home):
    install(home)
    builder("pi").save(two_steps(now_ms()))
    path = builder("opencode").save(two_steps(now_ms()))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as db:
        db.execute("SELECT * FROM part").fetchall()
    assert arrived(home) == 2


CALLERS = {
    "pi": "plugin({ on: (name, run) => name === 'agent_end' && run({}, { cwd }) })",
    "opencode": "await plugin.server({ directory: cwd })",
}


@pytest.mark.parametrize(
    ("name", "settings", "key"),
    [
        ("copilot-cli", ".mcp.json", "mcpServers"),
        ("opencode", "opencode.json", "mcp"),
        ("pi", ".pi/mcp.json", "mcpServers"),
    ],
)
def test_the_hosts_hook_or_plugin_sends_a_session_and_its_composition(
    home, server, tmp_path, name, settings, key
):
    builder(name).save(two_steps())
    install(home)
    write(tmp_path / settings, {key: {"linear": {}}})
    builder(name).save(two_steps(now_ms()))
    notifier = notifier_of(host_named(name), home)
    if name == "copilot-cli":
        (hook,) = json.loads(notifier.path.read_text())["hooks"]["sessionEnd"]
        done = shell(hook["bash"], {"cwd": str(tmp_path)})
    else:
        write(tmp_path / "plugin.mjs", notifier.path.read_bytes())
        script = f"import plugin from './plugin.mjs'; const cwd = process.cwd(); {CALLERS[name]}"
        done = shell(f"cd {tmp_path} && {program('node')} --input-type=module", script.encode())
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    wait_until((home / SHIPPER_STAMP_NAME).exists)
    wait_until(lambda: "linear" in str(Connection().agent_request("GET", "composition-diff")))
    wait_for_shippers(home)
    assert Connection().agent_request("GET", "friction", query={"scope": "all"})["state"] == "real"
    remove(home)
    assert not notifier.path.exists()
