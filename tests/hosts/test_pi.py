import json
from collections import Counter

from acr_hook.hosts.pi.adapter import HOST
from tests.hook.support import CWD, SECRET, T0, jsonl, stamp, write
from tests.hosts.builders.pi import entry, file, reply, result
from tests.hosts.contract import read
from tests.support.environment import samples


def session(*entries, **header):
    return read(HOST, file("s1", T0, CWD, entries, **header))


def bash(key, command="make", **given):
    return key, "bash", {"command": command, **given}


def test_the_samples_give_their_counts_and_every_token():
    paths = sorted((samples() / "pi").glob("*.jsonl"))
    readings = [read(HOST, path) for path in paths]
    calls = [call for reading in readings for call in reading.calls]
    # Of the 38 error results, 11 are a grep that found nothing.
    assert Counter(call.status for call in calls) == {"success": 603 + 11, "failure": 38 - 11, "unknown": 18}
    assert len({call.id for call in calls}) == 659 and not any(one.unknown_records for one in readings)
    lines = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    stated = [line["message"]["usage"] for line in lines if "usage" in line.get("message", {})]
    turns = {turn.id: turn for reading in readings for turn in reading.turns}.values()
    assert sum(turn.output_tokens or 0 for turn in turns) == sum(usage["output"] for usage in stated)
    assert sum(turn.cache_read_tokens or 0 for turn in turns) == sum(usage["cacheRead"] for usage in stated)


def test_outcomes_come_from_the_end_of_the_result_and_names_from_the_host():
    said = {
        "a": "Command exited with code 7\n\nCommand exited with code 3",
        "b": "\n\nCommand timed out after 5 seconds",
        "c": "\n\nCommand aborted",
        "d": "Tool execution was blocked",
        "e": f"Tool {SECRET} not found",
        "f": "no such issue",
    }
    asked = [bash("a"), bash("b", timeout=5), bash("c"), bash("d"), ("e", SECRET, {})]
    asked += [("f", "mcp__github__get_issue", {}), ("g", SECRET.lower(), {})]
    calls = session(reply(T0, T0, *asked), *(result(T0 + 9, key, said[key], True) for key in said)).calls
    assert [(call.tool.target, call.status, call.error_code) for call in calls] == [
        ("platform:bash", "failure", "exit_3"),
        ("platform:bash", "timeout", None),
        ("platform:bash", "interrupted", None),
        ("platform:bash", "refused", None),
        ("platform:unknown-tool", "failure", None),
        ("mcp:github", "failure", None),
        ("platform:unknown-tool", "unknown", None),
    ]
    assert calls[1].timeout == 5000 and not any(call.can_prompt for call in calls)


def test_a_read_is_not_blamed_for_the_command_beside_it():
    asked = reply(T0, T0, ("a", "read", {}), bash("b"), ("c", "read", {}))
    calls = session(asked, *(result(T0 + 60_000 + late, key) for late, key in enumerate("abc"))).calls
    assert [call.end and call.end - (call.ready or call.start) for call in calls] == [None, 60_001, 1]


def test_format_1_runs_in_turn_and_keeps_its_ids_when_the_host_migrates_it(tmp_path):
    entries = [reply(T0, T0, bash("toolu_a"), bash("toolu_b")), result(T0 + 4000, "toolu_a")]
    entries.append(result(T0 + 5000, "toolu_b"))
    header = {"type": "session", "id": "s1", "timestamp": stamp(T0), "cwd": CWD}
    bare = [{key: one[key] for key in ("type", "timestamp", "message")} for one in entries]
    old, new = read(HOST, write(tmp_path / "old.jsonl", jsonl([header, *bare]))), session(*entries)
    assert [call.end - (call.ready or call.start) for call in old.calls] == [4000, 1000]
    assert [one.id for one in old.calls + old.turns] == [one.id for one in new.calls + new.turns]


def test_the_calls_inside_a_script_count_in_its_place():
    inner = [
        {"id": "1", "name": "mcp__github__get_issue", "status": "ok", "durationMs": 3000},
        {"id": "2", "name": "bash", "arguments": {"command": "make"}, "status": "error", "durationMs": 1000},
    ]
    asked = reply(T0, T0, ("a", "codemode", {"code": SECRET}))
    (script,) = session(asked).calls
    calls = session(asked, result(T0 + 5000, "a", nestedCalls={"calls": inner, "complete": True})).calls
    assert [(call.tool.target, call.status, call.start - T0, call.duration) for call in calls] == [
        ("mcp:github", "success", 0, 3000),
        ("platform:bash", "failure", 3000, 1000),
    ]
    assert calls[0].id == script.id


def test_a_repeated_id_is_another_call_and_the_users_own_command_is_none():
    entries = [entry(T0, "bashExecution", None, command="make", exitCode=1)]
    for at in (T0 + 1000, T0 + 3000):
        entries += [reply(at, at, bash("call_0")), result(at + 500, "call_0")]
    assert len({call.id for call in session(*entries).calls}) == 2


def test_a_failed_request_lasts_until_the_next_try():
    failed = reply(T0, T0 + 1000, usage={}, stopReason="error", errorMessage=f"429 {SECRET}")
    turns = session(failed, reply(T0 + 5000, T0 + 6000)).turns
    assert [(turn.kind, turn.error_code, turn.end - turn.start) for turn in turns] == [
        ("rate_limit", "429", 5000),
        (None, None, 1000),
    ]
