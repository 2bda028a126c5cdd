import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from acr_hook import cli
from acr_hook.hosts.host import host_named
from acr_hook.install.commands import hook_entries
from acr_hook.ledger import spool
from acr_hook.percall import files
from acr_hook.shipping.shipper import flush
from acr_sdk.delivery.connection import Connection
from tests.hook.support import (
    CWD,
    SECRET,
    T0,
    call,
    event,
    files_holding,
    fire,
    friction,
    hook_saw,
    hooked_call,
    installed_command,
    operations,
    outcomes,
    run_import,
    shell,
    targets,
    transcript,
    write,
)
from tests.support.environment import SCRIPTS, wait_until
from tests.support.receipts import now

pytestmark = pytest.mark.usefixtures("installed")


def spooled(home):
    return [
        json.loads(line)
        for segment in spool.segments(home)
        for line in segment.read_bytes().splitlines()
        if line
    ]


def assert_silent(done):
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def bare_command():
    """Without the shell's `|| true`, which Windows hosts do not get."""
    return installed_command("PreToolUse").partition(" 2>")[0]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\n",
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe\0",
        b"[" * 100_000,
        b'{"tool_name": 5, "hook_event_name": []}',
    ],
    ids=range(8),
)
def test_bad_input_is_silent_and_records_nothing(home, content):
    assert_silent(shell(bare_command(), content))
    assert spooled(home) == []


def test_a_50_mb_event_is_reduced_to_one_short_line(home):
    payload = event("PostToolUse", "a", tool_response={"stdout": f"{SECRET} " * 4_000_000}, duration_ms=7)
    assert_silent(shell(bare_command(), payload))
    assert [(line["status"], line["duration"]) for line in spooled(home)] == [("success", 7)]
    assert spool.segments(home)[0].stat().st_size < 400


