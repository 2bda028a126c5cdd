"""Codex, Gemini CLI and Cursor, with payloads written from their documentation."""

import json

import pytest

from acr_hook.hosts.host import hooked_names, host_named
from acr_hook.install.hooks import install
from tests.hook.support import (
    CWD,
    SECRET,
    T0,
    files_holding,
    fire,
    friction,
    hold_shipper,
    hook_saw,
    installed_command,
    jsonl,
    operations,
    outcomes,
    run_import,
    shell,
    stamp,
    targets,
    write,
)
from tests.support.receipts import SECOND

COMMAND = f"cd {SECRET} && pytest {SECRET}"


@pytest.fixture(autouse=True)
def every_host(home, server):
    for name in hooked_names():
        host_named(name).folder().mkdir(exist_ok=True)
    install(home)
    hold_shipper(home)


def payload(name, tool=None, given=None, **fields):
    about = {"tool_name": tool, "tool_input": given or {"command": COMMAND}} if tool else {}
    return {"hook_event_name": name, "session_id": "s1", "cwd": CWD, **about, **fields}


def cursor(name, tool=None, **fields):
    own = {"cursor_version": "2.4", "conversation_id": "c1", "workspace_roots": [CWD], "user_email": SECRET}
    return payload(name, tool, **own, **fields)


def rollout(*items):
    """Each item is its second, its kind and its payload."""
    lines = [
        {"timestamp": stamp(T0 + second * SECOND), "type": kind, "payload": item}
        for second, kind, item in [(0, "session_meta", {"id": "s1", "cwd": CWD}), *items]
    ]
    return write(host_named("codex").folder() / "sessions" / "2025" / "rollout-s1.jsonl", jsonl(lines))


def codex_call(call_id, second, output, name="exec_command"):
    asked = {
        "type": "function_call",
        "name": name,
        "call_id": call_id,
        "arguments": json.dumps({"cmd": COMMAND}),
    }
    answered = {"type": "function_call_output", "call_id": call_id, "output": output}
    return [(second, "response_item", asked), (second + 9, "response_item", answered)]


def gemini_message(message_id, second, *outputs):
    made = [
        {
            "id": f"{message_id}-{index}",
            "name": "run_shell_command",
            "args": {"command": COMMAND},
            "status": "success",
            "timestamp": stamp(T0 + (second + 4 + index) * SECOND),
            "result": [{"functionResponse": {"response": {"output": output}}}],
        }
        for index, output in enumerate(outputs)
    ]
    return {"id": message_id, "type": "gemini", "timestamp": stamp(T0 + second * SECOND), "toolCalls": made}


def chat(content, name="session-1.jsonl"):
    return write(host_named("gemini-cli").folder() / "tmp" / "shop" / "chats" / name, content)


HEADER = {"sessionId": "s1", "projectHash": "0" * 64, "startTime": stamp(T0)}


def test_the_same_thing_has_the_same_target_on_every_host(home):
    mcp_context = {"server_name": "github", "tool_name": "get_issue"}
    sent = {
        "claude-code": [payload("PostToolUse", tool) for tool in ("Bash", "Edit", "mcp__github__get_issue")],
        "codex": [payload("PostToolUse", tool) for tool in ("Bash", "apply_patch", "mcp__github__get_issue")],
        "gemini-cli": [
            *(payload("AfterTool", tool) for tool in ("run_shell_command", "replace")),
            payload("AfterTool", "mcp_github_get_issue", mcp_context=mcp_context),
        ],
        "cursor": [
            cursor("afterMCPExecution", "get_issue", mcp_server_name="github"),
            *(cursor("postToolUse", tool) for tool in ("Shell", "StrReplace", "MCP:get_issue")),
        ],
    }
    for host, payloads in sent.items():
        for number, one in enumerate(payloads):
            done = fire({**one, "tool_use_id": f"{host}{number}"}, host)
            assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
        body = friction(host=host)
        counts = {name: row["interaction_count"] for name, row in targets(body).items()}
        assert counts == {"platform:bash": 1, "platform:fs-edit": 1, "mcp:github": 1}, host
        assert [*operations(body), *operations(body, "mcp:github")] == ["pytest", "get_issue"], host
    assert files_holding(home) == []


