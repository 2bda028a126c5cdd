from collections import Counter

import pytest

from acr_hook.hosts.copilot_cli.adapter import HOST
from tests.hook.support import CWD, SECRET, T0
from tests.hosts.builders.copilot_cli import complete, event, file, shutdown, start
from tests.hosts.contract import MODEL, read
from tests.support.environment import samples


def session(*events, **facts):
    return read(HOST, file("s1", T0, CWD, events, **facts))


def prompt(key, asked, answered, kind, **facts):
    request = {"kind": "shell", "toolCallId": key}
    return [
        event(asked, "permission.requested", requestId=key, permissionRequest=request),
        event(answered, "permission.completed", requestId=key, result={"kind": kind}, **facts),
    ]


def test_the_samples_give_their_counts_and_the_hosts_own_totals():
    readings = [read(HOST, path) for path in (samples() / "copilot").rglob("events.jsonl")]
    calls = [call for reading in readings for call in reading.calls]
    assert Counter(call.status for call in calls) == {"success": 14, "failure": 3, "unknown": 1}
    assert sum(call.origin.subagent is not None for call in calls) == 3
    turns = [turn for reading in readings for turn in reading.turns]
    assert sum(turn.output_tokens for turn in turns) == 5798 + 1255 + 281 + 2630 + 2133
    assert sum(turn.cache_read_tokens or 0 for turn in turns) == 118_400 + 13_312 + 54_400 + 60_928
    assert {turn.model for turn in turns} == {"gpt-5-mini"} and not any(r.unknown_records for r in readings)


def test_a_prompt_is_taken_out_of_its_call_and_of_the_one_that_it_held_up():
    asked, held = session(
        start(T0, "a", "bash", command="make"),
        start(T0, "b", "grep"),
        *prompt("a", T0, T0 + 30_000, "approved"),
        complete(T0 + 30_100, "b"),
        complete(T0 + 32_000, "a"),
    ).calls
    assert (asked.duration, asked.is_prompted, asked.end - asked.start) == (2000, True, 32_000)
    assert (held.duration, held.is_prompted, held.end - held.ready) == (None, False, 100)


@pytest.mark.parametrize(
    ("kind", "status", "is_prompted"),
    [
        ("denied-interactively-by-user", "refused", True),
        ("denied-by-rules", "refused", False),
        ("cancelled", "interrupted", True),
    ],
)
def test_only_the_users_own_refusal_waited_on_them(kind, status, is_prompted):
    events = [
        start(T0, "a", "bash"),
        *prompt("a", T0, T0 + 9000, kind),
        complete(T0 + 9001, "a", success=False),
    ]
    (call,) = session(*events).calls
    assert (call.status, call.is_prompted, call.can_prompt) == (status, is_prompted, is_prompted)


def test_a_version_that_logs_no_prompts_gives_gaps():
    (call,) = session(start(T0, "a", "bash"), complete(T0 + 9000, "a"), version="0.0.400").calls
    assert (call.duration, call.can_prompt) == (None, True)


def test_an_abort_ends_what_is_open_and_names_need_the_host():
    calls = session(
        event(
            T0,
            "tool.execution_start",
            toolCallId="a",
            toolName="x",
            mcpServerName="linear",
            mcpToolName="get",
        ),
        start(T0, "b", SECRET),
        complete(T0 + 1, "b", success=False),
        start(T0, "c", "web_fetch", url=f"https://{SECRET}.example.com"),
        event(T0 + 4000, "abort"),
    ).calls
    assert [(call.tool.target, call.status, call.duration) for call in calls] == [
        ("mcp:linear", "interrupted", 4000),
        ("platform:unknown-tool", "failure", 1),
        ("api:webfetch", "interrupted", 4000),
    ]


def test_a_long_command_has_all_its_blocking_and_one_outcome():
    done = "<shellId: 7 completed with exit code 2>"
    calls = session(
        start(T0, "a", "bash", command="pytest"),
        complete(T0 + 30_000, "a", f"{done}\n<command with shellId: 7 is still running after 30 seconds.>"),
        start(T0 + 31_000, "b", "read_bash", shellId="7"),
        complete(T0 + 41_000, "b", done),
        start(T0 + 42_000, "c", "read_bash", shellId="7"),
        complete(T0 + 42_005, "c", done),
    ).calls
    assert [(call.tool.operation, call.duration, call.status) for call in calls] == [
        ("pytest", 30_000, "unknown"),
        ("pytest", 10_000, "failure"),
        ("pytest", 5, "unknown"),
    ]


@pytest.mark.parametrize(
    ("is_compacted", "totals"), [(False, (1500, 30, 900)), (True, (500, 20, 300)), (True, (1500, 30, 900))]
)
def test_running_totals_count_once_across_a_resume_and_a_compaction(is_compacted, totals):
    turns = session(
        event(T0, "assistant.message", messageId="1", model=MODEL, outputTokens=10),
        shutdown(T0 + 1, 1000, 10, read=600),
        event(T0 + 2, "session.resume"),
        *[event(T0 + 3, "session.compaction_complete", success=True)] * is_compacted,
        event(T0 + 4, "assistant.message", messageId="2", model=MODEL, outputTokens=20),
        shutdown(T0 + 5, *totals),
    ).turns
    names = ("input_tokens", "output_tokens", "cache_read_tokens")
    assert [sum(getattr(turn, name) or 0 for turn in turns) for name in names] == [600, 30, 900]
