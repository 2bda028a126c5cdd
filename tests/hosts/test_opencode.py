import json
import sqlite3
from contextlib import closing

import pytest

from acr_hook.hosts import database
from acr_hook.hosts.opencode.adapter import HOST
from acr_hook.hosts.reading import Reading, recognise
from acr_hook.percall.policy import Policy
from acr_sdk.contracts import ids
from tests.hook.support import CWD, SECRET, T0, write
from tests.hosts.builders.opencode import TOKENS, connect, insert, messages_of, reply, save, tool
from tests.hosts.contract import MODEL, read, two_steps
from tests.support.environment import samples

MAKE = {"command": "make"}


def path():
    return HOST.folder() / "opencode.db"


def calls_of(*parts):
    with closing(connect()) as db:
        insert(db, "s1", CWD, [reply(T0, T0 + 999_000, *parts)])
    return read(HOST, path()).calls


def configure(**settings):
    write(HOST.folder().parents[2] / ".config" / "opencode" / "opencode.jsonc", settings)


def test_the_samples_parts_are_calls_with_their_times():
    files = (samples() / "opencode-parts").glob("*.jsonl")
    parts = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    times = [part["state"]["time"] for part in parts if part["type"] == "tool"]
    calls = calls_of(*parts)
    assert [(call.start, call.end) for call in calls] == [(one["start"], one["end"]) for one in times]
    assert len({call.id for call in calls}) == 27 and {call.status for call in calls} == {"success"}


def test_rows_are_read_as_they_change_while_the_host_has_them_open_and_credentials_never(monkeypatch):
    statements, real = [], sqlite3.connect

    def traced(*arguments, **options):
        (db := real(*arguments, **options)).set_trace_callback(statements.append)
        return db

    def read_on(parts):
        (reading := Reading(path(), Policy("/nonexistent"))).parts = parts
        HOST.read(reading)
        return [call.status for call in reading.calls]

    with closing(connect()) as db:
        db.executescript(f"CREATE TABLE credential (value); INSERT INTO credential VALUES ('{SECRET}')")
        monkeypatch.setattr(sqlite3, "connect", traced)
        insert(db, "s1", CWD, [reply(T0, None, tool("a", "bash", T0, None, MAKE, status="running"))])
        assert (read_on(parts := {}), read_on(parts)) == (["unknown"], [])
        insert(db, "s1", CWD, [reply(T0, None, tool("a", "bash", T0, T0 + 5, MAKE))])
        db.execute("DELETE FROM part")  # The host is in the middle of a write.
        assert read_on(parts) == ["success"]
        db.rollback()
        assert statements and not any("credential" in statement for statement in statements)
        with pytest.raises(OSError, match="prohibited"), database.open_database(path(), ["part"]) as other:
            other.execute("SELECT * FROM credential")
    before = path().read_bytes()
    assert read_on({}) == ["success"]
    assert ([file.name for file in HOST.folder().iterdir()], path().read_bytes()) == (["opencode.db"], before)


def test_hidden_outcomes_and_names():
    configure(mcp={"my.server": {"type": "local"}})
    killed, timed_out = (
        {"exit": None},
        "<bash_metadata>\nbash tool terminated command after exceeding timeout",
    )
    states = [
        ("bash", {"given": {"command": "grep x"}, "metadata": {"exit": 1}}),
        ("bash", {"metadata": killed, "output": timed_out}),
        ("bash", {"metadata": killed, "output": "User aborted the command"}),
        ("edit", {"status": "error", "error": "Error: The user rejected permission to use this tool"}),
        ("edit", {"status": "error", "error": "The user has specified a rule which prevents you"}),
        ("invalid", {"given": {"tool": SECRET}}),
        (SECRET, {"status": "error", "error": "Tool execution aborted"}),
        ("my_server_get_issue", {}),
        (f"my_server_{SECRET}", {"status": "error", "error": SECRET}),
    ]
    calls = calls_of(*(tool("0", name, T0, T0 + 9, **state) for name, state in states))
    assert [(call.tool.target, call.status, call.is_prompted) for call in calls] == [
        ("platform:bash", "success", False),
        ("platform:bash", "timeout", False),
        ("platform:bash", "interrupted", False),
        ("platform:fs-edit", "refused", True),
        ("platform:fs-edit", "refused", False),
        ("platform:unknown-tool", "failure", False),
        ("platform:unknown-tool", "interrupted", False),
        ("mcp:my.server", "success", False),
        ("mcp:my.server", "failure", False),
    ]
    assert [call.tool.operation for call in calls[-2:]] == ["get_issue", None]
    assert len({call.id for call in calls}) == len(states)


