"""Codex's rollouts: small cases through an import, and their variants through the reader."""

import json
import random
from pathlib import Path

import pytest

from acr_hook.hosts.host import host_named
from acr_hook.hosts.reading import Reading
from acr_hook.percall.policy import Policy
from acr_sdk.contracts import ids
from tests.hook.support import (
    CWD,
    T0,
    friction,
    hook_saw,
    jsonl,
    operations,
    outcomes,
    run_import,
    stamp,
    write,
)
from tests.hook.test_fuzz import damaged

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("case", "calls", "failures", "tools_ms", "tokens"),
    [
        ("codex-approvals-off", 3, 0, 3000, None),
        ("codex-code-mode", 2, 1, 9000, 110),
        ("codex-compaction-usage", 1, 0, 2000, 5830),
        ("codex-long-command", 3, 0, 72_000, None),
        ("codex-long-failure-twice", 2, 1, 6000, None),
        ("codex-paginated-mcp", 1, 1, 5000, None),
        ("codex-stdin-closed", 1, 1, 0, None),
        ("codex-subagent-replay", 2, 0, 4000, 770),
        ("codex-tool-search", 1, 0, 1000, None),
        ("grep-no-match", 3, 1, 300, None),
    ],
)
def test_a_case_reads_rightly(server, case, calls, failures, tools_ms, tokens):
    assert run_import(CASES / case).new_calls == calls
    assert run_import(CASES / case, again=True).new_calls == 0
    body = friction()
    summary, split = body["summary"], body["time_split"]
    assert (summary["total_interactions"], summary["total_failures"]) == (calls, failures)
    assert (split["tools_ms"], split["waiting_on_you_ms"] or 0) == (tools_ms, 0)
    assert summary["total_tokens_used"] == tokens
    if case == "codex-long-command":
        assert list(operations(body)) == ["pytest"]


def asked(second, call_id, name="exec_command", **arguments):
    item = {"type": "function_call", "name": name, "call_id": call_id}
    return second, "response_item", {**item, "arguments": json.dumps(arguments or {"cmd": "make"})}


def answered(second, call_id, output):
    return second, "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


def exited(second, call_id, seconds, code=0):
    return answered(
        second, call_id, f"Wall time: {seconds} seconds\nProcess exited with code {code}\nOutput:\n"
    )


def script(second, call_id, source):
    item = {"type": "custom_tool_call", "name": "exec", "call_id": call_id, "input": source}
    return second, "response_item", item


def completed(began, ended, item_id, kind="CommandExecution", **item):
    item = {"type": kind, "id": item_id, "duration": {"secs": ended - began, "nanos": 0}, **item}
    times = {"started_at_ms": T0 + began * 1000, "completed_at_ms": T0 + ended * 1000}
    return ended, "event_msg", {"type": "item_completed", "item": item, **times}


def rollout(folder, *items, policy="on-request", **header):
    header = {"id": "s1", "cwd": CWD, **header}
    opening = [(0, "session_meta", header), (0, "turn_context", {"cwd": CWD, "approval_policy": policy})]
    lines = [
        {"timestamp": stamp(T0 + second * 1000), "type": kind, "payload": item}
        for second, kind, item in [*opening, *items]
    ]
    return write(folder / f"rollout-{header['id']}.jsonl", jsonl(lines))


def read(folder, *items, **given):
    reading = Reading(rollout(folder, *items, **given), Policy(str(folder)))
    host_named("codex").read(reading)
    return reading.calls


@pytest.mark.parametrize(
    ("policy", "arguments", "logged_at", "can_prompt"),
    [
        ("never", {"sandbox_permissions": "require_escalated"}, 60, False),
        ("on-request", {"sandbox_permissions": "require_escalated"}, 3, True),
        ("on-request", {}, 3, False),
        ("on-request", {}, 60, True),
        ("something new", {}, 60, None),
    ],
)
def test_which_commands_can_prompt(tmp_path, policy, arguments, logged_at, can_prompt):
    lines = asked(1, "a", cmd="make", **arguments), exited(logged_at, "a", 1)
    assert [call.can_prompt for call in read(tmp_path, *lines, policy=policy)] == [can_prompt]


def test_an_output_that_waited_for_the_model_or_another_call_was_not_prompted(tmp_path):
    lines = asked(1, "a"), asked(30, "b"), asked(30, "c"), exited(30, "a", 1)
    calls = read(tmp_path, *lines, exited(50, "b", 20), exited(50, "c", 1))
    assert [call.can_prompt for call in calls] == [False] * 3


@pytest.mark.parametrize(("logged_at", "ready"), [(11, T0 + 6000), (6, None), (40, None)])
def test_commands_stand_in_line_only_if_their_durations_add_up_to_the_gap(tmp_path, logged_at, ready):
    lines = asked(1, "a"), asked(1, "b"), exited(logged_at, "a", 5), exited(logged_at, "b", 5)
    assert [call.ready for call in read(tmp_path, *lines, policy="never")] == [None, ready]


