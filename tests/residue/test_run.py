import json
import shutil
import signal
import subprocess
import sys

import pytest

from tests.residue.support import RESIDUE, has_exited, linux_only, write
from tests.support.environment import wait_until

pytestmark = linux_only

# Forks twice, starts a session, leaves the workspace, and drops its environment.
DAEMON = """
import os, pathlib, socket, sys
server = socket.create_server(("127.0.0.1", 0))
server.set_inheritable(True)
if os.fork():
    sys.exit(os.wait()[1])
os.setsid()
if pid := os.fork():
    sys.exit(print(pid, server.getsockname()[1]))
os.chdir("/")
os.closerange(0, 3)
os.execve("/bin/sleep", ["sleep", "300"], {})
"""


def test_a_detached_daemon_is_followed_and_its_end_verified(account, workspace, adopt):
    done = account.cli("run", "--fail-on-residue", "--", sys.executable, "-c", DAEMON, cwd=workspace)
    pid, port = done.stdout.split()
    daemon = adopt(pid)
    assert done.returncode == 3
    assert done.stderr.splitlines()[:4] == [
        f"Left behind: 1 process on :{port}",
        "",
        f"  process  sleep (PID {pid})  (started by the command)",
        f"  port     tcp 127.0.0.1:{port}, held by sleep (PID {pid})",
    ]
    assert account.cli("check").returncode == 3
    daemon.kill()
    wait_until(lambda: has_exited(daemon.pid))
    checked = account.cli("check", done.stderr.split()[-1])
    assert (checked.returncode, checked.stdout.splitlines()[0]) == (
        0,
        "Nothing left behind in the observed roots.",
    )


@pytest.mark.parametrize(
    ("flags", "script", "code"),
    [
        ([], "touch a", 0),
        (["--fail-on-residue"], "touch a", 3),
        (["--fail-on-residue", "--ignore", "a"], "touch a", 0),
        (["--fail-on-residue"], "touch a; rm a; echo more >> old", 0),
        (["--fail-on-residue"], "touch a; exit 7", 7),
        (["--fail-on-residue"], "mv ../project ../moved", 4),
        ([], "kill -TERM $$", 143),
    ],
)
def test_exit_codes(account, workspace, flags, script, code):
    write(workspace, "old")
    assert account.cli("run", *flags, "--", "sh", "-c", script, cwd=workspace).returncode == code


def test_input_output_and_arguments_pass_through(account, workspace):
    done = account.cli(
        "run", "--", "sh", "-c", 'cat; echo "$@"', "sh", "--", "--help", cwd=workspace, text="in "
    )
    assert done.stdout == "in -- --help\n"


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}])
def test_the_command_gets_the_callers_environment_and_only_the_marker(account, workspace, locale):
    names = ("PATH", "HOME", "ACR_RESIDUE_HOME", "CLOCK_FILE", "TMPDIR")
    account.env = {name: account.env[name] for name in names}
    account.env |= locale
    printed = account.cli("run", "--keep-tmpdir", "env", cwd=workspace).stdout
    seen = dict(line.split("=", 1) for line in printed.splitlines())
    assert seen.pop("ACR_RESIDUE_RUN")
    assert seen == account.env


def test_a_hangup_under_nohup_interrupts_nothing(account, workspace):
    script = "sleep 0.2; kill -HUP $PPID"
    done = account.cli("run", "--", "sh", "-c", script, cwd=workspace, prefix=["nohup"])
    report = done.stderr.partition("\nObserved: ")[0]
    assert (done.returncode, report) == (0, "Nothing left behind in the observed roots.\n")


def test_a_missing_command_leaves_no_record(account, workspace):
    done = account.cli("run", "--", "./missing", cwd=workspace)
    assert (done.returncode, done.stderr) == (
        127,
        "acr-residue: cannot run ./missing: no such file or directory\n",
    )
    assert account.records() == list(account.temp.iterdir()) == []
    assert account.cli("run", "--").returncode == 2


