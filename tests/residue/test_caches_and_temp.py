import json
import re
import shutil
import subprocess
import sys

from tests.residue.support import RESIDUE, column, linux_only, write

pytestmark = linux_only

TEST = """
import pathlib, tempfile, unittest
class Test(unittest.TestCase):
    def test(self):
        {}
"""


def unittest(account, workspace, body):
    write(workspace, "test_it.py", content=TEST.format(body))
    account.env.pop("PYTHONDONTWRITEBYTECODE", None)
    return account.cli("run", "--fail-on-residue", "--", sys.executable, "-m", "unittest", cwd=workspace)


def test_a_clean_test_passes_and_the_result_names_its_cache_and_roots(account, workspace):
    done = unittest(account, workspace, "tempfile.TemporaryDirectory().cleanup()")
    assert done.returncode == 0
    assert "Caches, not counted:\n  workspace://__pycache__/  (" in done.stderr
    assert re.sub(r"/acr\.\w+", "/acr.X", done.stderr.splitlines()[-1]) == (
        f"Observed: workspace:// is {workspace} · temp://0/ is {account.temp}/acr.X"
        f" · new names in {account.temp}"
    )
    assert list(account.temp.iterdir()) == []


def test_a_leak_through_mkdtemp_fails_and_is_left_in_place(account, workspace):
    done = unittest(
        account, workspace, "pathlib.Path(tempfile.mkdtemp(), 'big').write_bytes(bytes(5_000_000))"
    )
    assert done.returncode == 3
    assert re.search(r"created  temp://0/tmp\w+/  \(1 entry, 5.0 MB\)", done.stderr)
    [leak] = account.temp.rglob("big")
    assert account.cli("plan").stdout.splitlines()[1:] == [f"- [ ] directory: {leak.parent}"]
    shutil.rmtree(leak.parent)
    assert account.cli("check").returncode == 0


def test_what_another_program_puts_in_the_shared_folder_fails_nothing(account, workspace):
    write(account.temp, "older")
    command = [*RESIDUE, "run", "--fail-on-residue", "--", "sh", "-c", "echo; read line"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    runner = subprocess.Popen(command, cwd=workspace, env=account.env, text=True, **pipes)
    runner.stdout.readline()
    write(account.temp, "meanwhile", "folder/file")
    report = runner.communicate("\n")[1]
    assert runner.returncode == 0
    assert "or another program, not counted:\n  folder/\n  meanwhile  (1 B)\n\n" in report
    write(account.temp, "afterwards")
    (account.temp / "meanwhile").unlink()
    checked = json.loads(account.cli("check", "--json").stdout)
    assert (checked["verdict"], checked["shared_temp"]) == ("CLEAN", [{"path": "folder/"}])


def test_a_session_lists_what_reached_the_shared_folder(account, workspace):
    account.cli("session", "begin", "--session", "s", "--workspace", workspace)
    write(account.temp, "leak")
    assert "not counted:\n  leak  (1 B)" in account.cli("show").stdout


def test_caches_in_the_temporary_folder_serve_the_next_run_and_do_not_pile_up(account, workspace):
    script = 'mkdir -p "$TMPDIR/pytest-of-me"; echo run >> "$TMPDIR/pytest-of-me/log"'
    for _ in range(2):
        assert account.cli("run", "--fail-on-residue", "sh", "-c", script, cwd=workspace).returncode == 0
    assert [log.read_text() for log in account.temp.rglob("log")] == ["run\nrun\n"]


def test_the_temporary_folder_stays_for_a_process_that_is_left(account, workspace, adopt):
    script = "sleep 300 >/dev/null 2>&1 & echo $!"
    adopt(account.cli("run", "--settle", "0", "sh", "-c", script, cwd=workspace).stdout)
    assert len(list(account.temp.iterdir())) == 1


def test_only_real_caches_are_set_apart(tools, workspace):
    write(workspace, "src/__pycache__/old.pyc", "node_modules/left-pad/index.js")
    task = tools.begin(workspace)
    write(workspace, "src/__pycache__/old.pyc", "src/__pycache__/new.pyc", content="four")
    write(workspace, "node_modules/.cache/a/b", ".eslintcache")
    write(workspace, "__pycache__", "my__pycache__/a", "pytest-of-me/a", "x.eslintcache")
    report = task.end()
    assert [(one["path"].removeprefix("workspace://"), one["size_bytes"]) for one in report["caches"]] == [
        ("src/__pycache__/", 8),
        (".eslintcache", 1),
        ("node_modules/.cache/", 1),
    ]
    names = ("__pycache__", "my__pycache__", "pytest-of-me", "x.eslintcache")
    assert column(report, "path") == [f"workspace://{name}" for name in names]