def test_a_time_is_measured_unless_the_host_reset_it_or_could_ask():
    configure(permission={"edit": "ask"})
    calls = calls_of(
        {**tool("a", "bash", T0 + 500, T0 + 60_000, MAKE), "time_created": T0},
        {**tool("b", "bash", T0 + 59_990, T0 + 60_000, MAKE), "time_created": T0},
        tool("c", "write", T0, T0 + 9000, {"filePath": f"{CWD}/a"}),
        tool("d", "read", T0, T0 + 9000, {"filePath": f"{CWD}-2/a"}),
        tool("e", "read", T0, T0 + 9, {"filePath": f"{CWD}/a"}),
    )
    assert [(call.duration, call.end - call.start, call.can_prompt) for call in calls] == [
        (59_500, 59_500, False),
        (None, 60_000, False),
        (None, 9000, True),
        (None, 9000, True),
        (9, 9, False),
    ]


def test_a_subagents_subagent_is_in_the_top_session_and_the_users_own_command_is_no_call():
    own = {"type": "text", "text": "The following tool was executed by the user"}
    message, _ = reply(T0 + 1, T0 + 9)
    with closing(connect()) as db:
        users = [
            ({"role": "user", "time": {"created": T0}}, [own]),
            (message, [tool("u", "bash", T0, T0 + 9)]),
        ]
        insert(db, "top", CWD, users)
        insert(db, "middle", CWD, [], parent="top")
        insert(db, "low", CWD, [reply(T0, T0 + 9, tool("a", "read", T0, T0 + 9))], parent="middle")
    (call,) = read(HOST, path()).calls
    assert (call.origin.session, call.origin.subagent) == (ids.session_id("top"), ids.subagent_id("low"))


def second_layout(step):
    state = {"status": "completed", "input": {"command": step.command}, "metadata": {"exit": step.exit_code}}
    state["content"] = [{"type": "text", "text": step.output}]
    times = {"created": step.start - 300, "ran": step.start, "completed": step.end}
    call = {"type": "tool", "id": step.id, "name": "shell", "state": state, "time": times}
    times = {"created": step.asked, "streamed": step.start, "completed": step.end}
    return {"model": {"id": MODEL}, "time": times, "tokens": TOKENS, "content": [call]}


def test_every_store_gives_the_same_records_and_a_session_in_both_layouts_counts_once(tmp_path):
    session = two_steps().then()
    expected = read(HOST, save(session))
    info = {"id": session.id, "projectID": "p", "directory": CWD, "time": {}}
    storage = HOST.folder() / "storage"
    for number, (message, parts) in enumerate(messages_of(session)):
        write(storage / "message" / session.id / f"msg_{number}.json", message)
        for index, part in enumerate(parts):
            write(storage / "part" / f"msg_{number}" / f"prt_{index}.json", part)
    wrapped = [{"info": message, "parts": parts} for message, parts in messages_of(session)]
    flat = [{**second_layout(step), "type": "assistant"} for step in session.steps]
    files = [
        write(storage / "session" / "p" / f"{session.id}.json", json.dumps(info, indent=2).encode()),
        write(tmp_path / "1.json", json.dumps({"info": info, "messages": wrapped}, indent=2).encode()),
        write(
            tmp_path / "2.json",
            {"info": {"id": session.id, "location": {"directory": CWD}}, "messages": flat},
        ),
    ]
    with closing(connect()) as db:
        db.execute("CREATE TABLE session_v2 AS SELECT * FROM session")
        db.execute("CREATE TABLE session_message (id, session_id, type, seq, data)")
        db.execute("DELETE FROM message WHERE id LIKE '%\\_5' ESCAPE '\\'")
        for number, step in enumerate(session.steps[1:]):
            row = (f"new_{number}", session.id, number, json.dumps(second_layout(step)))
            db.execute("INSERT INTO session_message VALUES (?, ?, 'assistant', ?, ?)", row)
        db.commit()
    assert len(expected.calls) == len(expected.turns) == 3
    for file in (*files, path()):
        assert recognise(file, [HOST])[0] is HOST
        found = read(HOST, file)
        assert (found.calls, found.turns) == (expected.calls, expected.turns)
