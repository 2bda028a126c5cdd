import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.residue.support import DAY, RefusedError, column, denied, linux_only, write

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"


def begin(account, workspace):
    return {"owner_handle": account.verb("begin", task_id="task", workspace=str(workspace))["owner_handle"]}


def test_a_store_of_format_1_still_opens(account):
    shutil.copytree(FIXTURE / "store", account.store)
    facts = json.loads((FIXTURE / "facts.json").read_text())
    account.set_clock(facts["written_at"] + 60 - time.time())
    access = {"owner_handle": facts["report_handle"]}
    report = account.verb("report get", **access)
    assert (report["task_id"], report["status"], report["digest"]) == (
        "example",
        "REVIEW_REQUIRED",
        facts["digest"],
    )
    assert column(report, "kind", "path", "change", "event_ids") == [
        ("process", None, None, None),
        ("port", None, None, None),
        ("file", "workspace://a.log", "created", ["e1"]),
        ("file", "workspace://edited", "modified", None),
        ("directory", "workspace://out", "created", None),
    ]
    assert (
        account.verb("report get", revision=1, **access)["candidates"][2]["current_status"]
        == "NO_LONGER_PRESENT"
    )
    assert account.cli("show", "example-session").stdout.startswith("Left behind: 1 file\n")
    assert account.verb("event append", owner_handle=facts["executor_handle"], events=[])["accepted"]
    ended = account.verb("end", owner_handle=facts["open_handle"])
    assert ended["limitations"] == ["the root workspace:// is missing"]
    account.set_clock(facts["written_at"] + 4000 * DAY - time.time())
    assert account.verb("report get", **access) == report


def test_a_newer_store_is_refused_and_left_alone(account):
    shutil.copytree(FIXTURE / "store", account.store)
    (account.store / "format.json").write_text('{"version": 2, "more": true}')
    account.set_clock(4000 * DAY)
    before = account.records()
    with pytest.raises(RefusedError, match="has format 2, and this release reads up to format 1; upgrade"):
        account.verb("doctor")
    assert account.records() == before


def test_expired_records_leave_the_disk(account, workspace):
    account.verb("end", **begin(account, workspace))
    begin(account, workspace)
    for days, files in [(0.9, 4), (1.1, 2), (6.9, 2), (7.1, 0)]:
        account.set_clock(days * DAY)
        assert account.verb("doctor")["healthy"]
        assert len(account.records()) == files


def test_the_size_limit_evicts_the_oldest_unprotected_report(account, workspace):
    write(workspace, *(os.urandom(60).hex() for _ in range(300)))
    still_open, retained, oldest, newer = (begin(account, workspace) for _ in range(4))
    for access in (retained, oldest, newer):
        account.verb("end", **access)
    account.verb("report retain", **retained)
    size = sum(path.stat().st_size for path in account.records())
    account.env["ACR_RESIDUE_MAX_STORE_MB"] = str(size * 0.9 / 1e6)
    with denied():
        account.verb("report get", **oldest)
    assert account.verb("report get", **newer)["revision"] == 0

    account.env["ACR_RESIDUE_MAX_STORE_MB"] = "0.000001"
    with denied():
        account.verb("report get", **newer)
    assert (
        account.verb("verify", **retained)["verdict"]
        == account.verb("end", **still_open)["verdict"]
        == "CLEAN"
    )
    assert not json.loads(account.cli("doctor").stdout)["healthy"]


WRITER = """
import sys
from acr_residue.tasks.observer import Observer
from acr_residue.settings import store_home
from acr_residue.storage.store import Store
for _ in range(15):
    Observer(Store(store_home())).verify(sys.argv[1])
"""


def test_two_processes_share_one_store_and_lose_no_write(account, workspace):
    access = begin(account, workspace)
    account.verb("end", **access)
    command = [sys.executable, "-c", WRITER, access["owner_handle"]]
    writers = [subprocess.Popen(command, env=account.env) for _ in range(2)]
    other = begin(account, workspace)
    assert [writer.wait() for writer in writers] == [0, 0]
    assert account.verb("report get", **access)["latest_revision"] == 30
    assert account.verb("end", **other)["revision"] == 0


# The real command, killed with half of its record written.
KILLED = """
import os, signal, sys
def die(descriptor):
    os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
    os.kill(os.getpid(), signal.SIGKILL)
os.fsync = die
from acr_residue.main import main
main()
"""


@linux_only
def test_a_kill_in_the_middle_of_a_write_loses_nothing(account, workspace):
    ended, still_open = begin(account, workspace), begin(account, workspace)
    write(workspace, "a")
    report = account.verb("end", **ended)
    for verb, access in [("verify", ended), ("end", still_open)]:
        done = subprocess.run(
            [sys.executable, "-c", KILLED, verb], env=account.env, input=json.dumps(access).encode()
        )
        assert done.returncode == -signal.SIGKILL
        assert [path.suffix for path in account.records()].count(".part") == 1
        assert account.verb("report get", **ended) == report
    assert column(account.verb("end", **still_open), "path") == ["workspace://a"]
    assert [path.suffix for path in account.records()] == [".rec"] * 4


def test_a_damaged_record_spoils_no_other(account, workspace):
    access = begin(account, workspace)
    (account.store / "records" / f"{'0' * 32}.rec").write_bytes(b"\xff\x00")
    assert account.verb("end", **access)["verdict"] == "CLEAN"
    assert "1 damaged" in json.loads(account.cli("doctor").stdout)["problems"][0]


@linux_only
def test_the_store_is_private_and_in_the_documented_place(account, workspace):
    del account.env["ACR_RESIDUE_HOME"]
    account.env.pop("XDG_DATA_HOME", None)
    account.cli("run", "--", "true", cwd=workspace)
    store = account.home / ".local/share/acr/residue"
    assert {path.stat().st_mode & 0o777 for path in [store, *store.rglob("*")]} == {0o600, 0o700}
    account.env["ACR_HOME"] = str(account.home / "acr")
    assert account.verb("doctor")["state_home"] == str(account.home / "acr/residue")