def test_cursor_running_both_sets_of_hooks_gives_one_receipt_from_cursor():
    post = cursor("postToolUse", "Shell", tool_use_id="t1", duration=1500, tool_output='{"exitCode": 2}')
    shell(installed_command("PreToolUse"), {**post, "hook_event_name": "preToolUse"})
    shell(installed_command("PostToolUse"), json.dumps(post).encode("utf-8-sig"))
    fire(post, "cursor")
    ends = [
        shell(installed_command("SessionEnd"), cursor("sessionEnd")),
        fire(cursor("sessionEnd"), "cursor"),
    ]
    assert {(done.returncode, done.stdout, done.stderr) for done in ends} == {(0, b"", b"")}
    assert outcomes(friction()) == outcomes(friction(host="cursor")) == {"failure": 1}
    assert friction()["summary"]["total_wait_time_ms"] == 1500


def test_cursors_kinds_of_failure(home):
    kinds = [{"failure_type": name} for name in ("error", "timeout", "permission_denied")]
    for number, kind in enumerate([*kinds, {"is_interrupt": True}]):
        hook_saw(home, cursor("postToolUseFailure", "Shell", tool_use_id=f"t{number}", **kind), T0)
    assert outcomes(friction()) == {"failure": 1, "timeout": 1, "refused": 1, "interrupted": 1}


def test_codexs_hook_guesses_no_status_and_its_rollout_settles_it(home):
    for name, second in (("PreToolUse", 1), ("PostToolUse", 10)):
        hook_saw(home, payload(name, "Bash", tool_use_id="a"), T0 + second * SECOND, "codex")
    assert outcomes(friction()) == {"unknown": 1}
    path = rollout(*codex_call("a", 1, "Wall time: 2.5 seconds\nProcess exited with code 1\nOutput:\nno"))
    end = fire(payload("SessionEnd", transcript_path=str(path)), "codex")
    assert (end.returncode, end.stdout, end.stderr) == (0, b"", b"")
    body = friction()
    assert (outcomes(body), body["summary"]["total_wait_time_ms"]) == ({"failure": 1}, 2500)
    start = fire(payload("SessionStart", session_id="s2"), "codex")
    assert "platform:bash 2.5s (pytest 2.5s)" in json.loads(start.stdout)["systemMessage"]


def test_each_way_that_codex_has_recorded_an_exit():
    ended = {
        "type": "exec_command_end",
        "call_id": "event",
        "exit_code": 4,
        "duration": {"secs": 1, "nanos": 0},
    }
    asked, answered = codex_call("event", 1, SECRET)
    rollout(
        *(asked, (2, "event_msg", ended), answered),
        *codex_call(
            "json", 20, json.dumps({"output": "", "metadata": {"exit_code": 2, "duration_seconds": 1}})
        ),
        *codex_call("header", 40, [{"text": "Exit code: 3\nWall time: 1 seconds\nOutput:\n"}]),
        *codex_call("quoted", 60, "Exit code: 0\nOutput:\nProcess exited with code 9"),
        *codex_call("refused", 80, "exec command rejected by user"),
        *codex_call("silent", 100, SECRET),
    )
    run_import()
    body = friction()
    assert outcomes(body) == {"failure": 3, "success": 1, "refused": 1, "unknown": 1}
    assert {row["error_code"] for row in body["by_error_code"]} == {"exit_2", "exit_3", "exit_4"}
    assert body["summary"]["measured_count"] == 3


def test_a_rollout_without_times_has_none_made_up(tmp_path):
    items = [
        item for _, _, item in codex_call("a", 0, '{"output": "", "metadata": {"exit_code": 0}}', "shell")
    ]
    run_import(
        write(
            tmp_path / "any name", jsonl([{"id": "s1", "timestamp": stamp(T0), "instructions": ""}, *items])
        )
    )
    body = friction()
    assert outcomes(body) == {"success": 1}
    assert body["summary"]["total_wait_time_ms"] is None and body["time_split"]["model_ms"] is None


@pytest.mark.parametrize("is_one_value", [True, False])
def test_a_gemini_chat_in_either_format_shows_a_non_zero_exit(is_one_value):
    message = gemini_message("m1", 1, "Output: no\nExit Code: 1\nSignal: (none)", "Output: fine")
    if is_one_value:
        chat(json.dumps({**HEADER, "messages": [message]}, indent=2).encode("utf-8-sig"), "session-1.json")
    else:
        chat(jsonl([HEADER, {**message, "toolCalls": []}, message, {"$rewindTo": "m1"}]))
    assert run_import().calls == 2
    body = friction(host="gemini-cli", project="shop")
    assert outcomes(body) == {"failure": 1, "success": 1}
    assert body["summary"]["measured_count"] == 0


