import base64
import os
import random
import shutil
import stat
from contextlib import nullcontext

import pytest

from acr_residue.files import scan
from acr_residue.files.scope import declare
from acr_residue.model.requests import ScopeRequest
from tests.residue.support import RefusedError, column, git, linux_only, repository, unprivileged, write


def fingerprint(root):
    return {
        path: (
            found.st_ino,
            found.st_mode,
            found.st_mtime_ns,
            found.st_ctime_ns,
            path.is_file() and path.read_bytes(),
        )
        for path in [root, *root.rglob("*")]
        for found in [path.lstat()]
    }


def test_the_observed_tree_and_its_processes_are_left_as_they_were(tools, workspace, listen):
    repository(workspace, "src/a.py", "src/b.py")
    os.utime(workspace / "src/a.py", (1, 1))  # A stale index, which `git status` would rewrite.
    before = fingerprint(workspace)
    task = tools.begin(workspace)
    assert fingerprint(workspace) == before
    write(workspace, "out/a.o")
    (workspace / "src/b.py").unlink()
    server = listen(workspace)
    before = fingerprint(workspace)
    for candidate in column(task.end(), "id"):
        task.resolve(candidate)
    assert task.verify()["candidate_total"] == 3
    assert fingerprint(workspace) == before
    server.tell("assert server.fileno() > 0")


def test_tracked_source_and_git_internals_are_not_residue(tools, workspace):
    write(workspace, ".gitignore", content="*.o\n")
    repository(workspace, "src/edited.py", "old/removed.py")
    task = tools.begin(workspace)
    write(workspace, "src/edited.py", "new/deep/added.py", "new/a.o", content="changed")
    git(workspace, "rm", "old/removed.py")
    git(workspace, "add", ".")
    git(workspace, "commit", "-m", "work")
    write(workspace, "untracked.py")
    report = task.end()
    assert column(report, "path") == ["workspace://new/a.o", "workspace://untracked.py"]
    assert report["excluded"] == {"tracked_files": 3}

    git(workspace, "add", "untracked.py")
    (workspace / "new/a.o").unlink()
    verified = task.verify()
    assert column(verified, "current_status") == ["NO_LONGER_PRESENT", "NOW_TRACKED"]
    assert verified["verdict"] == "CLEAN"


def test_a_package_of_a_repository_and_a_nested_one_count_but_a_fresh_clone_is_residue(tools, workspace):
    repository(workspace, "package/a.py")
    repository(workspace / "package/nested", "b.py")
    task = tools.begin(workspace / "package")
    write(workspace / "package", "a.py", "nested/b.py", content="changed")
    repository(workspace / "package/clone", "c.py")
    assert column(task.end(), "path", "sample_paths") == [
        ("workspace://clone", ["workspace://clone/.git", "workspace://clone/c.py"])
    ]


def test_a_repository_that_git_cannot_read_is_a_limitation(tools, workspace):
    repository(workspace, "a.py")
    task = tools.begin(workspace)
    write(workspace, "a.py", ".git/index", content="damaged")
    report = task.end()
    assert column(report, "path", "change") == [("workspace://a.py", "modified")]
    assert report["limitations"] == ["git could not list workspace://, so tracked source there is shown too"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ignore_rules_are_read_at_the_start(tools, workspace, encoding):
    (workspace / ".residueignore").write_bytes(
        "cache/\r\n\r\n# logs\r\n*.log\r\n!keep.log\r\n".encode(encoding)
    )
    task = tools.begin(workspace, ignore=["/top"], max_entries=12)
    write(workspace, "a.log", "keep.log", "top", "sub/top", *(f"cache/{number}" for number in range(20)))
    write(workspace, ".residueignore", content="*")
    report = task.end()
    assert report["status"] == "REVIEW_REQUIRED"
    assert column(report, "path", "descendant_count") == [
        ("workspace://.residueignore", 0),
        ("workspace://keep.log", 0),
        ("workspace://sub", 1),
    ]


def test_a_bad_ignore_rule_is_named(tools, workspace):
    with pytest.raises(RefusedError, match="bad ignore pattern"):
        tools.begin(workspace, ignore=["a\\"])


@linux_only
def test_an_unreadable_directory_is_partial_evidence_and_never_gone(account, workspace):
    def call(verb, **arguments):
        return account.verb(verb, prefix=unprivileged(), **arguments)

    write(workspace, "locked/old", "open/old")
    access = {"owner_handle": call("begin", task_id="t", workspace=str(workspace))["owner_handle"]}
    write(workspace, "open/new")
    (workspace / "locked").chmod(0)
    report = call("end", **access)
    assert report["status"] == "PARTIAL_EVIDENCE"
    assert "workspace://locked/ could not be read afterwards: permission denied" in report["limitations"]
    assert column(report, "path", "change") == [
        ("workspace://locked", "modified"),
        ("workspace://open/new", "created"),
    ]

    (workspace / "locked").chmod(0o755)
    (workspace / "open").chmod(0)
    verified = call("verify", **access)
    (workspace / "open").chmod(0o755)
    assert ("workspace://open/new", "UNKNOWN") in column(verified, "path", "current_status")
    assert verified["verdict"] == "UNCERTAIN"


def test_a_hole_in_the_baseline_never_makes_old_files_look_created(tools, workspace):
    write(workspace, *(f"big/{number}" for number in range(30)), "big/deep/old")
    task = tools.begin(workspace, max_entries=10)
    assert "limit of 10 entries" in task.begun["limitations"][0]
    for number in range(30):
        (workspace / "big" / str(number)).unlink()
    write(workspace, "big/deep/new")
    report = task.end()
    assert ("workspace://big/deep/new", "touched", "UNATTRIBUTED") in column(
        report, "path", "change", "evidence_level"
    )
    assert "created" not in column(report, "change")
    assert report["verdict"] == "UNCERTAIN"


def test_the_time_limit_is_named(tools, workspace):
    task = tools.begin(workspace, max_seconds=1e-9)
    write(workspace, "a/b")
    report = task.end()
    assert column(report, "path", "descendant_count") == [("workspace://a", 0)]
    assert "max_seconds" in report["limitations"][0]


def test_moving_residue_aside_is_not_a_cleanup_and_overdoing_it_shows(tools, workspace):
    write(workspace, "precious")
    task = tools.begin(workspace)
    write(workspace, "junk")
    task.end()
    (workspace / "junk").rename(workspace / "junk.bak")
    (workspace / "precious").unlink()
    verified = task.verify()
    assert verified["verdict"] == "RESIDUE_REMAINS"
    assert (verified["totals"]["files"], verified["totals"]["deleted"]) == (1, 1)


def test_removing_a_temp_root_is_a_cleanup(tools, workspace, tmp_path):
    (tmp_path / "scratch").mkdir()
    task = tools.begin(workspace, temp_roots=[str(tmp_path / "scratch")])
    write(tmp_path, "scratch/a/b")
    task.end()
    shutil.rmtree(tmp_path / "scratch")
    assert task.verify()["verdict"] == "CLEAN"


def test_resolve_refuses_a_path_that_a_symlink_now_leads_elsewhere(tools, workspace, tmp_path):
    write(tmp_path, "project/sub/old", "elsewhere/a")
    task = tools.begin(workspace)
    write(workspace, "sub/a")
    [candidate] = column(task.end(), "id")
    shutil.rmtree(workspace / "sub")
    (workspace / "sub").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RefusedError, match="symlink"):
        task.resolve(candidate)


