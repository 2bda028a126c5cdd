import sys

import pytest

from acr_hook import cli
from acr_hook.hosts.host import host_named
from acr_hook.install.diagnosis import findings
from acr_hook.install.hooks import install, remove
from acr_hook.ledger.settings import edit_settings
from acr_hook.ledger.spool import append_receipt
from acr_hook.percall import files
from acr_hook.shipping import background
from acr_hook.shipping.shipper import flush
from acr_sdk.delivery.connection import Connection
from tests.hook.support import call, event, fire, hook_saw, settings_of, transcript, write
from tests.support.receipts import DAY, HOUR, MINUTE, now, receipt

pytestmark = pytest.mark.usefixtures("installed")


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def path():
    return host_named("claude-code").settings_path


def broken(home):
    """The one thing that is wrong, with its fix."""
    (finding,) = [finding for finding in findings(home) if not finding.ok]
    return f"{finding.name}: {finding.detail} → {finding.fix}"


def is_healthy(home):
    return all(finding.ok for finding in findings(home))


def test_hooks_that_were_removed(home, path):
    fire(event("PreToolUse", "a"))
    assert is_healthy(home)
    some = settings_of()
    del some["hooks"]["PostToolUseFailure"]
    write(path, some)
    assert broken(home).endswith(": PostToolUseFailure. → acr-hook init")
    write(path, {})
    assert broken(home) == f"Claude Code hooks: Removed from {path}. → acr-hook init"
    install(home)
    assert is_healthy(home)


def test_only_events_after_a_removal_are_taken_for_a_plugins(home):
    hook_saw(home, event("PreToolUse", "a"), now() - MINUTE)
    remove(home)
    assert "Not in" in broken(home)
    hook_saw(home, event("PreToolUse", "b"), now() + 1)
    assert is_healthy(home)


def test_hooks_that_are_disabled(home, path, tmp_path):
    write(path, {**settings_of(), "disableAllHooks": True})
    assert "Switched off: disableAllHooks is true" in broken(home)
    own = write(tmp_path / ".claude" / "settings.local.json", {"disableAllHooks": False})
    assert is_healthy(home)
    write(own, {"disableAllHooks": True})
    assert str(own) in broken(home)


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("codex", "config.toml", b"[features]\nhooks = false"),
        ("gemini-cli", "settings.json", b'{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_hooks_that_another_host_disables(home, name, file, content):
    write(host_named(name).folder() / file, content)
    assert "They will not run while" in "".join(install(home))
    assert f"{host_named(name).title} hooks: Switched off" in broken(home)


def test_a_moved_interpreter(home, path):
    path.write_text(path.read_text().replace(sys.executable, "/gone/python"))
    assert broken(home).endswith("They run /gone/python, which has moved or is gone. → acr-hook init")
    install(home)
    assert is_healthy(home)


def test_capture_that_has_gone_silent_is_told_from_a_quiet_day(home):
    with edit_settings(home) as settings:
        settings.installed_ms["claude-code"] = now() - DAY
    transcript(call("a", now() - 5 * HOUR))
    hook_saw(home, event("PostToolUse", "a"), now() - 5 * HOUR)
    assert is_healthy(home)
    transcript([*call("a", now() - 5 * HOUR), *call("b", now() - HOUR)])
    assert "Capture has gone silent" in broken(home) and "`acr import` recovers" in broken(home)


def test_a_spool_that_the_server_does_not_take(home, server, offline, monkeypatch):
    hook_saw(home, event("PostToolUse", "a"), now())
    background.ship(home)
    assert "It does not drain" in broken(home) and offline in broken(home)
    monkeypatch.delenv("ACR_API_URL")
    flush(Connection())
    assert is_healthy(home)


def test_a_spool_that_shippers_come_and_go_without_sending(home):
    hook_saw(home, event("PostToolUse", "a"), now() - HOUR)
    assert is_healthy(home)
    (home / files.SHIPPER_STAMP_NAME).write_text(str(now()))
    assert "It does not drain: 1 record waiting" in broken(home) and broken(home).endswith("→ acr flush")


def test_a_receipt_that_was_set_aside(home, server):
    append_receipt(home, receipt(status="fine"))
    flush(Connection())
    assert "interaction.status" in broken(home)


def test_a_hooks_fault(home):
    files.note_fault(str(home), "recording a call", OSError(28, "No space left on device"))
    assert "while recording a call: No space left on device" in broken(home)


def test_a_pause_and_damaged_files(home, path):
    cli.main(["pause"])
    assert broken(home).endswith("→ acr-hook resume")
    cli.main(["resume"])
    path.write_text("{,}")
    assert "not valid JSON" in broken(home)
    (home / "capture.json").write_text("{,}")
    assert "capture.json" in broken(home)