@pytest.mark.parametrize("ships_between", [True, False])
def test_geminis_events_have_no_ids_and_still_count_once(home, ships_between):
    # Two calls with the same arguments run side by side.
    for name, second in (("BeforeTool", 1), ("BeforeTool", 2), ("AfterTool", 5), ("AfterTool", 6)):
        hook_saw(home, payload(name, "run_shell_command"), T0 + second * SECOND, "gemini-cli")
        if ships_between:
            friction()
    path = chat(jsonl([HEADER, gemini_message("m1", 1, "fine", "fine")]))
    end = fire(payload("SessionEnd", transcript_path=str(path)), "gemini-cli")
    start = fire(payload("SessionStart", session_id="s2"), "gemini-cli")
    assert end.returncode == 0 and "2 tool calls" in json.loads(start.stdout)["systemMessage"]
    assert run_import(again=True).new_calls == 0
    body = friction()
    assert (outcomes(body), body["summary"]["total_wait_time_ms"]) == ({"success": 2}, 5000)


def wrapped(output):
    return f"<untrusted_context>\n{output}\n</untrusted_context>"


def test_geminis_wrapped_results_and_denials(home):
    results = [
        wrapped("Command was automatically cancelled because it exceeded the timeout of 5.0 minutes"),
        wrapped("Command was cancelled by user before it could complete."),
        wrapped("Output: no\nExit Code: 2\nProcess Group PGID: 7"),
        wrapped("Output: a log says\nExit Code: 3\nand goes on\nProcess Group PGID: 7"),
        wrapped("Output: (empty)\nExit Code: 1"),
        "",
    ]
    messages = [gemini_message(f"m{at}", 100 * at, output) for at, output in enumerate(results)]
    messages[4]["toolCalls"][0]["args"] = {"command": "grep x f"}
    denial = [{"functionResponse": {"response": {"error": "Tool execution denied by policy."}}}]
    messages[5]["toolCalls"][0].update(status="error", result=denial)
    messages[5]["tokens"] = {"input": 100, "cached": 40, "output": 10, "thoughts": 5, "tool": 7}
    chat(jsonl([HEADER, *messages]))
    run_import()
    body = friction()
    assert outcomes(body) == {"timeout": 1, "interrupted": 1, "failure": 1, "success": 2, "refused": 1}
    assert not body["time_split"]["waiting_on_you_ms"]
    assert body["summary"]["total_tokens_used"] == 60 + 10 + 5 + 7


def test_the_stamp_of_a_gemini_batch_is_its_slowest_calls():
    message = gemini_message("m1", 1, "fine", "fine")
    message["toolCalls"][0].update(name="read_file", timestamp=message["toolCalls"][1]["timestamp"])
    chat(jsonl([HEADER, message]))
    run_import()
    rows = targets(friction())
    assert rows["platform:bash"]["total_duration_ms"] == 5000
    assert rows["platform:fs-read"]["total_duration_ms"] is None


@pytest.mark.parametrize("ships_between", [True, False])
def test_cursors_after_events_time_a_call_without_its_prompt(home, ships_between):
    hook_saw(home, cursor("afterShellExecution", command=COMMAND, duration=2000), T0)
    hook_saw(home, cursor("afterMCPExecution", "find", mcp_server_name="docs", duration=1000), T0 + 9000)
    if ships_between:
        friction()
    hook_saw(home, cursor("postToolUse", "Shell", tool_use_id="t1", duration=32_000), T0 + 50)
    hook_saw(home, cursor("postToolUse", "MCP:find", tool_use_id="t2"), T0 + 9050)
    body = friction()
    assert {name: row["total_duration_ms"] for name, row in targets(body).items()} == {
        "platform:bash": 2000,
        "mcp:docs": 1000,
    }
    assert (outcomes(body), body["time_split"]["waiting_on_you_ms"]) == ({"success": 2}, 30_000)


def test_a_search_without_a_match_is_no_failure_in_cursor(home):
    given, output = {"command": "rg x"}, '{"exitCode": 1}'
    hook_saw(home, cursor("postToolUse", "Shell", given=given, tool_use_id="t", tool_output=output), T0)
    assert outcomes(friction()) == {"success": 1}