@linux_only
def test_odd_names_times_and_special_files(tools, workspace):
    task = tools.begin(workspace)
    write(workspace, os.fsdecode(b"caf\xe9"), "far", "line\nbreak", "日本")
    os.utime(workspace / "far", (0, 2**33 + 2**31))
    os.mkfifo(workspace / "pipe")
    report = task.end()
    names = ["caf\\xe9", "far", "line\nbreak", "pipe", "日本"]
    assert column(report, "path") == [f"workspace://{name}" for name in names]
    resolved = task.resolve(report["candidates"][0]["id"])
    assert base64.b64decode(resolved["exact_path_base64"]) == os.fsencode(workspace) + b"/caf\xe9"
    assert set(column(task.verify(), "current_status")) == {"PRESENT"}


def test_filters_and_totals(tools, workspace):
    write(workspace, "edited", "gone/a", "gone/b")
    task = tools.begin(workspace, recovery_profile="EPHEMERAL")
    write(workspace, "edited", "out/a", "out/deep/b", content="12345")
    shutil.rmtree(workspace / "gone")
    totals = task.end()["totals"]
    assert {name: count for name, count in totals.items() if count} == {
        "files": 2,
        "directories": 2,
        "size_bytes": 10,
        "modified": 1,
        "deleted": 3,
    }
    assert column(task.get(change="deleted"), "path", "descendant_count") == [("workspace://gone", 2)]
    assert column(task.get(kind="file", change="created"), "path") == [
        "workspace://out/a",
        "workspace://out/deep/b",
    ]
    (workspace / "out/a").unlink()
    task.verify()
    assert column(task.get(revision=1, current_status="PRESENT", kind="file"), "path") == [
        "workspace://edited",
        "workspace://out/deep/b",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_random_changes_match_a_plain_walk(tools, workspace, seed):
    chance = random.Random(seed)

    def mutate(steps):
        for _ in range(steps):
            path = workspace.joinpath(*chance.choices("abc", k=chance.randint(1, 3)))
            for parent in path.parents:
                if parent.is_file():
                    parent.unlink()
            if path.is_dir():
                shutil.rmtree(path)
            if chance.random() < 0.8:
                write(path.parent, path.name, content="x" * chance.randint(0, 2))

    def files():
        return {
            f"workspace://{path.relative_to(workspace).as_posix()}": found
            for path, found in fingerprint(workspace).items()
            if stat.S_ISREG(found[1])
        }

    mutate(15)
    before = files()
    task = tools.begin(workspace)
    mutate(8)
    after = files()
    task.end()
    expected = dict.fromkeys(after.keys() - before.keys(), "created")
    expected |= {path: "modified" for path in before.keys() & after.keys() if before[path] != after[path]}
    # A file that became a directory is listed once, as the new directory.
    gone = [path for path in before.keys() - after.keys() if not (workspace / path[12:]).is_dir()]
    expected |= dict.fromkeys(gone, "deleted")
    assert dict(column(task.get(kind="file", limit=100), "path", "change")) == expected


def test_scanning_by_path_as_on_windows_gives_the_same_snapshot(workspace, monkeypatch):
    write(workspace, "a", "sub/b", "sub/deep/c")
    (workspace / "link").symlink_to(workspace / "sub")
    scope = declare(ScopeRequest(task_id="t", workspace=str(workspace)))
    by_descriptor = scan.take_snapshot(scope, scope.roots, "")
    monkeypatch.setattr(scan, "_opened", lambda path: nullcontext())
    assert scan.take_snapshot(scope, scope.roots, "") == by_descriptor
    assert list(by_descriptor.listings) == [b"workspace://", b"workspace://sub/", b"workspace://sub/deep/"]