@pytest.mark.parametrize(
    ("output", "status", "is_prompted"),
    [
        (
            'exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user\\")" }',
            "refused",
            True,
        ),
        (
            'exec_command failed: CreateProcess { message: "Rejected(\\"blocked by policy\\")" }',
            "refused",
            False,
        ),
        (
            "patch rejected: writing outside of the project; rejected by user approval settings",
            "refused",
            False,
        ),
        ("Command blocked by PreToolUse hook: no", "refused", False),
        ("exec_command failed: no such folder", "failure", False),
        ("Wall time: 2.0 seconds\naborted by user", "interrupted", False),
        (
            "Exit code: 124\nWall time: 10 seconds\nOutput:\ncommand timed out after 10000 ms",
            "timeout",
            False,
        ),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nrejected by user", "success", False),
    ],
)
def test_codexs_own_words_give_the_outcome(tmp_path, output, status, is_prompted):
    (call,) = read(tmp_path, asked(1, "a"), answered(20, "a", output))
    assert (call.status, call.is_prompted) == (status, is_prompted)
    assert status != "refused" or call.can_prompt is is_prompted


def test_a_server_that_a_script_started_counts_only_while_it_held_scripts_up(tmp_path):
    done = "Script completed\nWall time {} seconds\nOutput:\n"
    calls = read(
        tmp_path,
        script(1, "a", "await tools.exec_command({})"),
        answered(11, "a", done.format(10)),
        script(20, "b", "await tools.write_stdin({})"),
        answered(25, "b", done.format(5)),
        completed(1, 3600, "exec-1", command=["bash", "-lc", "vite"], exit_code=2, status="failed"),
        completed(4000, 4001, "typed", command=["ls"], exit_code=0, source="user_shell"),
    )
    seen = [(call.tool.operation, call.duration, call.status) for call in calls]
    assert seen == [("vite", 10_000, "failure"), ("vite", 5000, "unknown")]


def test_history_whose_original_is_gone_keeps_its_durations_apart(tmp_path):
    copied = asked(0, "a"), exited(0, "a", 5), asked(0, "b"), exited(0, "b", 7)
    calls = read(tmp_path, *copied, asked(3, "c"), exited(4, "c", 1), forked_from_id="gone")
    assert [(call.start - T0, call.end - T0) for call in calls] == [
        (-12_000, -7000),
        (-7000, 0),
        (3000, 4000),
    ]


def test_web_searches_count_once_in_a_session_and_its_fork(server, tmp_path):
    search = {"type": "web_search_call", "status": "completed"}
    rollout(tmp_path / "r", (2, "response_item", search), (5, "response_item", search))
    rollout(tmp_path / "r", *[(0, "response_item", search)] * 2, id="s2", forked_from_id="s1")
    run_import(tmp_path / "r")
    assert outcomes(friction()) == {"success": 2}


def test_a_provider_that_counts_its_calls_merges_none(server, tmp_path):
    batch = (
        asked(1, "call_0"),
        asked(1, "call_0", cmd="ls"),
        exited(2, "call_0", 1),
        exited(2, "call_0", 0, 2),
    )
    lines = *batch, asked(5, "call_0"), exited(6, "call_0", 1)
    for session, later in (("s1", 0), ("s2", 100)):
        rollout(tmp_path / "r", *((second + later, *rest) for second, *rest in lines), id=session)
    run_import(tmp_path / "r")
    assert run_import(tmp_path / "r", again=True).new_calls == 0
    assert outcomes(friction()) == {"success": 4, "failure": 2}


def test_damage_to_a_rollout_raises_nothing_and_no_call_ends_before_it_starts(tmp_path):
    chance, count = random.Random(3), 0
    for path in sorted(CASES.glob("codex-*/*.jsonl")):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        for _ in range(200):
            reading = Reading(
                write(tmp_path / "r.jsonl", jsonl(damaged(lines, chance))), Policy(str(tmp_path))
            )
            host_named("codex").read(reading)
            assert all(call.start <= (call.end or call.start) for call in reading.calls)
            count += len(reading.calls)
    assert count > 2000


def saw(home, name, second, tool, call_id, **fields):
    payload = {"hook_event_name": name, "session_id": "s1", "tool_name": tool, "tool_use_id": call_id}
    hook_saw(home, {**payload, **fields}, T0 + second * 1000, "codex")


def test_a_subagents_failed_mcp_call_has_no_end_event_and_its_rollout_settles_it(home, server, tmp_path):
    call_id = "call_Y1RmI62yuBTLKQoo6z16g8ZE"
    saw(home, "PreToolUse", 1, "mcp__docs__find", call_id, agent_id="child")
    failed = {"server": "docs", "tool": "find", "status": "failed", "error": {"message": "no"}}
    lines = asked(1, call_id, "mcp__docs__find"), completed(1, 3, call_id, "McpToolCall", **failed)
    run_import(rollout(tmp_path, *lines, id="child", session_id="s1"))
    assert outcomes(friction()) == outcomes(friction(session=ids.session_id("s1"))) == {"failure": 1}


@pytest.mark.parametrize("seen_before", ["by a hook", "as a script"])
def test_a_call_in_a_script_counts_once(home, server, tmp_path, seen_before):
    inner, began = "exec-7c9e6679-7425-40de-944b-e07fc1f90ae7", script(1, "call_Y1RmI62yuBTLKQoo6z16g8ZE", "")
    if seen_before == "by a hook":
        saw(home, "PreToolUse", 1, "Bash", inner, tool_input={"command": "pytest"})
    else:
        run_import(rollout(tmp_path, began))
    run_import(rollout(tmp_path, began, completed(1, 9, inner, command=["pytest"], exit_code=1)))
    body = friction()
    assert (outcomes(body), list(operations(body))) == ({"failure": 1}, ["pytest"])
