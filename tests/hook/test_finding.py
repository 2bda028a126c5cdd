"""History is found wherever it is kept, and what cannot be read is named."""

import os
import sys
from pathlib import Path

import pytest

from tests.hook.ledgers import calls_of
from tests.hook.support import T0, call, friction, jsonl, transcript, write
from tests.support.environment import acr, missing

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MEGABYTE = 1_000_000


@pytest.mark.parametrize(
    "folder",
    [
        ".config/claude",
        "Library/Application Support/Claude/local-agent-mode-sessions/org/account/local_1/.claude",
        "AppData/Roaming/Claude/local-agent-mode-sessions/org/account/agent/local_1/.claude",
    ],
)
def test_the_hosts_other_folders(home, folder):
    write(Path.home() / folder / "projects/-srv-shop/s1.jsonl", jsonl(call("a", T0)))
    assert len(calls_of(home)) == 1


def test_links_are_followed_once_and_not_upwards(home, tmp_path):
    project = transcript(call("a", T0)).parent
    write(tmp_path / "moved/s2.jsonl", jsonl(call("b", T0 + 1, session="s2")))
    write(project.parent.parent / "beside/s3.jsonl", jsonl(call("c", T0 + 2, session="s3")))
    (project.parent / "-srv-moved").symlink_to(tmp_path / "moved")
    (tmp_path / "moved/back").symlink_to(project.parent)
    (project / "up").symlink_to(project.parent.parent)
    (project / "itself").symlink_to("itself")
    assert [made.start - T0 for made in calls_of(home)] == [0, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["s1.jsonl", "s1.jsonl.zst"])
def test_a_file_that_grows_in_any_encoding_and_compressed(home, encoding, name):
    lines = []
    for number in range(3):
        prompt = {**call("x", T0)[1], "message": {"content": "café"}}
        lines += [prompt, *call(f"c{number}", T0 + number)]
        content = jsonl(lines).decode().encode(encoding)
        write(transcript([], name), zstd.compress(content) if name.endswith(".zst") else content)
        assert len(calls_of(home)) == number + 1


def test_each_file_that_cannot_be_read_is_named_and_the_rest_is_imported(server):
    folder = transcript(call("a", T0)).parent
    whole = zstd.compress(jsonl(call("b", T0, session="s2")))
    write(folder / "cut.jsonl.zst", whole + whole[:-9])
    write(folder / "wrong.jsonl.zst", b"not compressed")
    write(folder / "noise.jsonl", b"\0" * 100)
    write(folder / "torn.jsonl", b'{"type": "us\n' + jsonl(call("c", T0, session="s3")))
    (folder / "gone.jsonl").symlink_to("nowhere")
    (folder.parent / "-srv-unmounted").symlink_to("nowhere")
    names = ["cut.jsonl.zst", "wrong.jsonl.zst", "noise.jsonl", "torn.jsonl", "gone.jsonl", "-srv-unmounted"]
    if os.geteuid():
        (folder / "locked").mkdir(mode=0)
        names.append("locked")
    for _ in range(2):
        said = acr("import", code=1).stderr
        assert [name for name in names if name not in said] == []
    assert friction()["summary"]["total_interactions"] == 3


def test_a_700_mb_line_is_refused_under_a_memory_cap(server):
    if sys.platform != "linux":
        missing("Linux's limit on memory")
    import resource

    folder = transcript(call("a", T0)).parent
    for name, head in {
        "first.jsonl": b'{"type": "',
        "later.jsonl": jsonl(call("b", T0, session="s2")),
        "wide.jsonl": '{"type": "'.encode("utf-16"),
    }.items():
        os.truncate(write(folder / name, head), 700 * MEGABYTE)
    write(folder / "packed.jsonl.zst", zstd.compress(b'{"type": "') + zstd.compress(b"x" * MEGABYTE) * 700)
    cap = (1_024_000_000, 1_024_000_000)
    said = acr("import", code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)).stderr
    for name in ("first.jsonl", "later.jsonl", "wide.jsonl", "packed.jsonl.zst"):
        assert f"{name}: a line is longer than the limit of 128 MiB" in said
    assert friction()["summary"]["total_interactions"] == 2
