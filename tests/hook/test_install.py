import codecs
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from acr_hook.hosts.configuration import read_object
from acr_hook.hosts.host import hooked_names, host_named
from acr_hook.install.commands import hook_entries
from acr_hook.install.hooks import install, refresh, remove
from acr_hook.ledger.spool import segments
from acr_sdk.errors import ACRError
from tests.hook.support import T0, call, event, fire, hold_shipper, settings_of, shell, transcript, write
from tests.support.environment import run

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}
OWN_SETTINGS = {"model": "opus", "permissions": {"deny": ["Read(.env)"]}, "hooks": {"PreToolUse": [THEIRS]}}


@pytest.fixture
def path():
    return host_named("claude-code").settings_path


def test_init_status_and_remove_as_typed(home, path):
    said = run("acr-hook", "init").stdout
    assert set(settings_of()["hooks"]) == {
        *("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"),
        *("SessionStart", "SessionEnd"),
    }
    assert json.loads((home / "identity.json").read_text())["agent_id"].startswith("acr_")
    assert not (home / "server.json").exists()
    assert "142 tool calls | 4.1% of active time waiting" in said
    assert "Top sinks: platform:bash 38s (pytest 31s) · mcp:github 12s" in said
    assert "hook failed" in said
    assert "FIX" not in run("acr-hook", "status").stdout

    run("acr-hook", "remove")
    assert list(path.parent.iterdir()) == []
    assert "→ acr-hook init" in run("acr-hook", "status", code=1).stdout


@pytest.mark.parametrize("name", hooked_names())
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{}",
        json.dumps(OWN_SETTINGS).encode(),
        codecs.BOM_UTF8 + json.dumps(OWN_SETTINGS, indent="\t").replace("\n", "\r\n").encode() + b"\r\n\r\n",
        '{ "name": "Zo\\u00eb é \\ud83d", "n": 1.50, "hooks": {"SessionEnd": []} }'.encode(),
    ],
)
def test_init_keeps_the_rest_is_idempotent_and_remove_restores_every_byte(home, name, content):
    path = write(host_named(name).settings_path, content)
    install(home)
    first, before = path.read_bytes(), json.loads(content or b"{}")
    after = settings_of(name)
    assert all(after[key] == value for key, value in before.items() if key != "hooks")
    assert all(after["hooks"][key][: len(items)] == items for key, items in before.get("hooks", {}).items())
    assert first.startswith(codecs.BOM_UTF8) == content.startswith(codecs.BOM_UTF8)
    assert (b"\r\n" in first) == (b"\r\n" in content)

    assert any("already" in line for line in install(home))
    assert path.read_bytes() == first
    assert Path(f"{path}.acr-backup").read_bytes() == content
    remove(home)
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


def test_remove_after_an_edit_takes_out_only_our_entries(home, path):
    write(path, OWN_SETTINGS)
    install(home)
    edited = settings_of() | {"model": "sonnet"}
    edited["hooks"]["PostToolUse"][0]["hooks"].append({"type": "command", "command": "fmt"})
    write(path, edited)
    remove(home)
    shared_group = {"matcher": "*", "hooks": [{"type": "command", "command": "fmt"}]}
    hooks = {"PreToolUse": [THEIRS], "PostToolUse": [shared_group]}
    assert settings_of() == {**OWN_SETTINGS, "model": "sonnet", "hooks": hooks}


def test_a_symbolic_link_and_the_files_mode_survive(home, path, tmp_path):
    real = write(tmp_path / "dotfiles" / "claude.json", OWN_SETTINGS)
    real.chmod(0o640)
    path.symlink_to(real)
    with real.open("rb") as open_in_the_host:
        install(home)
        # The file was replaced whole, so a reader never saw half of it.
        assert json.load(open_in_the_host) == OWN_SETTINGS
    assert path.is_symlink() and "SessionEnd" in json.loads(real.read_text())["hooks"]
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    remove(home)
    assert path.is_symlink() and json.loads(real.read_text()) == OWN_SETTINGS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"model": "opus"', "line 1 column 17"),
        (b'{\n// mine\n"model": "opus"}', "line 2"),
        (b'{"limit": NaN}', "NaN"),
        ('{"model": "opus"}'.encode("utf-16"), "UTF-8"),
        (b"[]", "must be a JSON object"),
        (b'{"hooks": {"PreToolUse": {"Bash": "x"}}}', "a list for each event"),
    ],
)
def test_settings_that_cannot_be_parsed_are_refused_untouched(home, path, content, cause):
    write(path, content)
    for action in (install, remove):
        with pytest.raises(ACRError, match=cause) as refusal:
            action(home)
        assert str(path) in str(refusal.value)
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]


def test_init_says_what_it_did_for_each_installed_host_and_what_is_left(home):
    for name in ("codex", "cursor"):
        host_named(name).folder().mkdir()
    said = "\n".join(install(home))
    assert "Claude Code: hooks added" in said and "Cursor: hooks added" in said
    assert "Open /hooks in Codex and trust them" in said
    assert "Gemini" not in said and not host_named("gemini-cli").folder().exists()


