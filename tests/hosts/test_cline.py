import json
from pathlib import Path

import pytest

from acr_hook.hosts.cline.adapter import HOST
from acr_hook.hosts.host import all_hosts, host_named
from acr_hook.hosts.reading import recognise
from acr_sdk.contracts import ids
from tests.hook.support import CWD, T0, write
from tests.hosts.builders.cline import message, request, shown, task
from tests.hosts.contract import MODEL, builder, read, two_steps

SHELL = "[execute_command for 'echo 'a'\nmake'] Result:"
MCP = shown(T0 + 1000, json.dumps({"serverName": "docs", "toolName": "find"}), ask="use_mcp_server")
COMMAND, TOOL = shown(T0 + 1000, ask="command"), shown(T0 + 1000, say="tool")


@pytest.mark.parametrize(
    ("panel", "result", "expected"),
    [
        (COMMAND, [SHELL, "The user denied this operation."], ("platform:bash", "make", "refused", 4000)),
        (
            COMMAND,
            [SHELL, "Command executed.\nOutput:\nExit code: 3"],
            ("platform:bash", "make", "unknown", 4000),
        ),
        (COMMAND, [f"{SHELL}\nCommand failed with exit code 2."], ("platform:bash", "make", "failure", 4000)),
        (MCP, ["[use_mcp_tool for 'docs'] Result:", "ok"], ("mcp:docs", "find", "success", 4000)),
        (
            TOOL,
            ["[search_files for 'a' in '*.py'] Result:", "ok"],
            ("platform:fs-grep", None, "success", 4000),
        ),
        (
            TOOL,
            ["[replace_in_file for 'a'] Result:", "The tool execution failed with the following error:"],
            ("platform:fs-edit", None, "failure", None),
        ),
    ],
)
def test_a_call_that_was_written_as_text(panel, result, expected):
    conversation = [message("user", "go"), message("assistant", "<tool/>"), message("user", *result)]
    (call,) = read(HOST, task(HOST, "1", [request(T0, 0), panel, request(T0 + 5000, 2)], conversation)).calls
    assert (
        call.tool.target,
        call.tool.operation,
        call.status,
        call.end and call.end - call.start,
    ) == expected
    assert call.is_prompted == ("ask" in panel)


def test_the_time_until_a_task_is_resumed_is_nobodys():
    panel = [request(T0, 0), COMMAND, shown(T0 + 80_000, ask="resume_task"), request(T0 + 90_000, 2)]
    said = "Task was interrupted before this tool call could be completed."
    conversation = [message("user", "go"), message("assistant", "<tool/>"), message("user", SHELL, said)]
    (call,) = read(HOST, task(HOST, "1", panel, conversation)).calls
    assert (call.status, call.end) == ("interrupted", None)


def test_a_subtask_is_in_its_parents_session():
    path = builder("roo-code").save(two_steps())
    write(path.with_name("history_item.json"), {"rootTaskId": "top", "workspace": CWD})
    (origin,) = {call.origin for call in read(host_named("roo-code"), path).calls}
    assert origin.session == ids.session_id("top") and origin.subagent


def test_a_newer_session():
    use = {"type": "tool_use", "id": "t", "name": "run_commands", "input": {"commands": ["cd a", "make"]}}
    items = [{"success": True, "result": ""}, {"success": False, "error": "Command exited with code 2"}]
    metrics = {"inputTokens": 1000, "outputTokens": 10, "cacheReadTokens": 900, "cacheWriteTokens": 0}
    messages = [
        message("user", "go", ts=T0),
        message("assistant", use, ts=T0 + 2000, modelInfo={"id": MODEL}, metrics=metrics),
        message("user", {"type": "tool_result", "tool_use_id": "t", "content": items}, ts=T0 + 7000),
    ]
    content = {"version": 1, "updated_at": "", "agent": "lead", "sessionId": "s", "messages": messages}
    path = write(Path.home() / ".cline/data/sessions/s/s.messages.json", content)
    assert HOST.transcript_folders() == [str(path)] and recognise(path, all_hosts())[0] is HOST
    reading = read(HOST, path)
    (call,), (turn,) = reading.calls, reading.turns
    assert (call.tool.operation, call.error_code, call.end - call.start) == ("make", "exit_2", 5000)
    assert (turn.model, turn.input_tokens, turn.cache_read_tokens, turn.end - turn.start) == (
        MODEL,
        100,
        900,
        2000,
    )
