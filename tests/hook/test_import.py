import codecs
import json
import os
import sqlite3
from contextlib import closing

import pytest

from acr_hook.history.scanning import Noted, scan_all
from acr_hook.ledger.database import open_ledger, prune
from acr_hook.shipping.importer import ImportResult, import_transcripts
from acr_sdk.delivery.connection import Connection
from acr_sdk.errors import ACRError
from tests.hook.support import (
    SECRET,
    T0,
    call,
    event,
    friction,
    hook_saw,
    jsonl,
    line,
    operations,
    outcomes,
    result,
    run_import,
    stamp,
    targets,
    transcript,
    use,
    write,
)
from tests.support.environment import acr
from tests.support.receipts import DAY, SECOND, now

pytestmark = pytest.mark.usefixtures("server")


def append(path, content):
    write(path, path.read_bytes() + content)


def test_only_what_is_new_is_added_and_a_half_written_line_is_read_next_time():
    path = transcript([line("user", T0, "go"), *call("a", T0 + 1), line("user", T0 + 5000, "on")])
    assert run_import() == ImportResult(files=1, calls=1, new_calls=1, skipped_lines=0)
    more = jsonl(call("b", T0 + 6000))
    append(path, more[:-40])
    assert run_import() == ImportResult(1, 2, 1, 0)
    assert outcomes(friction()) == {"success": 1, "unknown": 1}
    append(path, more[-40:])
    assert json.loads(acr("import", "--json").stdout) == vars(ImportResult(1, 2, 0, 0))
    assert outcomes(friction()) == {"success": 2}


def test_a_rewritten_file_is_read_from_its_start():
    transcript([*call("a", T0), line("user", T0 + 5000, "on")])
    run_import()
    transcript([*call("other", T0), *call("third", T0), line("user", T0 + 5000, "on")])
    assert run_import().new_calls == 2