def test_entries_have_each_hosts_shape_and_units(home):
    for name in hooked_names():
        host_named(name).folder().mkdir(exist_ok=True)
    install(home)
    assert settings_of("gemini-cli")["hooks"]["AfterTool"][0]["hooks"][0]["timeout"] == 10_000
    assert settings_of("codex")["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    assert settings_of("cursor")["version"] == 1
    assert set(settings_of("cursor")["hooks"]["postToolUse"][0]) == {"command", "timeout"}


def test_one_hosts_bad_file_does_not_stop_the_others(home, path):
    write(host_named("codex").settings_path, b"{,}")
    with pytest.raises(ACRError, match=r"(?s)Codex: .* not valid JSON.*Claude Code: hooks added"):
        install(home)
    assert "SessionEnd" in settings_of()["hooks"]


@pytest.mark.parametrize(
    "content",
    [
        b'{\n  // my theme\n  "theme": "https://x" // last\n}',
        b'{"theme": "https://x", /* my theme */ "hooks": {"AfterTool": [{"hooks": [],}, // last\r\n],},}',
        b'// my theme\n{"theme": "https://x", "hooks": { // last\n}}',
    ],
)
def test_geminis_comments_survive_init_and_remove(home, content):
    path = write(host_named("gemini-cli").settings_path, content)
    run("acr-hook", "init")
    assert "Gemini CLI hooks: Installed" in run("acr-hook", "status").stdout
    assert set(read_object(path)["hooks"]) == {"BeforeTool", "AfterTool", "SessionStart", "SessionEnd"}
    path.write_bytes(b"// added later\n" + path.read_bytes())
    run("acr-hook", "remove")
    left = path.read_bytes()
    assert all(words in left for words in (b"my theme", b"// last", b"// added later"))
    assert b"acr_hook" not in left and read_object(path)["theme"] == "https://x"


def test_a_read_only_file_stops_neither_other_hosts_nor_the_import(home, path, server):
    write(path, OWN_SETTINGS).chmod(0o444)
    host_named("codex").folder().mkdir()
    transcript(call("a", T0))
    done = run("acr", "init", code=1)
    assert f"{path} is read-only" in done.stderr and "Read 1 tool call" in done.stdout
    assert settings_of() == OWN_SETTINGS and "SessionStart" in settings_of("codex")["hooks"]
    assert not list(path.parent.glob("*backup"))


def test_a_hard_link_stays_one(home, path, tmp_path):
    before = write(path, OWN_SETTINGS).read_bytes()
    os.link(path, other := tmp_path / "dotfiles.json")
    run("acr-hook", "init")
    assert path.samefile(other) and b"acr_hook" in other.read_bytes()
    run("acr-hook", "remove")
    assert path.samefile(other) and other.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_configuration_is_read_as_people_save_it_and_damage_is_told(home, tmp_path, encoding):
    file = write(tmp_path / "mcp.json", '{"mcpServers": {"é": {"a": [",]",],},},} // x'.encode(encoding))
    assert read_object(file) == {"mcpServers": {"é": {"a": [",]"]}}}
    assert read_object(write(file, b'{"mcpServers": {,}}')) == {}
    assert "mcp.json: JSONDecodeError" in run("acr-hook", "status", code=1).stdout


def test_on_windows_claude_codes_hooks_need_no_shell(home, path):
    entries = hook_entries(host_named("claude-code"), home, platform="win32")
    (handler,) = entries["PreToolUse"]["hooks"]
    hold_shipper(home)
    payload = json.dumps(event("PreToolUse", "a")).encode()
    subprocess.run([handler["command"], *handler["args"]], input=payload, check=True)
    assert segments(home)
    write(path, {"hooks": {name: [entry] for name, entry in entries.items()}})
    assert "Claude Code hooks: Installed" in run("acr-hook", "status").stdout
    remove(home)
    assert not path.exists()


def test_a_refresh_adds_missing_events_for_this_home_only(home, path, tmp_path):
    entries = hook_entries(host_named("claude-code"), home)
    write(path, {"hooks": {"SessionStart": [entries["SessionStart"]]}})
    refresh(tmp_path)
    assert set(settings_of()["hooks"]) == {"SessionStart"}
    refresh(home)
    assert set(settings_of()["hooks"]) == set(entries)


def test_init_replaces_the_entries_of_an_earlier_installation(home, path):
    old = hook_entries(host_named("claude-code"), home, python="/gone/bin/python")
    write(path, {"hooks": {name: [entry] for name, entry in old.items()}})
    install(home)
    assert "/gone" not in path.read_text()
    assert [len(entries) for entries in settings_of()["hooks"].values()] == [1] * 6


def test_paths_with_spaces_and_quotes_work_without_acr_home_in_the_hosts_environment(tmp_path, monkeypatch):
    home = tmp_path / "Zoë's $data (1)"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "my claude"))
    monkeypatch.delenv("ACR_HOME")
    install(home)
    hold_shipper(home)
    fire(event("PreToolUse", "a"))
    assert b'"tool":"Bash"' in segments(home)[0].read_bytes()


def test_entries_without_a_home_use_the_one_that_the_commands_use(monkeypatch):
    from acr_sdk.delivery.home import acr_home

    monkeypatch.delenv("ACR_HOME")
    home = acr_home()
    assert home.is_relative_to(os.environ["HOME"])
    hold_shipper(home)
    shell(
        hook_entries(host_named("claude-code"), None)["PreToolUse"]["hooks"][0]["command"],
        event("PreToolUse", "a"),
    )
    assert len(segments(home)) == 1


def test_hosts_that_use_powershell_on_windows_get_its_quoting():
    entries = hook_entries(host_named("cursor"), None, python=r"C:\O'Neil\python.exe", platform="win32")
    assert entries["postToolUse"]["command"].startswith("& 'C:/O''Neil/python.exe' '-I' '-S'")


def test_a_mistyped_command_never_exits_2():
    assert "invalid choice" in run("acr-hook", "pre", code=1).stderr
    done = shell(f"{sys.executable} -m acr_hook event no-such-host", event("PreToolUse", "a"))
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
