"""Mistakes that users have reported in other tools, each as its smallest input."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from acr_cli.main import main as acr_main
from acr_hook.hosts.host import host_named
from acr_hook.install.commands import hook_entries
from acr_hook.install.hooks import install, remove
from acr_hook.ledger.spool import segments
from acr_hook.shipping import background
from acr_sdk.delivery.connection import Connection
from tests.hook.support import (
    SECRET,
    T0,
    call,
    event,
    files_holding,
    fire,
    friction,
    hold_shipper,
    hook_saw,
    hooked_call,
    installed_command,
    jsonl,
    outcomes,
    result,
    run_import,
    settings_of,
    shell,
    stamp,
    targets,
    transcript,
    use,
    write,
)
from tests.support.environment import acr, missing, run
from tests.support.receipts import DAY, SECOND, at_utc, receipt


def test_approval_time_is_not_latency(home, server):
    for call_id, start, timing in (("timed", T0, {"duration_ms": 40}), ("untimed", T0 + 100 * SECOND, {})):
        hook_saw(home, event("PreToolUse", call_id), start)
        hook_saw(home, event("PostToolUse", call_id, **timing), start + 90 * SECOND)
    bash = targets(friction())["platform:bash"]
    assert (bash["measured_count"], bash["p95_duration_ms"]) == (1, pytest.approx(40, rel=0.01))
    assert (bash["gap_count"], bash["gap_median_ms"]) == (1, pytest.approx(90_000, rel=0.01))
    assert bash["is_upper_bound"] and bash["waiting_on_you_ms"] == 89_960


def test_a_refusal_or_an_interruption_is_not_a_failure(home, server):
    hook_saw(home, event("PreToolUse", "a"), T0)
    hook_saw(home, event("PostToolUseFailure", "b", error="Exit code 2\nno"), T0)
    hook_saw(home, event("PostToolUseFailure", "c", error="Exit code 130", is_interrupt=True), T0)
    body = friction()
    assert outcomes(body) == {"unknown": 1, "failure": 1, "interrupted": 1}
    assert body["summary"]["total_failures"] == 1


def test_a_failure_is_visible_and_its_text_is_not(home, server):
    transcript([use("a", T0), result("a", T0 + 5, SECRET, is_error=True)])
    run_import()
    assert outcomes(friction()) == {"failure": 1}
    assert files_holding(home) == []


def test_parallel_calls_are_paired_by_id_and_waited_for_once(home, server):
    for name, call_id, second in (("Pre", "A", 0), ("Pre", "B", 1), ("Post", "B", 2), ("Post", "A", 5)):
        hook_saw(
            home,
            event(f"{name}ToolUse", call_id, tool_input={"command": {"A": "make", "B": "git"}[call_id]}),
            T0 + second * SECOND,
        )
    body = friction()
    spent = {
        row["operation"]: row["total_duration_ms"] for row in targets(body)["platform:bash"]["operations"]
    }
    assert spent == {"make": 5000, "git": 1000}
    assert (body["summary"]["total_interactions"], body["summary"]["total_wait_time_ms"]) == (2, 5000)


def test_a_renamed_tool_stays_one_line_and_a_new_one_keeps_its_name(server):
    transcript([line for tool in ("Task", "Agent", "Teleport") for line in call(tool, T0, tool=tool)])
    run_import()
    counts = {name: row["interaction_count"] for name, row in targets(friction()).items()}
    assert counts == {"agent:subagent": 2, "platform:teleport": 1}


def claude_session(name, calls):
    lines = [line for call_id, at in calls for line in call(call_id, at, session=name)]
    return transcript(lines + lines[:2], f"{name}.jsonl")


def codex_session(name, calls):
    items = [(calls[0][1], "session_meta", {"id": name})]
    for letter, at in calls:
        call_id = f"call_9fQ2xL7mT4bV8cZ1kR6nW3d{letter}"
        items.append((at, "response_item", {"type": "function_call", "name": "shell", "call_id": call_id}))
        items.append((at + 9, "response_item", {"type": "function_call_output", "call_id": call_id}))
    lines = [{"timestamp": stamp(at), "type": kind, "payload": payload} for at, kind, payload in items]
    return write(
        host_named("codex").folder() / "sessions" / f"rollout-{name}.jsonl", jsonl(lines + lines[1:3])
    )


@pytest.mark.parametrize("session", [claude_session, codex_session])
@pytest.mark.parametrize("together", [True, False])
def test_a_fork_does_not_count_its_parents_calls_again(server, session, together):
    later = T0 + 9 * DAY
    if not together:
        run_import(session("parent", [("A", T0)]))
    session("fork", [("A", later), ("B", later + SECOND)])
    session("parent", [("A", T0)])  # Written last, as when the parent is carried on.
    for again in (False, True):
        assert run_import(again=again).calls == 2
        assert friction()["summary"]["total_interactions"] == 2
        assert friction(since="2025-06-02", until="2025-06-02")["summary"]["total_interactions"] == 1
        assert friction(session="fork")["summary"]["total_interactions"] == 1
        server.run_steps("receipts", "daily_summaries")


def test_subagent_files_are_read_and_their_time_is_not_added_twice(server):
    transcript(call("launch", T0, 60 * SECOND, "Agent", {"subagent_type": "Explore"}))
    inside = {"agentId": "x", "isSidechain": True}
    lines = [*call("a", T0 + SECOND, 4000, **inside), *call("b", T0 + 10 * SECOND, 3000, **inside)]
    transcript(lines, "s1/subagents/agent-x.jsonl")
    assert run_import().files == 2
    body = friction()
    assert (body["summary"]["total_interactions"], body["summary"]["total_wait_time_ms"]) == (3, 7000)
    assert [(row["subagent_type"], row["total_duration_ms"]) for row in body["delegation"]] == [
        ("Explore", 60_000)
    ]
    server.run_steps("receipts")
    query = "select count(*) as calls from receipts where subagent_id is not null"
    assert json.loads(acr("sql", query, "--format", "json").stdout) == [{"calls": 2}]


IMPORT_AND_MEASURE = """
import resource, psutil
from acr_hook.shipping.importer import import_transcripts
from acr_sdk.delivery.connection import Connection
calls = import_transcripts(Connection(), progress=False).calls
own_kb = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
peak_kb = max(own_kb, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
print(calls, peak_kb // 1000, psutil.Process().io_counters().read_chars // 1_000_000)
"""


def test_a_huge_file_is_streamed_and_then_passed_over(server):
    if sys.platform != "linux":
        missing("Linux's figures of a process's memory and input")
    path = transcript([result("none", T0, "x" * 20_000_000)])
    try:
        with path.open("ab") as file:
            file.writelines([jsonl([result("none", T0, "x" * 1_000_000)])] * 580)
            file.write(jsonl(call("last", T0 + SECOND)))
        first, second = (
            list(map(int, subprocess.check_output([sys.executable, "-c", IMPORT_AND_MEASURE]).split()))
            for _ in range(2)
        )
    finally:
        path.unlink()
    (calls, peak_mb, _), (calls_again, _, read_mb) = first, second
    assert calls == calls_again == friction()["summary"]["total_interactions"] == 1
    assert peak_mb < 200 and read_mb < 20


def test_half_an_emoji_is_read_and_an_unreadable_line_is_shown(server):
    path = transcript([use("a", T0), result("a", T0 + 5, "Exit code 3\ncut \ud83d", is_error=True)])
    assert b"\\ud83d" in path.read_bytes()
    write(path, path.read_bytes() + b'{"type": "user", "mess\n')
    assert "1 broken line" in acr("import").stdout
    assert run_import().skipped_lines == 1
    assert friction()["by_error_code"][0]["error_code"] == "exit_3"


def test_evening_work_is_on_the_users_day(server):
    transcript(call("a", at_utc("2025-01-25T04:08:00")))
    run_import()
    zone = {"tz": "America/Los_Angeles"}
    for day, calls in (("2025-01-24", 1), ("2025-01-25", 0)):
        assert friction(since=day, until=day, **zone)["summary"]["total_interactions"] == calls
    activity = Connection().agent_request("GET", "activity", query={"scope": "all", **zone})
    assert [day["day"] for day in activity["days"] if day["interaction_count"]] == ["2025-01-24"]
    local = {"TZ": "America/Los_Angeles"}
    report = acr("report", "--since", "2025-01-24", "--until", "2025-01-24", env=local).stdout
    assert "America/Los_Angeles" in report and "platform:bash" in report
    assert "2025-01-24 20:08" in acr("card", "--list", env=local).stdout


def test_history_outlives_the_hosts_clean_up(server):
    path = transcript(call("a", T0))
    run_import()
    path.unlink()
    run_import(again=True)
    assert friction()["summary"]["total_interactions"] == 1


def test_unparseable_settings_are_not_wiped():
    path = write(host_named("claude-code").settings_path, b'{"model":"opus",}')
    assert "not valid JSON" in run("acr-hook", "init", code=1).stderr
    assert "not valid JSON" in acr("init", code=1).stderr
    assert path.read_bytes() == b'{"model":"opus",}'


def test_someone_elses_hook_survives(home):
    theirs = {"hooks": [{"type": "command", "command": "notify"}]}
    write(host_named("claude-code").settings_path, {"hooks": {"SessionEnd": [theirs]}})
    for action, entries in ((install, 2), (install, 2), (remove, 1)):
        action(home)
        listed = settings_of()["hooks"]["SessionEnd"]
        assert listed[0] == theirs and len(listed) == entries


def test_a_windows_path_with_a_space_runs(home, tmp_path):
    python = tmp_path / "C:" / "Users" / "A B" / "python.exe"
    python.parent.mkdir(parents=True)
    python.symlink_to(Path(sys.executable).resolve())
    entries = hook_entries(
        host_named("claude-code"), home, python=r"C:\Users\A B\python.exe", platform="win32"
    )
    (handler,) = entries["PreToolUse"]["hooks"]
    assert handler["command"] == "C:/Users/A B/python.exe"
    hold_shipper(home)
    payload = json.dumps(event("PreToolUse", "a")).encode()
    subprocess.run([handler["command"], *handler["args"]], input=payload, cwd=tmp_path, check=True)
    assert len(segments(home)) == 1


@pytest.mark.usefixtures("installed")
def test_the_hook_imports_next_to_nothing_and_every_event_lands(server):
    def imports(command, payload):
        report = shell(command.replace(" -I ", " -X importtime -I "), payload).stderr.decode()
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    payloads = [event("PostToolUse", f"c{n}", ("Bash", "Read", "mcp__a__b")[n % 3]) for n in range(100)]
    for payload in payloads:
        fire(payload)
    bare = imports(f"{shlex.quote(sys.executable)} -I -S -c pass", b"")
    loaded = imports(installed_command("PostToolUse").partition(" 2>")[0], payloads[0]) - bare
    assert "acr_hook.percall.shell" in loaded
    assert {name for name in loaded if not name.startswith("acr_hook")} <= {"_json", "_sha256", "_sha2"}
    assert outcomes(friction()) == {"success": 100}


@pytest.mark.usefixtures("installed")
def test_the_end_has_a_timeout_and_a_session_without_one_loses_nothing(home, server, capsys):
    assert 3 < settings_of()["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] <= 60
    path = transcript([*call("seen", T0), use("refused", T0 + 5000)])
    hooked_call(home, "seen", T0, 1000, transcript_path=str(path))
    write(path, path.read_bytes() + jsonl([result("refused", T0 + 9000, "The user doesn't want to", True)]))
    background.ship(home)
    assert outcomes(friction()) == {"success": 1, "refused": 1}
    acr_main(["card"])
    assert "2 tool calls" in capsys.readouterr().out


def test_readers_do_not_starve_ingestion(home, server):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}

    def mcp_report():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["acr-mcp"], bufsize=0, **pipes) as mcp:
            mcp.stdin.write(jsonl([{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}]))
            mcp.stdout.readline()
            ask = {
                "id": 2,
                "method": "tools/call",
                "params": {"name": "get_friction_report", "arguments": {}},
            }
            mcp.stdin.write(
                jsonl({"jsonrpc": "2.0", **item} for item in ({"method": "notifications/initialized"}, ask))
            )
            reply = json.loads(mcp.stdout.readline())
        assert not reply["result"].get("isError") and mcp.returncode == 0

    agent, sent = server.home_agent(), 0
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(mcp_report), pool.submit(mcp_report), pool.submit(acr, "report")]
        while sent < 5 or not all(reader.done() for reader in readers):
            hooked_call(home, f"c{sent}", T0 + sent, 1)
            agent.send(receipt())
            sent += 1
            wait(readers, timeout=0.2)
        for reader in readers:
            reader.result()
    assert friction()["summary"]["total_interactions"] == 2 * sent
