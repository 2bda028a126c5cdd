import os
import subprocess
import sys
import time

import psutil

from acr_residue.model.records import Running, State
from acr_residue.processes.process_table import birth, running_state
from tests.residue.support import SLEEPER, column, has_exited, linux_only, stamp, unprivileged
from tests.support.environment import wait_until


def pids(summary):
    return {g["process"]["pid"]: g["reason"] for g in summary["candidates"] if g["kind"] == "process"}


@linux_only
def test_an_open_candidate_and_a_descendant_are_attributed(tools, workspace, tmp_path, listen):
    task = tools.begin(workspace)
    holder = listen(tmp_path)
    listen(tmp_path)
    holder.tell(f"log = open({str(workspace / 'a.log')!r}, 'w')")
    holder.tell(f"import subprocess; subprocess.Popen({SLEEPER!r})")
    [child] = psutil.Process(holder.pid).children()
    assert pids(task.end()) == {holder.pid: "open_candidate_path", child.pid: "descendant"}


def test_an_old_shell_in_the_workspace_does_not_pass_on_blame(tools, workspace, tmp_path, listen):
    shell = listen(workspace)
    task = tools.begin(workspace)
    shell.tell(f"import subprocess; subprocess.Popen({SLEEPER!r}, cwd={str(tmp_path)!r})")
    shell.tell(f"subprocess.Popen({SLEEPER!r})")
    [inside] = [child for child in psutil.Process(shell.pid).children() if child.cwd() == str(workspace)]
    assert pids(task.end()) == {inside.pid: "working_directory"}


def test_udp_and_a_port_closed_by_a_live_process(tools, workspace, listen):
    task = tools.begin(workspace)
    server = listen(workspace)
    server.tell("udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind(('127.0.0.1', 0))")
    task.end()
    server.tell("server.close()")
    states = {g.get("port", {}).get("protocol"): g["current_status"] for g in task.verify()["candidates"]}
    assert states == {None: "ACTIVE_REFERENCE", "udp": "ACTIVE_REFERENCE", "tcp": "NO_LONGER_PRESENT"}


def test_a_restarted_server_is_not_a_cleanup_and_a_zombie_is_gone(tools, workspace, listen):
    task = tools.begin(workspace)
    first = listen(workspace)
    task.end()
    first.process.kill()
    wait_until(lambda: has_exited(first.pid))
    listen(workspace)
    verified = task.verify()
    assert verified["verdict"] == "RESIDUE_REMAINS"
    assert column(verified, "current_status") == ["NO_LONGER_PRESENT"] * 2 + ["ACTIVE_REFERENCE"] * 2


def test_a_reused_pid_is_not_the_reported_process():
    def state(born):
        return running_state(Running((os.getpid(), born), "python", 0, 1, "event", "EVENT_BOUND"))

    born = birth(psutil.Process())
    assert (state(born), state(born - 10)) == (State.ACTIVE_REFERENCE, State.NO_LONGER_PRESENT)


@linux_only
def test_a_port_that_cannot_be_looked_up_is_unknown(account, workspace, listen):
    access = {"owner_handle": account.verb("begin", task_id="t", workspace=str(workspace))["owner_handle"]}
    server = listen(workspace)
    account.verb("end", **access)
    server.tell("import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)")  # Not dumpable, as ssh-agent is.
    verified = account.verb("verify", prefix=unprivileged(), **access)
    assert column(verified, "kind", "current_status") == [
        ("process", "ACTIVE_REFERENCE"),
        ("port", "UNKNOWN"),
    ]
    assert verified["totals"]["unknown"] == 1


def test_a_retrospective_look_blames_only_processes_started_in_its_window(tools, workspace, listen):
    server = listen(workspace)
    scope = {"task_id": "t", "workspace": str(workspace)}
    for end, expected in [(time.time(), {server.pid: "working_directory"}), (time.time() - 500, {})]:
        report = tools.call(
            "inspect_completed_task", scope=scope, started_at=stamp(end - 100), ended_at=stamp(end)
        )
        assert pids(report) == expected


@linux_only
def test_the_observer_and_its_pipeline_are_not_blamed(account, workspace):
    script = """
        echo '{"task_id": "t", "workspace": "."}' | "$0" -m acr_residue begin |
        grep owner_handle > "$1/line"
        (echo "{$(cat "$1/line")}") | "$0" -m acr_residue end | cat
    """
    done = subprocess.run(
        ["sh", "-c", script, sys.executable, account.home],
        cwd=workspace,
        env=account.env,
        capture_output=True,
    )
    assert b'"NO_CANDIDATES_OBSERVED"' in done.stdout, done