def test_a_bom_and_crlf_change_nothing(home):
    content = json.dumps(event("PreToolUse", "a"), indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    assert_silent(shell(bare_command(), content))
    assert [line["detail"] for line in spooled(home)] == ["pytest"]


def test_a_disk_that_takes_nothing_is_silent(home):
    assert_silent(shell(f"ulimit -f 0; {bare_command()}", event("PreToolUse", "a")))
    assert spooled(home) == []
    assert_silent(shell(bare_command(), event("PreToolUse", "a"), ACR_HOME=str(home / "identity.json" / "x")))
    assert_silent(shell(f"{bare_command()} <&-", b""))


def test_a_spool_that_cannot_be_written_is_noted_without_the_users_text(home):
    (home / "spool").write_text("in the way")
    assert_silent(shell(bare_command(), event("PreToolUse", "a")))
    assert_silent(shell(bare_command(), f'{{"command": "{SECRET}'.encode()))
    faults = [line.partition(" ")[2] for line in (home / files.FAULTS_NAME).read_text().splitlines()]
    # Python's versions differ in which of the two its scanner raises.
    assert faults in (
        ["recording a call: Not a directory", f"reading a hook event: {kind}"]
        for kind in ("ValueError", "JSONDecodeError")
    )


def test_calls_are_silent_after_acr_is_uninstalled(home):
    entries = hook_entries(host_named("claude-code"), home, python="/gone/python")
    assert_silent(shell(entries["PreToolUse"]["hooks"][0]["command"], event("PreToolUse", "a")))


def test_parallel_hooks_and_a_busy_shipper_lose_nothing(home, server):
    with ThreadPoolExecutor(8) as pool:
        hooks = [pool.submit(fire, event("PostToolUse", f"c{number}")) for number in range(60)]
        wait_until(lambda: flush(Connection()) and all(hook.done() for hook in hooks))
    assert outcomes(friction()) == {"success": 60}


def test_a_hook_starts_a_shipper_when_none_has_run_lately(home, server):
    (home / files.SHIPPER_STAMP_NAME).unlink()
    assert_silent(fire(event("PostToolUse", "a", duration_ms=5)))
    agent = server.home_agent()
    assert wait_until(lambda: agent.get("friction", scope="all")["summary"]["total_interactions"]) == 1


def test_only_listed_names_leave_a_payload(home, server):
    config = host_named("claude-code").folder()
    write(config / "skills" / "release" / "SKILL.md", SECRET.encode())
    for number, (tool, given) in enumerate(
        [
            ("Bash", {"command": f"./{SECRET} --token={SECRET}"}),
            ("WebFetch", {"url": f"https://{SECRET}:{SECRET}@docs.python.org:8443/{SECRET}?{SECRET}"}),
            ("WebFetch", {"url": "http://192.0.2.7/"}),
            ("Skill", {"skill": "release", "args": SECRET}),
            ("Skill", {"skill": SECRET}),
            ("Agent", {"subagent_type": SECRET, "prompt": SECRET}),
            ("mcp__github-mcp__get_issue", {"title": SECRET}),
        ]
    ):
        payload = event(
            "PostToolUseFailure", f"{SECRET}{number}", tool, SECRET, tool_input=given, error=SECRET
        )
        fire({**payload, "cwd": f"/{SECRET}", "transcript_path": f"/{SECRET}.jsonl", "agent_id": SECRET})
    assert len(spooled(home)) == 7 and files_holding(home) == []
    assert set(targets(friction())) == {
        *("platform:bash", "api:docs.python.org", "api:webfetch", "skill:release", "platform:skill"),
        *("agent:subagent", "mcp:github"),
    }
    assert files_holding(home) == []


def test_a_plugins_hook_beside_the_installed_one_adds_no_receipt(home, server):
    for payload in (event("PreToolUse", "a"), event("PostToolUse", "a", duration_ms=40)):
        assert_silent(fire(payload))
        assert_silent(shell(f"{SCRIPTS / 'acr-hook'} event", payload))
    assert len(spooled(home)) == 4
    assert outcomes(friction()) == {"success": 1}


def test_acrs_own_lens_calls_stay_out(home, server):
    for tool in ("mcp__acr__orient_me", "mcp__plugin_acr_acr__orient_me", "Read"):
        hooked_call(home, tool, T0, 10, tool)
    assert set(targets(friction())) == {"platform:fs-read"}


def test_a_pause_holds_for_hooks_and_for_later_imports(home, server):
    cli.main(["pause"])
    during = now()
    fire(event("PostToolUse", "paused"))
    assert spooled(home) == []
    cli.main(["resume"])
    fire(event("PostToolUse", "after", "Read"))
    transcript([*call("before", T0, tool="Grep"), *call("paused", during, 0)])
    run_import()
    assert set(targets(friction())) == {"platform:fs-grep", "platform:fs-read"}


def test_an_excluded_folder_is_left_out_until_it_is_included(home, server):
    cli.main(["exclude", "/srv"])
    fire(event("PostToolUse", "a"))
    fire(event("PostToolUse", "b", "Read", "s2", cwd="/workshop"))
    transcript(call("a", T0))
    assert run_import().calls == 0
    assert set(targets(friction())) == {"platform:fs-read"}
    assert files_holding(home, "/srv") == []

    assert cli.main(["include", CWD]) == 1
    assert cli.main(["include", "/srv"]) == 0
    assert run_import(again=True).new_calls == 1


def test_damaged_capture_settings_record_nothing(home):
    (home / "capture.json").write_text('{"excluded": [')
    assert_silent(fire(event("PreToolUse", "a")))
    assert spooled(home) == [] and (home / files.FAULTS_NAME).exists()


def test_users_can_add_to_the_list_of_programs(home, server):
    assert cli.main(["programs", "bin/deploy"]) == 1
    cli.main(["programs", "deploy"])
    hooked_call(home, "a", T0, 10, tool_input={"command": "./bin/deploy prod"})
    assert list(operations(friction())) == ["deploy"]


def test_the_label_and_the_project_are_filters(home, server):
    path = str(transcript([]))
    fire(event("PostToolUse", "a", transcript_path=path), ACR_LABEL="ci")
    fire(event("PostToolUse", "b", "Read", "s2"))
    assert set(targets(friction(label="ci"))) == set(targets(friction(project="shop"))) == {"platform:bash"}


def test_a_remote_server_gets_no_project_name(home, server, monkeypatch):
    monkeypatch.setenv("ACR_API_URL", server.url)
    hook_saw(home, event("PostToolUse", "a", transcript_path=str(transcript([]))), T0)
    assert outcomes(friction()) == {"success": 1}
    assert outcomes(friction(project="shop")) == {}


def test_the_spool_is_made_again_if_it_is_deleted(home):
    fire(event("PreToolUse", "a"))
    shutil.rmtree(home / "spool")
    fire(event("PreToolUse", "b"))
    assert len(spooled(home)) == 1