@pytest.mark.parametrize(
    "saved",
    [
        lambda content: codecs.BOM_UTF8 + content,
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: content.replace(b"\n", b"\r"),
        lambda content: b"\n \n" + content.replace(b"\n", b"\n\n"),
        lambda content: content.rstrip(),
        lambda content: content.replace(SECRET.encode(), b"caf\xe9"),
        lambda content: content.decode().replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["BOM", "CRLF", "CR", "blank lines", "no last newline", "Latin-1", "UTF-16"],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, saved):
    path = write(tmp_path / "session.txt", saved(jsonl([*call("a", T0, 300), *call("b", T0 + 1000, 400)])))
    assert run_import(path) == ImportResult(1, 2, 2, 0)
    assert operations(friction())["pytest"]["total_duration_ms"] == 700


def test_other_files_are_passed_over_and_broken_lines_are_counted_once(tmp_path):
    for name, content in {
        "package.json": b'{"name": "x"}',
        "a.jsonl": b"[1]\n",
        "b.jsonl": b"",
        "c.json": b"\0\xff",
    }.items():
        write(tmp_path / name, content)
    path = write(tmp_path / "d.jsonl", b"oops\n" + jsonl([*call("a", T0), line("user", T0 + 5000, "on")]))
    assert run_import(tmp_path) == ImportResult(1, 1, 1, 1)
    append(path, b"{]\n" + jsonl([{**use("b", T0), "timestamp": "noon"}]))
    assert run_import(tmp_path) == ImportResult(1, 1, 0, 3)


def test_a_damaged_chat_in_one_piece_is_counted_until_it_is_whole(tmp_path):
    message = {
        "id": "m",
        "type": "gemini",
        "timestamp": stamp(T0),
        "toolCalls": [{"id": "a", "name": "glob"}],
    }
    chat = {"sessionId": "s", "projectHash": "0" * 64, "startTime": stamp(T0), "messages": [message]}
    content = json.dumps(chat, indent=2).encode()
    assert run_import(write(tmp_path / "chat.json", content[:-30])) == ImportResult(1, 0, 0, 1)
    assert run_import(write(tmp_path / "chat.json", content)) == ImportResult(1, 1, 1, 0)


def test_a_path_that_is_not_there_is_named(tmp_path):
    with pytest.raises(ACRError, match=r"nothing\.jsonl: there is no such file"):
        run_import(tmp_path / "nothing.jsonl")


def test_progress_goes_to_stderr(capsys):
    transcript(call("a", T0))
    import_transcripts(Connection(), progress=True)
    captured = capsys.readouterr()
    assert "Reading transcripts" in captured.err and captured.out == ""


def test_tokens_count_once_for_each_message_and_the_model_gets_its_time():
    def reply(output_tokens):
        usage = {"input_tokens": 10, "cache_creation_input_tokens": 90, "cache_read_input_tokens": 5000}
        return {"id": "m1", "usage": {**usage, "output_tokens": output_tokens}}

    asked = [
        line("user", T0, "go"),
        use("a", T0 + 3000, message=reply(1)),
        use("b", T0 + 4000, message=reply(51)),
    ]
    transcript([*asked, result("a", T0 + 5000), result("b", T0 + 5000, is_error=True)])
    run_import()
    body = friction()
    assert [
        body["summary"][name] for name in ("total_tokens_used", "cache_read_tokens", "wasted_tokens")
    ] == [151, 5000, 75]
    assert (body["time_split"]["model_ms"], body["time_split"]["tools_ms"]) == (3000, 2000)


def test_the_transcripts_own_timings_are_measured_and_a_launch_is_instant():
    def progress(at, call_id, **data):
        return {"type": "progress", "timestamp": stamp(at), "parentToolUseID": call_id, "data": data}

    end = T0 + 60 * SECOND
    transcript(
        [
            *(use("glob", T0, "Glob"), result("glob", end, toolUseResult={"durationMs": 25})),
            *(use("mcp", T0, "mcp__db__query"), progress(end, "mcp", type="mcp_progress", elapsedTimeMs=700)),
            result("mcp", end, toolUseResult={"durationMs": 1}),
            *(use("bash", T0), progress(end - SECOND, "bash", type="bash_progress", elapsedTimeSeconds=4)),
            result("bash", end),
            *call("server", T0, 9000, given={"command": "npm start", "run_in_background": True}),
        ]
    )
    run_import()
    spent = {
        name: (row["total_duration_ms"], row["is_upper_bound"]) for name, row in targets(friction()).items()
    }
    # The launch adds the 2 s that an instant call may take, and not its 9 s.
    assert spent == {"platform:fs-glob": (25, False), "mcp:db": (700, False), "platform:bash": (7000, True)}


def test_a_result_before_its_call_and_a_relayed_subagent_call_count():
    relayed = [
        {
            "type": "progress",
            "sessionId": "s1",
            "timestamp": stamp(T0),
            "data": {"agentId": "x", "message": item},
        }
        for item in call("inner", T0)
    ]
    transcript([*reversed(call("a", T0)), result("no call", T0), *relayed])
    assert run_import().calls == 2
    assert outcomes(friction()) == {"success": 2}


@pytest.mark.parametrize("is_hook_first", [True, False])
def test_hook_and_transcript_merge_in_either_order(home, is_hook_first):
    transcript(call("a", T0, 30 * SECOND))
    steps = [
        lambda: hook_saw(home, event("PostToolUse", "a", duration_ms=2000), T0 + 30 * SECOND),
        run_import,
    ]
    for step in steps if is_hook_first else reversed(steps):
        step()
        body = friction()
    bash = targets(body)["platform:bash"]
    assert (bash["interaction_count"], bash["total_duration_ms"], bash["waiting_on_you_ms"]) == (
        1,
        2000,
        28_000,
    )


def test_a_fork_is_known_after_the_ledger_has_forgotten_the_parents_session(home):
    transcript(call("a", T0))
    run_import()
    with open_ledger(home) as db:
        prune(db, now() + 40 * DAY)
        assert db.execute("SELECT count(*) FROM sessions").fetchone() == (0,)
    transcript(call("a", T0 + 40 * DAY, session="fork"), "fork.jsonl")
    assert run_import().new_calls == 0
    assert friction()["summary"]["total_interactions"] == 1


def test_worker_processes_give_what_one_process_gives(home, monkeypatch):
    monkeypatch.setattr("acr_hook.history.scanning._BYTES_FOR_A_WORKER", 1)
    monkeypatch.setattr("acr_hook.history.transcripts._SAVE_FROM_RECORDS", 2)
    monkeypatch.setattr("acr_hook.history.transcripts._RECORDS_PER_TRANSACTION", 4)
    for number in reversed(range(6)):
        # Each session is a fork of the one before, and its file is the older one.
        at, session = T0 + number * 2 * DAY, f"s{number}"
        lines = [item for n in range(number + 1) for item in call(f"c{n}", at + n, session=session)]
        os.utime(transcript(lines, f"{session}.jsonl"), (100 - number, 100 - number))
    assert run_import() == ImportResult(6, 6, 6, 0)
    assert [friction(session=f"s{number}")["summary"]["total_interactions"] for number in range(6)] == [1] * 6


class FatalPolicy:
    def __reduce__(self):
        """Ends the process that receives it."""
        return os._exit, (1,)


def test_a_worker_that_dies_is_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    files = [(transcript([], f"{number}.jsonl"), Noted(size=10**9)) for number in range(2)]
    with pytest.raises(ACRError, match="was killed"):
        list(scan_all(files, FatalPolicy(), None))


@pytest.mark.parametrize("count", [12.0, "12"])
def test_token_counts_that_another_tool_rewrote(count):
    usage = {"input_tokens": count, "output_tokens": 3}
    counts = {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}}
    asked = {"type": "function_call", "name": "shell", "call_id": "b"}
    codex = [("session_meta", {"id": "s2"}), ("response_item", asked), ("event_msg", counts)]
    gemini = {"id": "m", "type": "gemini", "timestamp": stamp(T0), "tokens": {"input": count, "output": 3}}
    transcript([use("a", T0, message={"usage": usage})])
    transcript([{"timestamp": stamp(T0), "type": kind, "payload": item} for kind, item in codex], "2.jsonl")
    header = {"sessionId": "s3", "projectHash": "0" * 64, "startTime": stamp(T0)}
    transcript([header, {**gemini, "toolCalls": [{"id": "c", "name": "glob"}]}], "3.jsonl")
    assert run_import() == ImportResult(3, 3, 3, 0)
    assert friction()["summary"]["total_tokens_used"] == 3 * (12 + 3)


def test_a_ledger_from_a_newer_release_is_refused(home):
    with closing(sqlite3.connect(home / "ledger.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(ACRError, match=r"format 99.*Upgrade ACR"):
        run_import()


def test_settings_from_a_newer_release_are_refused(home):
    write(home / "capture.json", {"format": 99})
    with pytest.raises(ACRError, match=r"capture\.json.*format 99.*Upgrade"):
        run_import()