def start(account, workspace):
    command = [*RESIDUE, "run", "--", "sh", "-c", "touch partial; echo $$; exec sleep 300"]
    runner = subprocess.Popen(
        command, cwd=workspace, env=account.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    return runner, int(runner.stdout.readline())


def test_a_cancelled_job_still_reports_and_blames_no_neighbour(account, workspace, listen, adopt):
    runner, pid = start(account, workspace)
    adopt(pid)
    listen(workspace)
    runner.send_signal(signal.SIGTERM)
    report = runner.communicate()[1].decode()
    assert runner.returncode == 143
    assert report.startswith("Left behind: 1 file\nThe task was interrupted")


# The real command, signalled at the moment at which it starts its child.
SIGNALLED = """
import os, signal, subprocess, sys
class Popen(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__(command, **options)
        if command[0] == "sleep":
            print(self.pid, flush=True)
            os.kill(os.getpid(), signal.SIGTERM)
subprocess.Popen = Popen
from acr_residue.main import main
sys.exit(main())
"""


def test_a_job_cancelled_as_it_starts_takes_its_command_along(account, workspace):
    command = [sys.executable, "-c", SIGNALLED, "run", "sleep", "5"]
    with subprocess.Popen(command, cwd=workspace, env=account.env, stdout=subprocess.PIPE) as runner:
        pid = int(runner.stdout.readline())
        assert (runner.wait(), has_exited(pid)) == (143, True)


def test_a_killed_runner_yields_a_report_later(account, workspace, adopt):
    runner, pid = start(account, workspace)
    adopt(pid)
    runner.kill()
    runner.wait()
    report = json.loads(account.cli("show", "--json").stdout)
    assert report["status"] == "INTERRUPTED_TASK"
    assert (report["candidates"][0]["process"]["pid"], report["totals"]["files"]) == (pid, 1)


def test_names_cannot_control_the_terminal(account, workspace):
    done = account.cli("run", "--", "touch", "a\x1b[2J\nfake\u202e", cwd=workspace)
    assert "  created  workspace://a\\x1b[2J\\nfake\\u202e  (0 B)" in done.stderr.splitlines()
    assert "\x1b" not in account.cli("plan").stdout


def test_opening_a_directory_and_the_plan(account, workspace):
    write(workspace, "old")
    script = "mkdir -p out/deep; printf abc > out/a; touch out/deep/b extra; echo more >> old"
    report = account.cli("run", "--", "sh", "-c", script, cwd=workspace).stderr
    assert [line.split()[0] for line in report.splitlines() if str(workspace) in line] == ["Observed:"]
    assert account.cli("show", "--open", "out/").stdout.splitlines()[2:4] == [
        "  created  workspace://out/a  (3 B)",
        "  created  workspace://out/deep/  (1 entry, 0 B)",
    ]
    assert "workspace://out/deep/b" in account.cli("show", "--open", workspace / "out/./deep").stdout
    assert "outside the observed roots" in account.cli("show", "--open", "../out").stderr
    (workspace / "extra").unlink()
    assert account.cli("plan").stdout.splitlines()[1:] == [f"- [ ] directory: {workspace}/out"]


def test_the_plan_goes_on_past_a_parent_that_became_a_symlink(account, workspace, tmp_path):
    write(tmp_path, "project/out/old", "elsewhere/new")
    account.cli("run", "touch", "out/new", "top", cwd=workspace)
    (workspace / "out").rename(tmp_path / "aside")
    (workspace / "out").symlink_to(tmp_path / "elsewhere")
    lost, kept = account.cli("plan").stdout.splitlines()[1:]
    assert lost.startswith("- [ ] file: workspace://out/new (no exact path: ")
    assert kept == f"- [ ] file: {workspace}/top"


def test_a_project_below_a_symlink(account, workspace):
    above, moved = workspace / "above", workspace / "moved"
    (above / "inner").mkdir(parents=True)
    account.cli("run", "mkdir", "-p", "out/deep", cwd=above / "inner")
    (workspace / "link").symlink_to(above)
    assert "workspace://out/deep/" in account.cli("show", "--open", workspace / "link/inner/out").stdout
    above.rename(moved)
    above.symlink_to(moved)
    assert account.cli("plan").stdout.splitlines()[1:] == [f"- [ ] directory: {moved}/inner/out"]
    shutil.rmtree(moved / "inner/out")
    assert account.cli("check").returncode == 0


def test_ignore_rules_match_accents_in_any_locale_and_form(account, workspace):
    (workspace / ".residueignore").write_text("caf\u00e9*\n", encoding="utf-8")
    account.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = account.cli("run", "--", "touch", "caf\u00e9-1", "cafe\u0301-2", "other", cwd=workspace)
    assert done.stderr.splitlines()[0] == "Left behind: 1 file"
